"""MySQL and MariaDB: one statement at a time, in a read-only transaction that is always rolled back."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import pymysql
import sqlalchemy as sa
from pymysql.constants import CR, ER
from pymysql.cursors import SSCursor
from sqlglot import exp
from sqlglot.tokens import Token

from agent.errors import TallyError
from agent.warehouse.dialects import mysql_catalog
from agent.warehouse.dialects.base import ConnectionLost, Dialect, EngineError, Request, Rows
from agent.warehouse.dialects.grammar import quoted_by, quoting
from agent.warehouse.errors import QueryRefused
from agent.warehouse.layout import Layout

# Each of these would make the server read quotes or operators otherwise than the guard does.
_UNSAFE_MODES = {
    "ANSI_QUOTES",
    "NO_BACKSLASH_ESCAPES",
    "ANSI",
    "ORACLE",
    "MSSQL",
    "DB2",
    "MAXDB",
    "POSTGRESQL",
}
_TIMED_OUT = {ER.QUERY_INTERRUPTED, 3024, 1969}  # the time limits of MySQL and MariaDB
_UNKNOWN_NAME = {ER.BAD_FIELD_ERROR, ER.NO_SUCH_TABLE, ER.BAD_TABLE_ERROR, ER.UNKNOWN_TABLE}
_LOST = {CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, ER.SERVER_SHUTDOWN, 4031, 0}  # idle too long; closed
# Errors in the SQL itself, which quote no stored value. MySQL reads rows even to plan a query.
_STATIC = _UNKNOWN_NAME | {
    ER.PARSE_ERROR, ER.NON_UNIQ_ERROR, ER.WRONG_FIELD_WITH_GROUP, ER.WRONG_GROUP_FIELD, ER.NONUNIQ_TABLE,
    ER.INVALID_GROUP_FUNC_USE, ER.MIX_OF_GROUP_FUNC_AND_FIELDS, ER.OPERAND_COLUMNS, ER.SUBQUERY_NO_1_ROW,
    ER.DERIVED_MUST_HAVE_ALIAS, ER.DUP_FIELDNAME, ER.NOT_SUPPORTED_YET, ER.SP_DOES_NOT_EXIST,
    ER.WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
    1582, 3065, 3593,  # a function's arguments; ORDER BY with DISTINCT; a misplaced window function
}  # fmt: skip
_UNITS = ("microsecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year")
_TEXT_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_FLAG_OPTIONS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")


class MySQL(Dialect):
    name = "mysql"
    product = "MySQL"
    quoting = quoting(
        "[nbx]?" + quoted_by("'", backslash=True), quoted_by('"', backslash=True), quoted_by("`")
    )
    fence = f"LIMIT {2**63 - 1}"
    quote_mark = "`"
    estimates_cost = qualifies_tables = True
    missing_joins = Dialect.missing_joins | {"FULL"}
    bare_words = frozenset({"utc_date", "utc_time", "utc_timestamp", "date", "time", "datetime", *_UNITS})

    def fold(self, name: str) -> str:
        return name.lower()

    def literal(self, text: str) -> str:
        return super().literal(text.replace("\\", "\\\\"))

    def fold_table(self, name: str) -> str:
        return name if self.layout.tables_keep_case else name.lower()

    def is_no_table(self, identifier: exp.Expr) -> bool:
        return identifier.name.lower() == "dual" and not identifier.args.get("quoted")

    def check(self, tokens: list[Token], nodes: list[exp.Expr], sql: str) -> None:
        # Comments are removed before a query runs, but these are code, and it would mean something else.
        if any(comment.startswith(("!", "M!")) for token in tokens for comment in token.comments):
            raise QueryRefused("Comments that MySQL runs, /*! ... */, are not allowed.")

    def connect(self) -> pymysql.Connection:
        options = _options(self.url)
        try:
            connection = pymysql.connect(
                **options, charset="utf8mb4", connect_timeout=5, read_timeout=600, autocommit=False
            )
            ((modes,),) = _rows(connection, "SELECT @@sql_mode")
            safe_modes = ",".join(set(modes.split(",")) - _UNSAFE_MODES)
            # At its default of 1,024 characters GROUP_CONCAT would be cut with no sign of it.
            _rows(connection, "SET sql_mode = %s, group_concat_max_len = 2000000", [safe_modes])
            _rows(connection, "SET SESSION TRANSACTION READ ONLY")
        # The last two: a certificate cannot be read, or the login method needs a package.
        except (pymysql.Error, OSError, RuntimeError) as error:
            raise self.down(error.args[-1]) from None
        return connection

    def cancel(self, connection: pymysql.Connection) -> None:
        with closing(self.connect()) as other:
            _rows(other, f"KILL QUERY {connection.thread_id()}")

    def is_reusable(self, connection: pymysql.Connection) -> bool:
        return connection.open

    def read_layout(self, connection: pymysql.Connection) -> Layout:
        with _transaction(connection):
            _rows(connection, "SET sql_select_limit = DEFAULT, " + _time_limit(connection, 0))
            return mysql_catalog.read_layout(partial(_rows, connection), self.url.database or "")

    @contextmanager
    def execute(self, connection: pymysql.Connection, request: Request) -> Iterator[Rows]:
        with _transaction(connection):
            self._begin(connection, request)
            if request.max_cost is not None:
                request.check_cost(_cost(connection, request.sql))
            cursor = connection.cursor(SSCursor)
            cursor.execute(request.sql)
            try:
                yield tuple(column[0] for column in cursor.description), iter(cursor.fetchone, None)
            finally:
                self._finish(connection, cursor)

    def estimate_cost(self, connection: pymysql.Connection, request: Request) -> float | None:
        with _transaction(connection):
            self._begin(connection, request)
            return _cost(connection, request.sql)

    def can_write(self, connection: pymysql.Connection) -> bool:
        with _transaction(connection):
            grants = [grant.partition(" ON ")[0] for (grant,) in _rows(connection, "SHOW GRANTS")]
        return any(
            re.search(r"\b(ALL PRIVILEGES|INSERT|UPDATE|DELETE|DROP|ALTER)\b", grant) for grant in grants
        )

    def _begin(self, connection: pymysql.Connection, request: Request) -> None:
        limits = f"sql_select_limit = {request.max_rows}, {_time_limit(connection, request.timeout_seconds)}"
        zone = "+00:00" if request.time_zone == "UTC" else request.time_zone
        try:
            _rows(connection, f"SET {limits}, time_zone = %s", [zone])
        except pymysql.OperationalError:  # the server's tables of zones are often not loaded
            offset = datetime.now(ZoneInfo(request.time_zone)).isoformat()[-6:]
            _rows(connection, f"SET {limits}, time_zone = %s", [offset])
        if tables := [self.layout.tables[key] for key in request.stamps]:
            names = ", ".join(self.literal(table.name) for table in tables)
            stamps = mysql_catalog.read_stamps(partial(_rows, connection), f"AND table_name IN ({names})")
            request.check_stamps(lambda key: stamps.get(self.layout.tables[key].name))

    def _finish(self, connection: pymysql.Connection, cursor: SSCursor) -> None:
        """The protocol has no way to skip the rows that are left, except to stop the query."""
        if connection.open and cursor.fetchone() is not None:
            self.cancel(connection)
            with suppress(pymysql.Error):
                cursor.close()
            connection.close()


def _options(url: sa.URL) -> dict[str, Any]:
    if unknown := ", ".join(sorted(url.query.keys() - {*_TEXT_OPTIONS, *_FLAG_OPTIONS, "charset"})):
        raise TallyError(f"TALLY_WAREHOUSE_URL has options that Tally does not know: {unknown}.")
    if not url.database:
        raise TallyError("TALLY_WAREHOUSE_URL names no database. End it with /name.")
    texts = {name: url.query[name] for name in _TEXT_OPTIONS if name in url.query}
    flags = {name: url.query[name] in ("true", "1") for name in _FLAG_OPTIONS if name in url.query}
    password = {"password": (url.password or "").encode()}  # as text, PyMySQL would send it in Latin-1
    return url.translate_connect_args(username="user") | password | texts | flags


def _cost(connection: pymysql.Connection, sql: str) -> float | None:
    try:
        ((plan,),) = _rows(connection, f"EXPLAIN FORMAT=JSON {sql}")
    except pymysql.Error as error:
        if _code(error) != ER.VIEW_NO_EXPLAIN:
            raise
        return None  # a role may read a view without the right to see its plan
    costs = re.findall(r'"(?:query_cost|estimated_total_cost|cost)": "?([\d.e+]+)', plan)
    return max(map(float, costs), default=None)


def _code(error: pymysql.Error) -> int:
    return error.args[0] if isinstance(error.args[0], int) else 0


def _time_limit(connection: pymysql.Connection, seconds: float) -> str:
    if "mariadb" in connection.get_server_info().lower():
        return f"max_statement_time = {seconds:f}"
    return f"max_execution_time = {round(seconds * 1000)}"


def _rows(connection: pymysql.Connection, sql: str, parameters: list | None = None) -> list[tuple]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


@contextmanager
def _transaction(connection: pymysql.Connection) -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        code = _code(error)
        if code in _LOST:
            raise ConnectionLost from error
        raise EngineError(
            str(error.args[-1]),
            kind="" if code in _STATIC else f"MySQL error {code}",
            unknown_name=code in _UNKNOWN_NAME,
            timed_out=code in _TIMED_OUT,
        ) from error
    finally:
        with suppress(pymysql.Error):
            connection.rollback()


DIALECT = MySQL
