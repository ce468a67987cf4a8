"""What a name in a query stands for: a field of a FROM entry, and behind it perhaps a stored column."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from agent.checks.reading.syntax import Node, bare
from agent.warehouse.catalog import Column, Table

if TYPE_CHECKING:
    from agent.checks.reading.outline import Block


@dataclass(frozen=True)
class Origin:
    """A stored column."""

    table: Table
    column: Column

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column.name}"

    def __hash__(self) -> int:
        return hash((self.table.key, self.column.name))

    @property
    def is_number(self) -> bool:
        return self.column.kind in ("integer", "decimal")

    def node(self) -> exp.Column:
        return exp.column(self.column.name, quoted=True)


@dataclass(frozen=True, eq=False)
class Source:
    """One entry of a FROM clause: a table, a nested block, or neither (a UNION, a function)."""

    alias: str
    node: Node
    table: Table | None = None
    inner: Block | None = None
    renamed: tuple[str, ...] = ()  # as in `WITH t(a, b)`

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.table.columns} if self.table else {}

    @property
    def table_name(self) -> str:
        """What to call it in a message: a nested block goes by the first table that it reads."""
        if self.table:
            return self.table.name
        return self.inner.sources[0].table_name if self.inner and self.inner.sources else self.alias

    def definition(self, name: str) -> Node | None:
        """The nested block's expression for one of its output columns."""
        if self.inner is None:
            return None
        self.inner.outline.count_step()
        if self.renamed:
            return dict(zip(self.renamed, map(bare, self.inner.select.expressions), strict=False)).get(name)
        return self.inner.outputs.get(name)

    def has(self, name: str) -> bool:
        if name in self.columns or self.definition(name):
            return True
        return bool(self.inner and self.inner.select.is_star and self.inner.lookup(name))


@dataclass(frozen=True)
class Field:
    source: Source
    name: str  # in lower case

    @property
    def below(self) -> Field | None:
        """The nested block's field that this one passes on unchanged."""
        inner, definition = self.source.inner, self.source.definition(self.name)
        if inner is None:
            return None
        return inner.field(definition) if definition else inner.lookup(self.name)

    def node(self) -> exp.Column:
        alias, column = self.source.node.args.get("alias"), self.source.columns.get(self.name)
        name = exp.to_identifier(column.name, quoted=True) if column else exp.to_identifier(self.name)
        return exp.Column(this=name, table=(alias or self.source.node).this.copy())

    @cached_property
    def origin(self) -> Origin | None:
        if self.source.table and self.name in self.source.columns:
            return Origin(self.source.table, self.source.columns[self.name])
        below = self.below
        return below.origin if below else None
