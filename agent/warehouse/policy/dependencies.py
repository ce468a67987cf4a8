"""What views, generated columns and partitions are made from, so that restrictions follow the data."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import product

from agent.warehouse.catalog import Table
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused
from agent.warehouse.functions import Functions, words_in
from agent.warehouse.guard.lineage import Lineage
from agent.warehouse.guard.statement import parse
from agent.warehouse.layout import Part
from agent.warehouse.names import TableNames

Edges = dict[Part, set[Part]]


class Dependencies:
    def __init__(self, dialect: Dialect, names: TableNames, functions: Functions) -> None:
        self._dialect, self._names, self._functions = dialect, names, functions
        self._tables = dialect.layout.tables
        self.used_by: Edges = defaultdict(set)  # hide the key, and these are hidden
        self.shown_by: Edges = defaultdict(set)  # if the key is personal, so are these
        self.reads: dict[str, set[str]] = defaultdict(set)  # the tables whose rows each table holds
        self.opaque: set[Part] = set()  # views that may read anything
        for key, sql in dialect.layout.views.items():
            self._add_view(self._tables[key], sql)
        for part, expression in dialect.layout.generated.items():
            self._add_generated(part, expression)
        for child, parent in dialect.layout.parents:
            self._add_same_rows(self._tables[child], self._tables[parent])
            self._add_same_rows(self._tables[parent], self._tables[child])

    def _add_view(self, view: Table, sql: str) -> None:
        try:
            statement = parse(sql, self._dialect)
            lineage = Lineage(statement.tree, self._names, self._dialect)
        except QueryRefused, RecursionError:
            self._add_whole(view, self._functions.tables_read_by(sql) if sql else None)
            return
        if lineage.unknown_tables:
            self.opaque.add((view.key, None))
        self._add_lineage(view, lineage)
        if lineage.reader.unknown_columns:
            self._add_whole(view, set(lineage.table_keys))
        for qualifier, name in statement.calls():
            if not self._functions.allows(name, qualifier):
                self._add_whole(view, self._functions.tables_read_by_call(name))

    def _add_lineage(self, view: Table, lineage: Lineage) -> None:
        for key in lineage.table_keys:
            self._add_read(view.key, key)
        self._link(lineage.steering, (view.key, None), self.used_by)
        names = [self._dialect.fold(column.name) for column in view.columns]
        output = lineage.output
        if not output.ordered and self._dialect.views_rename_columns and not all(map(output.has, names)):
            output = output.unknown(output.fields)
        for column, field in zip(view.columns, output.aligned(names), strict=True):
            self._link(field.uses, (view.key, column.name), self.used_by)
            self._link(field.shows, (view.key, column.name), self.shown_by)

    def _add_whole(self, view: Table, keys: set[str] | None) -> None:
        """Any column of the view may hold any column of these tables."""
        if keys is None:
            self.opaque.add((view.key, None))
        for key in (keys or set()) - {view.key}:
            self._add_read(view.key, key)
            parts = [(key, column.name) for column in self._tables[key].columns]
            self._link(parts, (view.key, None), self.used_by)
            for column in view.columns:
                self._link(parts, (view.key, column.name), self.shown_by)

    def _add_generated(self, part: Part, expression: str) -> None:
        words = words_in(expression)
        inputs = [(part[0], c.name) for c in self._tables[part[0]].columns if c.name.lower() in words]
        self._link(inputs, part, self.used_by, self.shown_by)

    def _add_same_rows(self, table: Table, other: Table) -> None:
        self._add_read(table.key, other.key)
        for name in {column.name for column in table.columns} & {column.name for column in other.columns}:
            self._link([(other.key, name)], (table.key, name), self.used_by, self.shown_by)

    def _add_read(self, reader: str, key: str) -> None:
        self.reads[reader].add(key)
        self.used_by[key, None].add((reader, None))

    def _link(self, inputs: Iterable[Part], output: Part, *graphs: Edges) -> None:
        for part, edges in product(inputs, graphs):
            edges[part].add(output)


def spread(
    seeds: Iterable[Part], edges: Mapping[Part, set[Part]], spared: Collection[Part] = ()
) -> set[Part]:
    """The seeds and all that follows from them, never passing through what is spared."""
    reached: set[Part] = set()
    pending = list(seeds)
    while pending:
        part = pending.pop()
        if part not in reached and part not in spared:
            reached.add(part)
            pending += edges.get(part, ())
    return reached
