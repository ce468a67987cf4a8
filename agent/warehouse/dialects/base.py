"""What the guard and the gate need to know of an engine."""

import copy
import re
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import sqlalchemy as sa
import sqlglot
from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokens import Token

from agent.warehouse.catalog import Table
from agent.warehouse.errors import QueryRefused, TooCostly, WarehouseDown
from agent.warehouse.layout import Layout
from agent.warehouse.result import Row

Rows = tuple[tuple[str, ...], Iterator[Row]]
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# sqlglot has a parser of its own for each of these, though they have no syntax of their own.
_PLAIN_CALL = re.compile(r"(ARG_?)?(MAX|MIN)(_BY|_NULL)?|DECODE|INITCAP|JSONB_EXISTS|FLOOR|CEIL")


def quoting(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join((*forms, r"[^\W\d][\w$]*")), re.IGNORECASE | re.DOTALL)


def quoted_by(mark: str, backslash: bool = False) -> str:
    inside = rf"[^{mark}\\]|\\." if backslash else f"[^{mark}]"
    return f"{mark}(?:{inside}|{mark}{mark})*+{mark}"


POSTGRES_QUOTING = quoting(
    "(?:[nbx]|u&)?" + quoted_by("'"),
    "e" + quoted_by("'", backslash=True),
    quoted_by('"'),
    r"(?-i:(\$(?:[^\W\d]\w*)?\$)(?:(?!\1).)*\1)",
)


@dataclass(frozen=True)
class Request:
    sql: str
    stamps: Mapping[str, str]  # what the guard took the tables to be
    max_rows: int
    max_cell_characters: int
    timeout_seconds: float
    time_zone: str
    width: int  # about how many columns it returns
    max_cost: float | None = None

    def check_cost(self, cost: float | None) -> None:
        if cost is not None and self.max_cost is not None and cost > self.max_cost:
            raise TooCostly(cost)


class CatalogChanged(Exception):
    """A table is no longer what it was when the query was checked."""


class ConnectionLost(Exception):
    """The connection broke, perhaps while it lay idle."""


