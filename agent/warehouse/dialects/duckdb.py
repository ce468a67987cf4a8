"""DuckDB: a file opened read-only, with no access to anything outside it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import duckdb
from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from agent.warehouse.dialects import duckdb_catalog
from agent.warehouse.dialects.base import Dialect, EngineError, Request, Rows
from agent.warehouse.dialects.grammar import POSTGRES_QUOTING, check_postgres_strings
from agent.warehouse.errors import QueryRefused
from agent.warehouse.layout import Layout, kind_of

_CONFIG: dict = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
}
_ROWS_AT_ONCE = 64
# In brackets these start a query of any table. sqlglot may read `(SHOW salaries)` as a column and its alias.
_UNREAD_QUERIES = {"SHOW", "DESC", "DESCRIBE", "SUMMARIZE", "PIVOT_WIDER", "PIVOT_LONGER"}


@dataclass(frozen=True)
class Connection:
    database: duckdb.DuckDBPyConnection
    stamp: str

    def close(self) -> None:
        self.database.close()


class DuckDB(Dialect):
    name = "duckdb"
    product = "DuckDB"
    quoting = POSTGRES_QUOTING
    fence = f"LIMIT {2**60}"
    missing_joins = frozenset()
    has_lambdas = qualifies_tables = True
    row_ids = frozenset({"rowid"})
    bare_words = frozenset({"all"})

    def is_built_in_qualifier(self, qualifier: str) -> bool:
        return True  # `status.upper()`; a macro that shadows a built-in name is judged by that name

    def may_expand(self, projection: exp.Expr) -> bool:
        inner = projection.unalias()
        nodes = inner.walk(prune=lambda node: isinstance(node, exp.Query))
        return inner.is_star or any(isinstance(n, exp.Columns) or _is_unnest(n) for n in nodes)

    def check(self, tokens: list[Token], nodes: list[exp.Expr], sql: str) -> None:
        check_postgres_strings(tokens, sql)
        for before, token in pairwise(tokens):
            word = sql[token.start : token.end + 1].upper()
            if before.token_type == TokenType.L_PAREN and word in _UNREAD_QUERIES:
                raise QueryRefused(f"{word} is not allowed. Select from the tables, and quote such a name.")
        for node in nodes:
            if isinstance(node, exp.Pivot) and not node.args.get("unpivot") and not _lists_its_values(node):
                # Stored values would become column names, which are shown to the model.
                raise QueryRefused("List the values of PIVOT: ON column IN ('a', 'b').")
            if isinstance(node, exp.Anonymous) and node.name.lower() == "histogram" and _is_in_from(node):
                raise QueryRefused(
                    "Use histogram(column) as an aggregate. In FROM it takes any table by name."
                )

    def connect(self) -> Connection:
        path = self.existing_file()
        try:
            return Connection(duckdb.connect(path, read_only=True, config=_CONFIG), _stamp(path))
        except duckdb.Error as error:
            raise self.down(error) from error

    def cancel(self, connection: Connection) -> None:
        connection.database.interrupt()

    def is_reusable(self, connection: Connection) -> bool:
        return False  # an open reader would lock out the job that loads the file

    def read_layout(self, connection: Connection) -> Layout:
        with _translated():
            return duckdb_catalog.read_layout(connection.database, connection.stamp)

    @contextmanager
    def execute(self, connection: Connection, request: Request) -> Iterator[Rows]:
        request.check_stamps(lambda _: connection.stamp)
        database = connection.database
        with _translated():
            database.execute(f"SET SESSION TimeZone = {self.literal(request.time_zone)}")
            statements = database.extract_statements(request.sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise EngineError("DuckDB does not read this as one query.")
            relation = database.sql(request.sql)
        limit = request.max_cell_characters + 1
        pairs = [_bounded(f"#{number}", str(kind), limit) for number, kind in enumerate(relation.types, 1)]
        with _translated(reads_rows=True):
            bounded = relation.limit(request.max_rows).project(", ".join(chain.from_iterable(pairs)))
            yield tuple(relation.columns), map(_restored, bounded.iter_rows(_ROWS_AT_ONCE))


def _is_unnest(node: exp.Expr) -> bool:
    return isinstance(node, exp.Unnest | exp.Explode) or (
        isinstance(node, exp.Anonymous) and node.name.lower() == "unnest"
    )


def _is_in_from(call: exp.Expr) -> bool:
    return not isinstance(
        call.find_ancestor(exp.Select, exp.From, exp.Join, exp.Lateral, exp.Table), exp.Select
    )


def _lists_its_values(pivot: exp.Pivot) -> bool:
    fields = pivot.args.get("fields") or pivot.expressions
    return all(
        isinstance(field, exp.In) and field.expressions and not field.find(exp.Query) for field in fields
    )


def _bounded(column: str, kind: str, limit: int) -> tuple[str, str]:
    """The cell, and the text that stands for it where it is too large or Python has no such value."""
    if kind == "VARCHAR":
        return f"left({column}, {limit})", "NULL"
    if kind == "BLOB":
        return f"{column}[1:{limit}]", "NULL"
    if kind == "INTERVAL":
        as_text = f"year({column}) <> 0 OR month({column}) <> 0"
    elif kind_of(kind) in ("date", "timestamp"):
        as_text = f"NOT isfinite({column})"
    elif kind_of(kind) in ("integer", "decimal", "boolean"):
        return column, "NULL"
    else:
        as_text = f"length({column}::VARCHAR) >= {limit}"
    text = f"CASE WHEN {as_text} THEN left({column}::VARCHAR, {limit}) END"
    # CASE cannot return a fixed-size array, but can a list.
    value = f"{column}[:]" if re.search(r"\[\d+\]$", kind) else column
    return f"CASE WHEN NOT ({as_text}) THEN {value} END", text


def _restored(row: tuple) -> tuple:
    return tuple(value if text is None else text for value, text in zip(row[::2], row[1::2], strict=True))


def _stamp(path: Path) -> str:
    files = [file.stat() for file in (path, path.with_name(f"{path.name}.wal")) if file.exists()]
    return str([(file.st_ino, file.st_mtime_ns, file.st_size) for file in files])


@contextmanager
def _translated(reads_rows: bool = False) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        # What follows the first sentence suggests names, hidden ones too.
        message = re.split(r"\n|Did you mean|Candidate", str(error))[0].strip()
        raise EngineError(
            message,
            kind=message.partition(":")[0].lower() if reads_rows else "",
            unknown_name=bool(
                re.search(r"(column|Table).*(not found|does not exist)|not have a column", message)
            ),
            timed_out=isinstance(error, duckdb.InterruptException),
        ) from error


DIALECT = DuckDB
