"""The comments and values that a layout left out, those nearest to the question first."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from agent.knowledge.tables.layout import Layout
from agent.knowledge.tables.prefixes import column_prefix, without
from agent.knowledge.tables.text import Detail, TableText, helpful_comment, size
from agent.knowledge.words import keywords, topic_words
from agent.warehouse.catalog import Column, Table

TABLES_WITH_NOTES = 6
TABLES_WITH_TYPES = 2  # if the layout had no room for any
TABLE_COMMENT = 2  # its worth: as much as a note on a column that the question names
_LISTED = re.compile("'([^']*)'")


@dataclass(frozen=True)
class _ColumnNote:
    name: str
    name_words: frozenset[str]
    comment_words: frozenset[str]
    if_asked: str  # what to say of it when the question points to it
    otherwise: str
    worth: float


class Notes:
    def __init__(self, text: TableText, schema_words: Collection[str]) -> None:
        self._text, self._schema_words = text, schema_words
        self._on_columns: dict[tuple[str, Detail], list[_ColumnNote]] = {}

    def write(self, layout: Layout, ranked: Sequence[Table], question: str, room: int) -> str:
        topics = topic_words(question)
        # A question in another language points to no column, so any column's values may help.
        lost = bool(topics) and not any(topic in self._schema_words for topic in topics)
        shown = [table for table in ranked if table.key in layout.tables]
        tables = shown if lost else shown[:TABLES_WITH_NOTES]
        offers = [
            (worth / (1 + place / 2), table.key, note)
            for place, table in enumerate(tables)
            for worth, note in self._offers(table, layout.detail, topics, lost)
        ]
        if not layout.detail.types:
            offers += [(math.inf, table.key, self._text.types(table)) for table in tables[:TABLES_WITH_TYPES]]
        chosen = _best_that_fit(offers, room)
        return "\n".join(
            f"{self._text.name(t)}: {' | '.join(chosen[t.key])}" for t in tables if t.key in chosen
        )

    def _offers(
        self, table: Table, shown: Detail, topics: frozenset[str], lost: bool
    ) -> Iterator[tuple[float, str]]:
        if not shown.comments and (comment := helpful_comment(table)):
            yield TABLE_COMMENT, comment
        topics -= set(keywords(table.name))
        if (table.key, shown) not in self._on_columns:
            prefix = column_prefix(table)
            self._on_columns[table.key, shown] = [self._note(table, c, prefix, shown) for c in table.columns]
        for note in self._on_columns[table.key, shown]:
            hits = 2 * len(topics & note.name_words) + len(topics & note.comment_words)
            if about := note.if_asked if hits or lost else note.otherwise:
                yield hits + note.worth, f"{note.name} {about}"

    def _note(self, table: Table, column: Column, prefix: str, shown: Detail) -> _ColumnNote:
        comment = "" if shown.comments else helpful_comment(table, column)
        listed = self._text.value_list(table, column)
        repeated = shown.lists or set(_LISTED.findall(listed)) <= set(re.split(r"[:,;]\s*", comment))
        about = [comment, "" if repeated else listed]
        samples = "" if listed else self._text.samples(table, column, count=2)
        # A comment with a digit or a NULL in it tends to decode the values.
        decodes = bool(listed) or "NULL" in comment or any(map(str.isdigit, comment))
        return _ColumnNote(
            name=self._text.quoted([column.name]),
            name_words=frozenset(keywords(without(prefix, column.name))),
            comment_words=frozenset(keywords(comment)),
            if_asked="; ".join(filter(None, [*about, samples])),
            otherwise="; ".join(filter(None, about)),
            worth=0.5 * decodes + 0.25 * bool(comment),
        )


def _best_that_fit(offers: list[tuple[float, str, str]], room: int) -> dict[str, list[str]]:
    chosen = defaultdict(list)
    for _, table_key, note in sorted(offers, key=lambda offer: -offer[0]):
        cost = size(f"{note} | ") + (0 if table_key in chosen else size(f"\n{table_key}: ") + 2)
        if cost <= room:
            chosen[table_key].append(note)
            room -= cost
    return chosen
