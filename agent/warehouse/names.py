"""Finds tables by name, as the engine would and as tally.toml writes them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate

from agent.warehouse.catalog import Table
from agent.warehouse.layout import Layout, Part


class TableNames:
    def __init__(self, tables: Iterable[Table], layout: Layout, fold: Callable[[str], str]) -> None:
        self._layout, self._fold = layout, fold
        self._named: dict[str, list[Table]] = defaultdict(list)
        for table in tables:
            self._named[table.name.lower()].append(table)

    def find(self, parts: Sequence[str]) -> Table | None:
        """The table that a query means by [[database.]schema.]name."""
        *qualifiers, name = map(self._fold, parts)
        database = self._fold(self._layout.database)
        if len(qualifiers) > 1 and qualifiers[:-1] != [database]:
            return None
        schemas = qualifiers[-1:]
        if qualifiers in ([], [database]):
            schemas += map(self._fold, self._layout.search_path)
        found = {self._fold(t.schema): t for t in self.called(name) if self._fold(t.name) == name}
        return next((found[schema] for schema in schemas if schema in found), None)

    def called(self, name: str) -> list[Table]:
        """Tables of this name in any schema and letter case."""
        return self._named.get(name.lower(), [])

    def match_tables(self, pattern: str) -> list[Table]:
        schema, _, name = pattern.rpartition(".")
        in_schema = [table for table in self._matching(name) if _glob(schema)(table.schema)] if schema else []
        return in_schema or self._matching(pattern)

    def match_columns(self, pattern: str) -> list[Part]:
        """Columns named by `table.column`. A pattern with no dot names a column of any table."""
        table_pattern, _, name = pattern.rpartition(".")
        matches = _glob(name)
        tables = self.match_tables(table_pattern or "*")
        return [(t.key, column.name) for t in tables for column in t.columns if matches(column.name)]

    def _matching(self, pattern: str) -> list[Table]:
        if not is_glob(pattern):
            return self.called(pattern)
        matches = _glob(pattern)
        return [table for name, tables in self._named.items() if matches(name) for table in tables]


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def _glob(pattern: str) -> Callable[[str], object]:
    return re.compile(f"{translate(pattern)}|{re.escape(pattern)}$", re.IGNORECASE).match
