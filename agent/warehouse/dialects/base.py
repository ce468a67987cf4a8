"""What the guard and the gate need to know of an engine.

A new dialect is:

1. a module here with a subclass of `Dialect`, which the module also calls `DIALECT`;
2. `words/<name>_functions.txt`: the functions that it allows beyond `words/functions.txt`. None may
   write, wait, or read a file, a setting or a table that is named in a string;
3. its URL schemes in `_MODULES`, in `__init__.py`;
4. its name in `ENGINES` in tests/agent/warehouse/engines.py, and its lines in `cases/cases.jsonl` there.

`Dialect` lists first what the subclass must provide, and then where it may differ. sqlite.py is the
shortest example.
"""

import copy
import re
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import sqlalchemy as sa
import sqlglot
from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from agent.warehouse.catalog import Table
from agent.warehouse.dialects.grammar import plain_parser, tokenizer_with, word_list
from agent.warehouse.errors import TooCostly, WarehouseDown
from agent.warehouse.layout import Layout
from agent.warehouse.result import Row

Rows = tuple[tuple[str, ...], Iterator[Row]]  # the names of the columns, and the rows
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Request:
    """A query that has passed the guard, and the terms on which it runs."""

    sql: str
    stamps: Mapping[str, str]  # by Table.key, what the guard took the tables to be
    max_rows: int
    max_cell_characters: int
    timeout_seconds: float
    time_zone: str
    width: int  # about how many columns it returns
    max_cost: float | None = None

    def check_stamps(self, current_stamp: Callable[[str], str | None]) -> None:
        if any(current_stamp(key) != stamp for key, stamp in self.stamps.items()):
            raise CatalogChanged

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


