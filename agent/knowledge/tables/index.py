"""How well each word of a question fits each table. Slow to import, so it is imported when first needed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from agent.knowledge.keywords import KeywordIndex, top
from agent.knowledge.tables.prefixes import without
from agent.knowledge.tables.spelling import Spelling
from agent.knowledge.vectors import Corpus
from agent.knowledge.words import ASKING_WORDS, IS_UNSPACED, STOP_WORDS, keywords, stem, topic_words, words
from agent.warehouse.catalog import Column, Table

TABLE_NAME_WEIGHT = 0.5  # on top of its weight as one of the table's words
ASKING_WORD_WEIGHT = 0.25
LENGTH_PENALTY = 0.25  # low, since a wide table is no less likely to be needed
EMBEDDED_COLUMNS = 40
EMBEDDED_COMMENT = 200  # characters
MAX_VOCABULARY = 10_000
MAX_UNKNOWN_WORDS = 8
WORDS_KEPT = 256
SYNONYMS = 8
MIN_SYNONYM_COSINE = 0.45
SYNONYM_WEIGHT = 3.5  # for each unit of cosine above the least


class TableIndex:
    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.positions = {table.key: position for position, table in enumerate(tables)}
        spelling = Spelling(tables)
        spelt = [_Spelt(table, spelling.label(table), spelling.names(table)) for table in tables]
        self._by_name = KeywordIndex([table.name_words for table in spelt])
        self._by_contents = KeywordIndex([table.all_words for table in spelt], LENGTH_PENALTY)
        self.corpus = Corpus("table", [table.embedded_text for table in spelt])
        self._scores = lru_cache(WORDS_KEPT)(self._word_scores)
        counts = Counter(word for table in spelt for name in table.names for word in name)
        meaningful = [word for word, _ in counts.most_common() if _has_meaning(word)]
        self.vocabulary = Corpus("word", meaningful[:MAX_VOCABULARY])

    def unknown_words(self, question: str) -> list[str]:
        """Words that no table has, though one may have a synonym: "nations" for `country`."""
        meaningful = (word for word in words(question) if _has_meaning(word) and word not in ASKING_WORDS)
        unknown = (word for word in meaningful if stem(word) not in self._by_contents.vocabulary)
        return list(dict.fromkeys(unknown))[:MAX_UNKNOWN_WORDS]

    def word_scores(self, question: str, unknown: Sequence[np.ndarray]) -> np.ndarray:
        """A row for each word and a column for each table. `unknown` words are cosines to `vocabulary`."""
        glued = {stem(a + b) for a, b in pairwise(words(question))}  # high schooler: highschooler
        topics = topic_words(question) | glued
        known = sorted((set(keywords(question)) | glued) & self._by_contents.vocabulary)
        rows = [self._scores(word) * (1 if word in topics else ASKING_WORD_WEIGHT) for word in known]
        rows += map(self._synonym_scores, unknown)
        return np.array(rows or [np.zeros(len(self.tables))], dtype=np.float32)

    def _word_scores(self, word: str) -> np.ndarray:
        return self._by_contents.scores([word]) + TABLE_NAME_WEIGHT * self._by_name.scores([word])

    def _synonym_scores(self, cosines: np.ndarray) -> np.ndarray:
        best = np.zeros(len(self.tables), dtype=np.float32)
        for position in top(cosines, SYNONYMS):
            weight = min(1.0, SYNONYM_WEIGHT * (cosines[position] - MIN_SYNONYM_COSINE))
            if weight > 0:
                best = np.maximum(best, weight * self._scores(stem(self.vocabulary.texts[position])))
        return best


@dataclass(frozen=True)
class _Spelt:
    table: Table
    label: str  # the start of its name, which counts only as much as its schema's name does
    names: list[list[str]]  # the words of its name, then those of each column's

    @property
    def name_words(self) -> list[str]:
        return _keywords(without(self.label, self.table.name), self.names[0])

    @property
    def all_words(self) -> list[str]:
        items: list[Table | Column] = [self.table, *self.table.columns]
        pairs = zip(items, self.names, strict=True)
        named = (word for item, spelt in pairs for word in _keywords(item.name, spelt))
        commented = {word for item in items for word in keywords(item.comment)}
        return [*keywords(self.table.schema), *named, *sorted(commented)]

    @property
    def embedded_text(self) -> str:
        name, *columns = map(" ".join, self.names[: EMBEDDED_COLUMNS + 1])
        source = words(self.label) if "_" in self.label else []
        return f"{' '.join([*source, name])}: {self.table.comment[:EMBEDDED_COMMENT]} {', '.join(columns)}"


def _keywords(name: str, spelt: list[str]) -> list[str]:
    """A name is found both as it is written and by the words in it."""
    return list(dict.fromkeys([*keywords(name), *keywords(" ".join(spelt))]))


def _has_meaning(word: str) -> bool:
    return word.isalpha() and word not in STOP_WORDS and (len(word) > 2 or bool(IS_UNSPACED.match(word)))
