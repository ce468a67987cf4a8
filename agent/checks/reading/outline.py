"""A query as its SELECT blocks, with names resolved against what the asker may see.

sqlglot's qualifier rewrites the tree and refuses some queries that run. The guard's lineage takes a name
to mean all that it could, which is safe for the guard and too vague for a check.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, wraps
from typing import Any

from sqlglot import exp

from agent.checks.reading.sources import Field, Origin, Source
from agent.checks.reading.syntax import Node, bare, columns_in, integer_of, limit_of, operands, window_of
from agent.warehouse.catalog import Table

# Thirty CTEs that each use the one before twice would take 2**30 steps to follow.
MAX_STEPS = 20_000
_LEAVES = (exp.Column, exp.Identifier, exp.Literal, exp.TableAlias)


class Outline:
    def __init__(self, tree: Node, tables: Sequence[Table], default_schema: str, dialect: str) -> None:
        self.tree, self.tables, self.default_schema, self.dialect = tree, tables, default_schema, dialect
        self._blocks = {id(block.select): block for block in self._walk()}
        self.blocks = list(self._blocks.values())
        self.root = self.block_of(tree)
        self.steps = 0  # into nested blocks, since a check last began

    def _walk(self) -> Iterator[Block]:
        """The one pass over the tree. It hands each node to the SELECT that it stands in."""
        waiting: list[tuple[Node, Block | None]] = [(self.tree, None)]
        while waiting:
            node, block = waiting.pop()
            if isinstance(node, exp.Select):
                yield (block := Block(node, self, outer=block))
            if not isinstance(node, _LEAVES):
                waiting += [(child, block) for child in node.iter_expressions(reverse=True)]
                if block:
                    block.nodes.append(node)

    def count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise RecursionError("The query is too tangled to follow.")

    def block_of(self, query: Node | None) -> Block | None:
        while isinstance(query, exp.Subquery):
            query = query.this
        return self._blocks.get(id(query))

    def table_of(self, node: exp.Table) -> Table | None:
        name, schema = node.name, (node.db or self.default_schema).lower()
        named = [table for table in self.tables if table.name.lower() == name.lower()]
        return min(named, key=lambda t: (t.schema.lower() != schema, t.name != name), default=None)

    @cached_property
    def readers(self) -> dict[Block | None, list[Block]]:
        readers = defaultdict(list)
        for block in self.blocks:
            for inner in {source.inner for source in block.sources}:
                readers[inner].append(block)
        return readers


class Block:
    """One SELECT."""

    def __init__(self, select: exp.Select, outline: Outline, outer: Block | None) -> None:
        self.select, self.outline, self.outer = select, outline, outer
        self.joins: list[exp.Join] = select.args.get("joins") or []
        self.where = operands(select.args["where"].this) if select.args.get("where") else []
        self.having = operands(select.args["having"].this) if select.args.get("having") else []
        self.limit = limit_of(select)
        self.nodes: list[Node] = []  # its own, without columns, names and literals
        self.readings: dict[Callable, Any] = {}
        self._fields: dict[tuple[str, str], Field | None] = {}

    @property
    def is_root(self) -> bool:
        return self is self.outline.root

    @property
    def is_first(self) -> bool:
        """For a check that looks at the whole query once. A UNION has no root."""
        return self is self.outline.blocks[0]

    @property
    def only_passes_on(self) -> bool:
        """Whether it is `SELECT * FROM` one source."""
        return len(self.sources) == len(self.select.expressions) == 1 and self.select.is_star

    def sql(self, *nodes: Node) -> str:
        """Pieces of the query as text, with commas between them."""
        return ", ".join(node.sql(self.outline.dialect, comments=False) for node in nodes)

    def find[T](self, *kinds: type[T]) -> list[T]:
        return [node for node in self.nodes if isinstance(node, kinds)]

    @cached_property
    def predicates(self) -> list[exp.Predicate]:
        return self.find(exp.Predicate)

    @cached_property
    def aggregates(self) -> list[exp.AggFunc]:
        return [node for node in self.find(exp.AggFunc) if not window_of(node)]

    @cached_property
    def outputs(self) -> dict[str, Node]:
        return {output.alias_or_name.lower(): bare(output) for output in self.select.expressions}

    @cached_property
    def conditions(self) -> list[Node]:
        """The parts of WHERE and of each ON."""
        return self.where + [part for join in self.joins for part in operands(join.args.get("on"))]

    @cached_property
    def ctes(self) -> list[exp.CTE]:
        """The common table expressions in reach, outermost first."""
        found: list[exp.CTE] = []
        node: Node | None = self.select
        own = None  # a CTE sees only those before it
        while node is not None:
            if isinstance(node, exp.CTE):
                own = node.index
            elif clause := node.args.get("with_"):
                found, own = clause.expressions[:own] + found, None
            node = node.parent
        return found

    @cached_property
    def sources(self) -> list[Source]:
        clauses = [self.select.args["from_"], *self.joins] if self.select.args.get("from_") else []
        return [self._source(clause.this) for clause in clauses]

    def _source(self, node: Node) -> Source:
        alias, renamed = node.alias_or_name.lower(), tuple(name.lower() for name in node.alias_column_names)
        if not isinstance(node, exp.Table):
            return Source(alias, node, inner=self.outline.block_of(node), renamed=renamed)
        name = node.name.lower()
        for cte in [] if node.db else reversed(self.ctes):
            if cte.alias.lower() == name:
                renamed = renamed or tuple(name.lower() for name in cte.alias_column_names)
                return Source(alias, node, inner=self.outline.block_of(cte.this), renamed=renamed)
        return Source(alias, node, table=None if renamed else self.outline.table_of(node))

    @property
    def readers(self) -> list[Block]:
        """The blocks that have this one in their FROM."""
        return self.outline.readers.get(self, [])

    @cached_property
    def is_correlated(self) -> bool:
        """Whether it reads from a query around it, and so cannot run alone."""
        if self.outer is None or self.readers:
            return False
        return any(not self.field(column) and self.outer.field(column) for column in columns_in(self.select))

    def lookup(self, name: str, qualifier: str = "") -> Field | None:
        if (name, qualifier) not in self._fields:
            holders = (s for s in self.sources if (s.alias == qualifier if qualifier else s.has(name)))
            self._fields[name, qualifier] = next((Field(source, name) for source in holders), None)
        return self._fields[name, qualifier]

    def field(self, node: Node) -> Field | None:
        node = bare(node)
        return self.lookup(node.name.lower(), node.table.lower()) if isinstance(node, exp.Column) else None

    def fields_in(self, *nodes: Node) -> list[Field]:
        return [field for node in nodes for column in columns_in(node) if (field := self.field(column))]

    def origin(self, node: Node) -> Origin | None:
        field = self.field(node)
        return field.origin if field else None

    def trace(self, node: Node) -> tuple[Block, Node]:
        """Follow a column down to the block and expression that compute it."""
        field = self.field(node)
        while field and field.source.inner:
            if definition := field.source.definition(field.name):
                return field.source.inner.trace(definition)
            field = field.below
        return self, bare(node)

    def expand(self, node: Node) -> Node:
        """What a position or an output's name stands for, in ORDER BY, GROUP BY or HAVING."""
        node, position = bare(node), integer_of(node)
        if position and position <= len(self.select.expressions) and not self.select.is_star:
            return bare(self.select.expressions[position - 1])
        if isinstance(node, exp.Column) and not node.table:
            return self.outputs.get(node.name.lower(), node)
        return node

    def position(self, node: Node) -> int | None:
        """Where an expression stands among the outputs."""
        field = self.field(node)
        for position, output in enumerate([] if self.select.is_star else self.select.expressions):
            if self.field(output) == field if field else bare(output) == node:
                return position
        return None

    @cached_property
    def group_keys(self) -> list[Node]:
        group = self.select.args.get("group")
        if group is None:
            return []
        if group.args.get("all"):
            return [bare(output) for output in self.select.expressions if not output.find(exp.AggFunc)]
        return [bare(key) if self.field(key) else self.expand(key) for key in group.expressions]

    def groups_by(self, field: Field) -> bool:
        return any(self.field(key) == field for key in self.group_keys)

    @cached_property
    def has_subtotals(self) -> bool:
        return bool(self.select.args.get("group") and self.find(exp.Rollup, exp.Cube, exp.GroupingSets))

    @cached_property
    def ranking(self) -> tuple[Node, bool] | None:
        """The first sort key, and whether it descends."""
        order = self.select.args.get("order")
        first = order.expressions[0] if order else None
        return (self.expand(first.this), bool(first.args.get("desc"))) if first else None

    @cached_property
    def equalities(self) -> list[tuple[Field, Field]]:
        """The pairs of fields on which its sources are joined."""
        if not self.joins:
            return []
        equal = [part for part in self.conditions if isinstance(part, exp.EQ)]
        pairs = [*((self.field(part.this), self.field(part.expression)) for part in equal), *self._shared()]
        return [(a, b) for a, b in pairs if a and b and a.source is not b.source]

    def _shared(self) -> Iterator[tuple[Field | None, Field | None]]:
        for join, source in zip(self.joins, self.sources[1:], strict=True):
            using = [name.name.lower() for name in join.args.get("using") or []]
            for name in source.columns if join.method == "NATURAL" else using:
                yield self.lookup(name), Field(source, name)


def once_per_block[T](read: Callable[[Block], T]) -> Callable[[Block], T]:
    """For a reading that several checks share."""

    @wraps(read)
    def remembered(block: Block) -> T:
        if read not in block.readings:
            block.readings[read] = read(block)
        return block.readings[read]

    return remembered
