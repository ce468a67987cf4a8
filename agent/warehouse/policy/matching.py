"""Matches the names in tally.toml to the warehouse's tables and columns."""

from collections.abc import Iterable

import structlog

from agent.errors import TallyError
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused
from agent.warehouse.guard.lineage import Lineage
from agent.warehouse.guard.statement import check_reads_only, parse
from agent.warehouse.layout import Part
from agent.warehouse.names import TableNames, is_glob
from agent.warehouse.rules import Group

log = structlog.get_logger()
EVERY_ROW = "true"


class RuleMatcher:
    def __init__(self, names: TableNames, dialect: Dialect) -> None:
        self._names, self._dialect = names, dialect

    def parts(self, setting: str, patterns: Iterable[str]) -> set[Part]:
        return {part for p in patterns for part in self._found(setting, p, self._parts(p), "table or column")}

    def tables(self, setting: str, patterns: Iterable[str]) -> set[Part]:
        return {part for p in patterns for part in self._found(setting, p, self._tables(p), "table")}

    def columns(self, setting: str, patterns: Iterable[str]) -> set[Part]:
        match = self._names.match_columns
        return {part for p in patterns for part in self._found(setting, p, match(p), "column")}

    def row_rules(self, group: Group) -> dict[str, list[str]]:
        """The group's conditions, by Table.key."""
        rules: dict[str, list[str]] = {}
        for pattern, condition in group.rows.items():
            for key, _ in self.tables(f"rows of group {group.name}", [pattern]):
                rules.setdefault(key, []).append(self._condition(key, condition, group))
        return rules

    def _tables(self, pattern: str) -> list[Part]:
        return [(table.key, None) for table in self._names.match_tables(pattern)]

    def _parts(self, pattern: str) -> list[Part]:
        return self._tables(pattern) + (self._names.match_columns(pattern) if "." in pattern else [])

    def _found(self, setting: str, pattern: str, parts: list[Part], kind: str) -> list[Part]:
        if parts:
            return parts
        # A glob may be waiting for a table to come, but what it spells out in full must exist.
        start = pattern.rpartition(".")[0]
        is_known = not start or is_glob(start) or self._tables(start) or self._tables(f"{start}.*")
        is_bare_column = kind != "column" and "." not in pattern and self._names.match_columns(pattern)
        if not is_glob(pattern) or not is_known or is_bare_column:
            advice = (
                f" For a column of any table, write '*.{pattern}'."
                if is_bare_column and kind != "table"
                else ""
            )
            raise TallyError(
                f"tally.toml: {setting} names {pattern!r}, but the warehouse has no such {kind}.{advice}"
            )
        log.warning("pattern matches nothing", setting=setting, pattern=pattern)
        return []

    def _condition(self, key: str, condition: str, group: Group) -> str:
        if condition.strip().lower() == EVERY_ROW:
            return EVERY_ROW
        table = self._dialect.qualified(self._dialect.layout.tables[key])
        problem = f"tally.toml: the rows of {key} for group {group.name}"
        try:
            # Without brackets, a condition that would close the ones put around it fails to parse.
            parse(f"SELECT 1 FROM {table} WHERE {condition}", self._dialect)
            statement = parse(f"SELECT 1 FROM {table} WHERE ({condition}\n)", self._dialect)
            check_reads_only(statement)
            lineage = Lineage(statement.tree, self._names, self._dialect)
        except QueryRefused as error:
            raise TallyError(f"{problem} are not one SQL condition. {error}") from error
        # An unknown name, even one that SQLite would read as text, could be supplied by the query around it.
        unknown = [".".join(parts) for parts in lineage.unknown_tables] + lineage.reader.unknown_columns
        for name in unknown + lineage.reader.taken_for_text:
            raise TallyError(f"{problem} name {name!r}, but the warehouse has no such table or column.")
        return f"({condition}\n)"
