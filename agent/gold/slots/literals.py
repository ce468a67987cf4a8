"""The literals of a query: where each stands in the text, and what it is compared with."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from agent.gold.wording import Words, name_words
from agent.warehouse.catalog import Column, Table
from agent.warehouse.gate import Query

SIGNS = {exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
WRAPPERS = (exp.Paren, exp.Cast, exp.Date, exp.TsOrDsToDate, exp.DateStrToDate, exp.Lower, exp.Upper)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Pow)
CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)
CONSTANTS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString)
ISO_DAY = re.compile(r"(\d{4}-\d\d-\d\d)([ T][\d:.]+)?")


@dataclass(frozen=True, eq=False)
class Literal:
    node: exp.Expr
    text: str
    is_string: bool
    place: tuple[int, int] | None  # its characters in the SQL, if they are known for certain
    role: str  # a comparison's sign, or like, limit, arithmetic, zone, layout or other
    subject: exp.Expr | None = None  # what it is compared with
    comparison: exp.Expr | None = None

    @cached_property
    def number(self) -> Decimal | None:
        try:
            return Decimal(self.text) if re.fullmatch(r"[\d.]+(e[-+]?\d{1,3})?", self.text, re.I) else None
        except InvalidOperation:
            return None

    @cached_property
    def day(self) -> date | None:
        match = ISO_DAY.fullmatch(self.text)
        try:
            return date.fromisoformat(match[1]) if match else None
        except ValueError:
            return None

    @cached_property
    def subject_sql(self) -> str:
        if isinstance(self.subject, exp.Column):  # the usual case, and generating SQL is slow
            return ".".join(part.name for part in self.subject.parts).lower()
        return self.subject.sql().lower() if self.subject else ""


def is_year(number: Decimal | None) -> bool:
    return number is not None and 1900 < number < 2100


class Statement:
    """A query that the gate has accepted, seen as its literals and names."""

    def __init__(self, sql: str, dialect: str, tables: Iterable[Table], tree: exp.Expr | None = None) -> None:
        self.sql, self.dialect, self.tables = sql, dialect, tuple(tables)
        self.tree = tree or sqlglot.parse_one(sql, read=dialect)
        self._nodes = list(self.tree.walk(bfs=False))
        self.literals = tuple(self._describe(node) for node in self._nodes if self._is_literal(node))

    @classmethod
    def of(cls, query: Query) -> Statement:
        tables = [query.access.catalog.tables[key] for key in query.tables]
        return cls(query.sql, query.dialect.name, tables, query.tree)

    @property
    def reads_the_clock(self) -> bool:
        return any(isinstance(node, CLOCKS) for node in self._nodes)

    def write(self, bound: Mapping[Literal, str]) -> str:
        """The original text with these literals replaced. Regenerating SQL can change its meaning."""
        sql = self.sql
        for (start, end), text in sorted(((k.place, v) for k, v in bound.items() if k.place), reverse=True):
            sql = sql[:start] + text + sql[end:]
        return sql

    @cached_property
    def names(self) -> tuple[Words, ...]:
        """The words of each identifier and comment."""
        strings = {id(literal.node) for literal in self.literals}
        identifiers = (node for node in self._nodes if isinstance(node, exp.Identifier))
        names = [node.name for node in identifiers if id(node.parent) not in strings]
        comments = [comment for node in self._nodes for comment in node.comments or ()]
        return tuple({name_words(name) for name in names + comments})

    def has_name_with(self, words: Iterable[str]) -> bool:
        """Whether an alias such as `canada_revenue` or `top5` would go on saying these words."""
        parts = [part for word in words for part in name_words(word)]
        wanted = "".join(parts)
        if len(wanted) > 3 and any(wanted in "".join(name) for name in self.names):
            return True
        return any(f" {' '.join(parts)} " in f" {' '.join(name)} " for name in self.names)

    def column_of(self, node: exp.Expr | None) -> tuple[Table, Column] | None:
        """The stored column that this is, if it is one for certain."""
        if not isinstance(node, exp.Column):
            return None
        found = [
            (table, column)
            for alias, table in self._sources.get(id(node.find_ancestor(exp.Select)), {}).items()
            if node.table.lower() in ("", alias)
            for column in table.columns
            if column.name.lower() == node.name.lower()
        ]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _sources(self) -> dict[int, dict[str, Table]]:
        return {
            id(scope.expression): {
                alias.lower(): table
                for alias, source in scope.sources.items()
                if isinstance(source, exp.Table) and (table := self._table(source))
            }
            for scope in traverse_scope(self.tree)
        }

    def _table(self, node: exp.Table) -> Table | None:
        named = [table for table in self.tables if table.name.lower() == node.name.lower()]
        found = [table for table in named if node.db.lower() in ("", table.schema.lower())]
        return found[0] if len(found) == 1 and not node.alias_column_names else None

    def _is_literal(self, node: exp.Expr) -> bool:
        if isinstance(node, CONSTANTS):
            return True
        # SQLite reads a double-quoted name that names nothing as a string.
        quoted = isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted")
        return self.dialect == "sqlite" and bool(quoted) and node.name.lower() not in self._column_names

    @cached_property
    def _column_names(self) -> set[str]:
        stored = {column.name for table in self.tables for column in table.columns}
        aliases = {node.alias for node in self.tree.find_all(exp.Alias)}
        listed = {column.name for node in self.tree.find_all(exp.TableAlias) for column in node.columns}
        return {name.lower() for name in stored | aliases | listed}

    def _describe(self, node: exp.Expr) -> Literal:
        return Literal(node, node.name, not node.is_number, self._place(node), *_role(node))

    def _place(self, node: exp.Expr) -> tuple[int, int] | None:
        meta = (node.this if isinstance(node, exp.Column) else node).meta
        start, end = meta.get("start", 0), meta.get("end", -1) + 1
        spellings = [node.name] + [mark + node.name.replace(mark, mark * 2) + mark for mark in "'\""]
        return (start, end) if end > start and self.sql[start:end] in spellings else None


def _role(node: exp.Expr) -> tuple[str, exp.Expr | None, exp.Expr | None]:
    while isinstance(node.parent, WRAPPERS) and node.arg_key == "this":
        node = node.parent
    parent = node.parent
    if parent is not None and type(parent) in SIGNS:
        sign = SIGNS[type(parent)]  # type: ignore[index]
        if node.arg_key == "this":
            return MIRRORED.get(sign, sign), parent.expression, parent
        return sign, parent.this, parent
    if isinstance(parent, exp.In) and node.arg_key == "expressions":
        return "<>" if isinstance(parent.parent, exp.Not) else "=", parent.this, parent
    if isinstance(parent, exp.Between) and node.arg_key in ("low", "high"):
        return ">=" if node.arg_key == "low" else "<=", parent.this, parent
    if isinstance(parent, exp.Like | exp.ILike | exp.Glob | exp.RegexpLike | exp.SimilarTo):
        return "like", parent.this, parent
    return _plain_role(node), None, None


def _plain_role(node: exp.Expr) -> str:
    parent = node.parent
    if isinstance(parent, exp.Limit | exp.Fetch):
        options = parent.args.get("limit_options")
        return "other" if options and options.args.get("percent") else "limit"
    if isinstance(parent, ARITHMETIC):
        return "arithmetic"
    if isinstance(parent, exp.AtTimeZone):
        return "zone"
    is_layout = isinstance(parent, exp.Group | exp.Ordered | exp.DataTypeParam | exp.Count | exp.Substring)
    return "layout" if is_layout or node.arg_key in ("decimals", "format", "unit") else "other"
