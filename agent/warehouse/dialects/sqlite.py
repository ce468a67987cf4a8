"""SQLite: a file opened read-only, behind an authorizer."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlglot.tokens import TokenType

from agent.warehouse.dialects import sqlite_catalog
from agent.warehouse.dialects.base import ConnectionLost, Dialect, EngineError, Request, Rows
from agent.warehouse.dialects.grammar import quoted_by, quoting
from agent.warehouse.dialects.sqlite_clock import in_time_zone
from agent.warehouse.layout import Layout

ROW_BYTES = 256_000_000  # shared among a row's cells: SQLite builds each value whole, in this process
CELL_BYTES = 32_000_000
_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_TRANSACTION}
_WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_PRAGMAS = {
    "schema_version",
    "data_version",
    "page_size",
    "table_xinfo",
    "index_list",
    "index_info",
    "foreign_key_list",
}


class Connection(sqlite3.Connection):
    path: Path
    inode: int


class SQLite(Dialect):
    name = "sqlite"
    product = "SQLite"
    quoting = quoting("x?" + quoted_by("'"), quoted_by('"'), quoted_by("`"), r"\[[^\]]*\]")
    fence = "LIMIT -1 OFFSET 0"
    ctes_see_each_other = functions_see_later_tables = reads_table_after_in = quotes_text = True
    row_ids = frozenset({"rowid", "oid", "_rowid_"})
    bare_words = frozenset({"rank", "docid"})  # full-text tables have these
    more_keywords = (("UNSIGNED BIG INT", TokenType.BIGINT),)

    def connect(self) -> Connection:
        path = self.existing_file()
        try:
            connection = sqlite3.connect(
                f"{path.as_uri()}?mode=ro",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
                factory=Connection,
            )
            connection.execute("PRAGMA query_only = ON")
        except sqlite3.Error as error:
            raise self.down(f"{path}: {error}") from error
        connection.path, connection.inode = path, path.stat().st_ino
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.set_authorizer(_authorize)
        return connection

    def cancel(self, connection: Connection) -> None:
        connection.interrupt()

    def is_reusable(self, connection: Connection) -> bool:
        return not _is_replaced(connection)

    def read_layout(self, connection: Connection) -> Layout:
        with _transaction(connection) as stamp:
            return sqlite_catalog.read_layout(connection, stamp)

    @contextmanager
    def execute(self, connection: Connection, request: Request) -> Iterator[Rows]:
        sql, as_written = in_time_zone(request.sql, request.time_zone, self.grammar)
        with _transaction(connection, request.width) as stamp, closing(connection.cursor()) as cursor:
            request.check_stamps(lambda _: stamp)
            try:
                cursor.execute(sql)
                yield tuple(as_written(column[0]) for column in cursor.description), cursor
            except sqlite3.Error as error:
                raise _engine_error(error, reads_rows=_compiles(connection, sql)) from error


def _is_replaced(connection: Connection) -> bool:
    try:
        return connection.path.stat().st_ino != connection.inode
    except OSError:
        return True


@contextmanager
def _transaction(connection: Connection, width: int = 1) -> Iterator[str]:
    """Yields the schema's stamp, which holds until the transaction ends."""
    if _is_replaced(connection):
        raise ConnectionLost
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(CELL_BYTES, ROW_BYTES // max(width, 1)))
    try:
        connection.execute("BEGIN")
        yield f"{connection.inode}.{connection.execute('PRAGMA schema_version').fetchone()[0]}"
    except sqlite3.Error as error:
        raise _engine_error(error, reads_rows=False) from error
    finally:
        try:
            connection.rollback()
        except sqlite3.OperationalError:  # interrupted, and such a connection is not used again
            connection.close()


def _authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    if action in _READS or (action == sqlite3.SQLITE_PRAGMA and first in _PRAGMAS):
        return sqlite3.SQLITE_OK
    if action == sqlite3.SQLITE_FUNCTION and second not in ("load_extension", "fts3_tokenizer"):
        return sqlite3.SQLITE_OK
    # Virtual tables prepare writes that they never run, and fail if these are denied.
    return sqlite3.SQLITE_IGNORE if action in _WRITES else sqlite3.SQLITE_DENY


def _compiles(connection: Connection, sql: str) -> bool:
    try:
        connection.execute(f"EXPLAIN {sql}").close()
    except sqlite3.Error as error:
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
    return True


def _engine_error(error: sqlite3.Error, reads_rows: bool) -> EngineError:
    message = str(error)
    known = re.match(
        r"malformed JSON|integer overflow|string or blob too big|database is locked|(bad )?JSON path", message
    )
    return EngineError(
        message,
        kind=(known[0] if known else "a function rejected it") if reads_rows else "",
        unknown_name=message.startswith(("no such table", "no such column")),
        timed_out=getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT,
    )


DIALECT = SQLite
