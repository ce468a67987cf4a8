"""The words in names that are run together or cut short, such as `countrylanguage` or `xxcustid`."""

from collections import defaultdict
from collections.abc import Sequence

from agent.knowledge.tables.joins import KEY_WORDS
from agent.knowledge.tables.prefixes import ROLES, column_prefix, is_label, table_prefixes, without
from agent.knowledge.words import stem, words
from agent.warehouse.catalog import Table

GLUED_LENGTHS = range(6, 41)
SHORTEST_WORD = 3
ENDINGS = ("id", "no")  # the only shorter words that are split off


class Spelling:
    """The schema is its own dictionary: a word is split into others that it has."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._labels = {key: prefix for key, prefix in table_prefixes(tables).items() if is_label(prefix)}
        self._bare = {table.key: self._without_prefixes(table) for table in tables}
        self._known = {word for names in self._bare.values() for name in names for word in words(name)}
        prose = {t.comment for t in tables} | {column.comment for t in tables for column in t.columns}
        self._in_prose = {word for comment in prose for word in words(comment)}
        self._parts: dict[str, list[str]] = {}
        self._in_full: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
        for table in tables:
            self._add_abbreviations(table)

    def label(self, table: Table) -> str:
        return self._labels.get(table.key, "")

    def names(self, table: Table) -> list[list[str]]:
        """The words of the table's name, then those of each column's."""
        name, *columns = map(self._words, self._bare[table.key])
        return [name, *(self._spelt_out(table, column) for column in columns)]

    def _without_prefixes(self, table: Table) -> list[str]:
        prefix = column_prefix(table)
        return [without(self.label(table), table.name), *(without(prefix, c.name) for c in table.columns)]

    def _add_abbreviations(self, table: Table) -> None:
        for word in self._words(self._bare[table.key][0]):
            for length in range(SHORTEST_WORD, len(word) - 2):
                self._in_full[table.schema, self.label(table), word[:length]][stem(word)] = word

    def _spelt_out(self, table: Table, column: list[str]) -> list[str]:
        """`cust_id` is about customers, if theirs is the only table beside it that starts so."""
        if len(column) < 2 or column[-1] not in KEY_WORDS:
            return column
        meanings = self._in_full.get((table.schema, self.label(table), column[-2]), {})
        return [*column[:-1], *meanings.values(), column[-1]] if len(meanings) == 1 else column

    def _words(self, name: str) -> list[str]:
        return [part for word in words(name) for part in self._split(word)]

    def _split(self, word: str) -> list[str]:
        if word not in self._parts:
            glued = len(word) in GLUED_LENGTHS and word.isascii() and word not in self._in_prose
            parts = self._segments(word) if glued else []
            plausible = any(len(part) > SHORTEST_WORD for part in parts)
            self._parts[word] = [piece for p in parts for piece in self._split(p)] if plausible else [word]
        return self._parts[word]

    def _segments(self, word: str) -> list[str]:
        """The fewest other known words that make up all of it, if any do."""
        best: dict[int, list[str]] = {0: []}
        for end in range(SHORTEST_WORD, len(word) + 1):
            lasts = {start: word[start:end] for start in best if end - start < len(word)}
            if ways := [[*best[start], last] for start, last in lasts.items() if self._is_word(last)]:
                best[end] = min(ways, key=len)
        return best.get(len(word), [])

    def _is_word(self, part: str) -> bool:
        if len(part) < SHORTEST_WORD:
            return part in ENDINGS
        forms = (part, part + "s", part.removesuffix("s"))
        return part in ROLES or any(form in self._known or form in self._in_prose for form in forms)
