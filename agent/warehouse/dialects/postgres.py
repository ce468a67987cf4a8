"""PostgreSQL: one statement at a time, in a read-only transaction that is always rolled back."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from agent.warehouse.dialects import postgres_catalog
from agent.warehouse.dialects.base import ASCII_LOWER, ConnectionLost, Dialect, EngineError, Request, Rows
from agent.warehouse.dialects.grammar import POSTGRES_QUOTING, check_postgres_strings, word_list
from agent.warehouse.dialects.postgres_values import ADAPTERS, bounded_query
from agent.warehouse.errors import QueryRefused, UnknownName
from agent.warehouse.layout import Layout

_MAX_NAME_BYTES = 63  # the server cuts longer names
_UNKNOWN_NAME = ("42P01", "42703", "3F000")  # of a table, a column and a schema
_CATALOG_TYPE = re.compile(r"_?reg(class|type|proc|procedure|oper|operator|role|namespace|collation)", re.I)
_CAN_WRITE = """
    SELECT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) OR EXISTS (
        SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_|^information_schema$'
          AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))
"""
_SETTINGS = """
    SELECT set_config('statement_timeout', %s, true), set_config('TimeZone', %s, true),
           set_config('standard_conforming_strings', 'on', true),
           set_config('IntervalStyle', 'postgres', true), set_config('DateStyle', 'ISO', true)
"""
_CONNECTION_DEFAULTS = {
    "connect_timeout": 5,
    "application_name": "tally",
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}


class Postgres(Dialect):
    name = "postgres"
    product = "PostgreSQL"
    quoting = POSTGRES_QUOTING
    fence = "OFFSET 0"
    estimates_cost = qualifies_tables = groups_by_key = names_columns_after_functions = True
    samples_only_tables = True
    views_rename_columns = False
    more_keywords = (("USING <", TokenType.ASC), ("USING >", TokenType.DESC))
    row_functions = word_list("postgres_row_functions")
    row_ids = frozenset({"ctid", "tableoid", "xmin", "xmax"})
    bare_words = frozenset(
        {"user", "current_role", "current_schema", "current_catalog", "nfc", "nfd", "nfkc", "nfkd"}
    )

    def fold(self, name: str) -> str:
        return name

    def name_of(self, identifier: exp.Expr, of_table: bool = False) -> str:
        name = identifier.name if identifier.args.get("quoted") else identifier.name.translate(ASCII_LOWER)
        return name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")

    def is_built_in_qualifier(self, qualifier: str) -> bool:
        return qualifier == "pg_catalog"

    def may_expand(self, projection: exp.Expr) -> bool:
        inner = projection.unalias().unnest()
        return isinstance(inner, exp.Dot | exp.Column) and inner.is_star

    def check(self, tokens: list[Token], nodes: list[exp.Expr], sql: str) -> None:
        check_postgres_strings(tokens, sql)
        for token in tokens:
            if token.token_type != TokenType.STRING and _CATALOG_TYPE.fullmatch(token.text):
                raise QueryRefused(f"The type {token.text} reads the system catalog, and is not allowed.")
        for node in nodes:
            # A table is also a type, whose fields would name its hidden columns.
            if isinstance(node, exp.DataType) and node.this == exp.DType.USERDEFINED:
                kind = node.args.get("kind")
                name = kind.name if isinstance(kind, exp.Expr) else str(kind)
                if name.lower() not in self.layout.types:
                    raise UnknownName(f"There is no type {name}.")

    def connect(self) -> psycopg.Connection:
        address = self.url.translate_connect_args(username="user", database="dbname")
        options: dict[str, Any] = {
            **_CONNECTION_DEFAULTS,
            **address,
            **self.url.query,
            "client_encoding": "utf8",
        }
        try:
            # Nothing outlives a transaction, not even a prepared statement, so PgBouncer works.
            return psycopg.connect(**options, autocommit=True, prepare_threshold=None, context=ADAPTERS)
        except psycopg.Error as error:
            raise self.down(error) from None

    def cancel(self, connection: psycopg.Connection) -> None:
        connection.cancel_safe(timeout=5)

    def is_reusable(self, connection: psycopg.Connection) -> bool:
        return connection.info.transaction_status == TransactionStatus.IDLE

    def read_layout(self, connection: psycopg.Connection) -> Layout:
        with _transaction(connection):
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off")
            return postgres_catalog.read_layout(connection)

    @contextmanager
    def execute(self, connection: psycopg.Connection, request: Request) -> Iterator[Rows]:
        with _transaction(connection):
            columns, cost = self._begin(connection, request, explain=request.max_cost is not None)
            request.check_cost(cost)
            sql, chunk, restore = bounded_query(request, [column.type_code for column in columns])
            rows = connection.cursor().stream(sql.encode(), size=chunk)
            with _translated(connection, reads_rows=True), closing(rows):  # type: ignore[type-var]
                yield tuple(column.name for column in columns), map(restore, rows)
                next(rows, None)  # a stream that is left before its end costs a cancellation

    def estimate_cost(self, connection: psycopg.Connection, request: Request) -> float | None:
        with _transaction(connection):
            return self._begin(connection, request, explain=True)[1]

    def can_write(self, connection: psycopg.Connection) -> bool:
        with _translated(connection):
            return bool(connection.execute(_CAN_WRITE).fetchall()[0][0])

    def _begin(
        self, connection: psycopg.Connection, request: Request, explain: bool
    ) -> tuple[list[psycopg.Column], float | None]:
        """Open the transaction and learn the query's columns, and its cost if asked, with no row read."""
        tables = [self.layout.tables[key] for key in request.stamps]
        names = [[table.name for table in tables], [table.schema for table in tables]]
        milliseconds = str(max(1, round(request.timeout_seconds * 1000)))
        limited = f"SELECT * FROM ({request.sql}) AS q LIMIT"
        plan_sql = f"EXPLAIN {limited} {request.max_rows}"
        # A pipeline is one round trip, and its protocol takes one statement at a time.
        try:
            with _pipeline(connection):
                connection.execute("BEGIN READ ONLY")
                connection.execute(_SETTINGS, [milliseconds, request.time_zone])
                # This locks the tables, so that they stay as the stamps then find them.
                shape = connection.execute(f"{limited} 0".encode())
                stamps = connection.execute(postgres_catalog.STAMPS, names)
                plan = connection.execute(plan_sql.encode()) if explain else None
        except psycopg.ProgrammingError:
            # The error may be due to a change, and may name what the change brought.
            connection.execute("ROLLBACK")
            _check_stamps(request, connection.execute(postgres_catalog.STAMPS, names))
            raise
        _check_stamps(request, stamps)
        return shape.description or [], _total_cost(plan) if plan else None