class Dialect(ABC):
    # Every dialect provides these. The methods block, and run in the pool's threads.

    name: ClassVar[str]  # sqlglot's name for it
    product: ClassVar[str]  # people's name for it
    fence: ClassVar[str]  # ends a subquery so that no outer condition is pushed into it
    quoting: ClassVar[re.Pattern[str]]  # a whole string or name by the engine's rules: see grammar.py

    @abstractmethod
    def connect(self) -> Any:
        """A connection, with `close()`, on which the engine itself refuses writes. Raises `self.down(…)`."""

    @abstractmethod
    def read_layout(self, connection: Any) -> Layout:
        """The catalog, with a stamp for each table and the SQL of each view."""

    @abstractmethod
    def execute(self, connection: Any, request: Request) -> AbstractContextManager[Rows]:
        """Call `request.check_stamps`, then run the SQL as one statement, in the request's time zone.

        Rows are fetched as they are asked for. The gate applies the limits too, but a dialect that
        cuts rows and cells in the engine keeps them out of memory. The driver's errors become
        ConnectionLost or EngineError, without hints that suggest other names.
        """

    @abstractmethod
    def cancel(self, connection: Any) -> None:
        """Stop the connection's query in the engine. Called from another thread, and perhaps repeatedly."""

    # A dialect may differ in how it runs queries.

    estimates_cost = False  # it has `estimate_cost`, and its `execute` calls `request.check_cost`

    def estimate_cost(self, connection: Any, request: Request) -> float | None:
        return None

    def can_write(self, connection: Any) -> bool:
        """Whether the role could change data, were it not for the gate."""
        return False

    def is_reusable(self, connection: Any) -> bool:
        return True

    # It may differ in how it reads SQL. The guard has to read every name as the engine will.

    quote_mark = '"'
    qualifies_tables = False  # a search path could lead the engine to another table than the guard's
    groups_by_key = False  # GROUP BY a primary key lets a query select the table's other columns
    samples_only_tables = False  # a subquery takes no TABLESAMPLE
    ctes_see_each_other = False  # also later ones and themselves, with no RECURSIVE
    functions_see_later_tables = False  # in FROM
    reads_table_after_in = False  # `id IN orders`
    quotes_text = False  # an unknown "name" is text
    has_lambdas = False  # and structs, and calls chained with a dot
    names_columns_after_functions = False  # `SELECT count(*) ... ORDER BY count`
    views_rename_columns = True  # a view's SQL may not show the names of its columns
    row_ids: frozenset[str] = frozenset()  # columns that every table has
    row_functions: frozenset[str] = frozenset()  # `alias.name` calls these on the whole row
    bare_words: frozenset[str] = frozenset()  # keywords that sqlglot parses as columns
    missing_joins = frozenset({"SEMI", "ANTI", "ASOF", "POSITIONAL"})
    more_keywords: tuple[tuple[str, TokenType], ...] = ()  # phrases that sqlglot lacks, with their meaning

    def fold(self, name: str) -> str:
        """A stored column name, in the form in which the engine compares it."""
        return name.translate(ASCII_LOWER)

    def fold_table(self, name: str) -> str:
        return self.fold(name)

    def name_of(self, identifier: exp.Expr, of_table: bool = False) -> str:
        """The name that an identifier in a query stands for. A table's is folded when it is looked up."""
        return identifier.name if of_table else self.fold(identifier.name)

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def check(self, tokens: list[Token], nodes: list[exp.Expr], sql: str) -> None:  # noqa: B027
        """Refuse what is unsafe in this engine alone."""

    def is_built_in_qualifier(self, qualifier: str) -> bool:
        """Whether `qualifier.name()` calls the engine's own function."""
        return False

    def is_no_table(self, identifier: exp.Expr) -> bool:
        """Whether this name in FROM is a stand-in for none, as MySQL's `dual` is."""
        return False

    def may_expand(self, projection: exp.Expr) -> bool:
        """Whether this one item of a SELECT list may become several columns."""
        return False

    # The rest is the same for all.

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.grammar = sqlglot.Dialect.get_or_raise(self.name)
        self.functions = word_list("syntax") | word_list("functions") | word_list(f"{self.name}_functions")
        self.layout = Layout(title=self.product, tables={}, search_path=("",), stamps={})

    def with_layout(self, layout: Layout) -> Self:
        known = copy.copy(self)
        known.layout = layout
        return known

    @property
    def title(self) -> str:
        return self.layout.title

    def tokenize(self, sql: str) -> list[Token]:
        return tokenizer_with(self.name, self.more_keywords)(dialect=self.grammar).tokenize(sql)

    def parse(self, tokens: list[Token], sql: str) -> exp.Expr | None:
        return plain_parser(self.name)(dialect=self.grammar).parse(tokens, sql)[0]

    def quoted(self, identifier: str) -> str:
        return self.quote_mark + identifier.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def quote(self, identifier: str) -> str:
        """The identifier, in quotes only if it needs them."""
        word = identifier.lower()
        is_plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", identifier) and self.fold(identifier) == word
        is_reserved = word in self.layout.reserved_words or word in word_list("reserved")
        return identifier if is_plain and not is_reserved else self.quoted(identifier)

    def qualified(self, table: Table) -> str:
        return f"{self.quoted(table.schema)}.{self.quoted(table.name)}"

    def table_sql(self, table: Table) -> str:
        """The shortest name that is sure to mean this table."""
        name = self.quote(table.name)
        return name if table.schema == self.layout.search_path[0] else f"{self.quote(table.schema)}.{name}"

    def down(self, cause: object) -> WarehouseDown:
        reason = str(cause).strip().partition("\n")[0]
        for password in filter(None, (self.url.password, self.url.query.get("password"))):
            # Stars inside an ordinary word would give a short password away.
            reason = re.sub(rf"(?<!\w){re.escape(str(password))}(?!\w)", "***", reason)
        return WarehouseDown(f"The warehouse cannot be reached. Check TALLY_WAREHOUSE_URL. {reason}")

    def existing_file(self) -> Path:
        if self.url.host or not self.url.database:
            raise self.down(f"A file's path follows three slashes: {self.name}:///path/to/file.")
        if not (path := Path(self.url.database).expanduser()).is_file():
            raise self.down(f"There is no {self.product} file at {self.url.database}.")
        return path.resolve()