class EngineError(Exception):
    """The engine's own complaint. It has not yet been made safe to show."""

    def __init__(
        self, message: str, *, kind: str = "", unknown_name: bool = False, timed_out: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind  # set if the message may quote a stored value: the same without the value
        self.unknown_name, self.timed_out = unknown_name, timed_out


@cache
def word_list(name: str) -> frozenset[str]:
    text = (Path(__file__).parent / "words" / f"{name}.txt").read_text()
    return frozenset(re.sub("#.*", "", text).split())


@cache
def _plain_parser(name: str) -> type[Parser]:
    # sqlglot's nodes for known functions drop, reorder and reject arguments. The guard must see them all.
    parser = sqlglot.Dialect.get_or_raise(name).parser_class
    kept = {key: build for key, build in parser.FUNCTIONS.items() if key in ("COLUMNS", "ARRAY", "EXISTS")}
    special = {key: read for key, read in parser.FUNCTION_PARSERS.items() if not _PLAIN_CALL.fullmatch(key)}
    return type("PlainParser", (parser,), {"FUNCTIONS": kept, "FUNCTION_PARSERS": special})


class Dialect(ABC):
    name: ClassVar[str]  # sqlglot's
    product: ClassVar[str]
    fence: ClassVar[str]  # ends a subquery so that no outer condition is pushed into it
    quoting: ClassVar[re.Pattern[str]]  # a whole string or name, by the engine's own rules
    quote_mark = '"'
    keeps_connections = True
    estimates_cost = False
    qualifies_tables = False  # a search path could lead the engine to another table than the guard's
    groups_by_key = False
    ctes_see_each_other = False
    functions_see_later_tables = False  # in FROM
    reads_table_after_in = False
    quotes_text = False  # an unknown "name" is text
    has_lambdas = False  # and structs, and calls chained with a dot
    names_columns_after_functions = False  # `SELECT count(*) ... ORDER BY count`
    views_rename_columns = True  # a view's SQL may not show the names of its columns
    row_ids: frozenset[str] = frozenset()  # columns that every table has
    row_functions: frozenset[str] = frozenset()  # `alias.name` calls these on the whole row
    bare_words: frozenset[str] = frozenset()  # keywords that parse as columns

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.grammar = sqlglot.Dialect.get_or_raise(self.name)
        self.functions = word_list("syntax") | word_list("functions") | word_list(f"{self.name}_functions")
        self.layout = Layout(self.product, {}, ("",), {})

    def with_layout(self, layout: Layout) -> Self:
        known = copy.copy(self)
        known.layout = layout
        return known

    @property
    def title(self) -> str:
        return self.layout.title

    def quoted(self, identifier: str) -> str:
        return self.quote_mark + identifier.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def quote(self, identifier: str) -> str:
        """The identifier, in quotes only if it needs them."""
        is_plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", identifier)
        word = identifier.lower()
        is_reserved = word in self.layout.reserved_words or word in word_list("reserved")
        return (
            identifier
            if is_plain and not is_reserved and self.fold(identifier) == word
            else self.quoted(identifier)
        )

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def qualified(self, table: Table) -> str:
        return f"{self.quoted(table.schema)}.{self.quoted(table.name)}"

    def table_sql(self, table: Table) -> str:
        """The shortest name that is sure to mean this table."""
        name = self.quote(table.name)
        return name if table.schema == self.layout.search_path[0] else f"{self.quote(table.schema)}.{name}"

    def fold(self, name: str) -> str:
        """A stored column name, in the form in which the engine compares it."""
        return name.translate(ASCII_LOWER)

    def fold_table(self, name: str) -> str:
        return self.fold(name)

    def name_of(self, identifier: exp.Expr, of_table: bool = False) -> str:
        return identifier.name if of_table else self.fold(identifier.name)

    def parse(self, tokens: list[Token], sql: str) -> exp.Expr | None:
        return _plain_parser(self.name)(dialect=self.grammar).parse(tokens, sql)[0]

    def check(self, tokens: list[Token], nodes: list[exp.Expr], sql: str) -> None:  # noqa: B027
        """Refuse what is unsafe in this engine alone."""

    def is_built_in_qualifier(self, qualifier: str) -> bool:
        return False

    def is_no_table(self, identifier: exp.Expr) -> bool:
        return False

    def may_expand(self, projection: exp.Expr) -> bool:
        """Whether this one item of a SELECT list may become several columns."""
        return False

    def down(self, cause: object) -> WarehouseDown:
        reason = str(cause).strip().partition("\n")[0]
        for password in filter(None, (self.url.password, self.url.query.get("password"))):
            reason = reason.replace(str(password), "***")
        return WarehouseDown(f"The warehouse cannot be reached. Check TALLY_WAREHOUSE_URL. {reason}")

    def existing_file(self) -> Path:
        if not self.url.database or not Path(self.url.database).expanduser().is_file():
            raise self.down(f"There is no {self.product} file at {self.url.database or 'that URL'}.")
        return Path(self.url.database).expanduser().resolve()

    @abstractmethod
    def connect(self) -> Any:
        """A connection that cannot write. Raises WarehouseDown."""

    @abstractmethod
    def cancel(self, connection: Any) -> None:
        """Stop the connection's query in the engine. Called from another thread."""

    @abstractmethod
    def read_layout(self, connection: Any) -> Layout: ...

    @abstractmethod
    def execute(self, connection: Any, request: Request) -> AbstractContextManager[Rows]:
        """Raises CatalogChanged, ConnectionLost or EngineError."""

    def estimate_cost(self, connection: Any, request: Request) -> float | None:
        return None

    def can_write(self, connection: Any) -> bool:
        """Whether the role could change data, were it not for the gate."""
        return False

    def is_reusable(self, connection: Any) -> bool:
        return self.keeps_connections


def check_stamps(request: Request, current: Callable[[str], str | None]) -> None:
    if any(current(key) != stamp for key, stamp in request.stamps.items()):
        raise CatalogChanged


def check_postgres_strings(tokens: list[Token], sql: str) -> None:
    """PostgreSQL and DuckDB carry a string on over a line break, with the escapes of its first part."""
    for token, following in pairwise(tokens):
        if sql[token.start : token.start + 2].lower() == "e'" and sql[following.start] == "'":
            raise QueryRefused("Join strings with ||.")