def _total_cost(plan: psycopg.Cursor) -> float:
    """From the plan's first line: `Limit  (cost=0.00..18.50 rows=850 width=4)`."""
    (line,) = next(plan)
    return float(line.partition("..")[2].split()[0])


def _check_stamps(request: Request, cursor: psycopg.Cursor) -> None:
    stamps: dict[str, str] = dict(cursor.fetchall())
    request.check_stamps(stamps.get)


@contextmanager
def _pipeline(connection: psycopg.Connection) -> Iterator[None]:
    """Raises the first error alone. Left to itself, psycopg would log the aborted statements after it."""
    first = None
    with suppress(psycopg.errors.PipelineAborted), connection.pipeline():
        try:
            yield
        except psycopg.Error as error:
            first = error
    if first:
        raise first


@contextmanager
def _transaction(connection: psycopg.Connection) -> Iterator[None]:
    with _translated(connection):
        try:
            yield
        finally:
            if connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                connection.execute("ROLLBACK")


@contextmanager
def _translated(connection: psycopg.Connection, reads_rows: bool = False) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if connection.broken or connection.closed:
            raise ConnectionLost from error
        # Hints are left out: they suggest columns, hidden ones too.
        raise EngineError(
            error.diag.message_primary or str(error),
            kind=_in_words(type(error).__name__) if reads_rows else "",
            unknown_name=error.sqlstate in _UNKNOWN_NAME,
            timed_out=isinstance(error, psycopg.errors.QueryCanceled),
        ) from error


def _in_words(class_name: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r" \1", class_name).lower()


DIALECT = Postgres
