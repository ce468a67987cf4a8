"""Which tables a question needs. Slow to import, so it is imported when first needed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from agent.knowledge.keywords import top
from agent.knowledge.tables.families import find_families
from agent.knowledge.tables.index import TableIndex
from agent.knowledge.tables.joins import Joins, is_key_name
from agent.knowledge.values.lookup import ValueMatch
from agent.knowledge.words import fold, words
from agent.warehouse.catalog import Table

CANDIDATES = 60
SEEDS = 20
MAX_TABLES_SHARING_A_KEY = 25
PICKS_THAT_PULL = 9
COPIED_COLUMNS = 0.7

# What counts for a table, where 1 is the best match. scripts/bench_retrieval.py shows the effect of a change.
MEANING = 1.4  # against 1 for keywords
HAS_THE_VALUE = 0.8
BEST_IN_GROUP = 1.1
WORDS_IN_GROUP = 0.45
FAMILY = 0.6  # its share of the last two; the schema has the rest
NEIGHBOUR = 0.2
NEW_WORDS = 0.5
JOINS_A_PICK = 0.2
LOOKED_UP_BY_A_PICK = 0.2
COPY = -0.6
EMPTY = 0.5  # what is left of the matches of a table that has no rows
EMPTY_KEPT = 3  # a question may be about an empty table, but more of them only crowd out the rest
SHARED_KEY = 0.7  # a link between tables that merely have a key column of the same name
FADING = 0.85  # each pick pulls less than the one before


@dataclass(frozen=True)
class Clues:
    by_word: np.ndarray  # a row for each word of the question, and a column for each table
    cosines: np.ndarray | None
    values: Sequence[ValueMatch]
    hints: Mapping[str, float]  # for reasons from elsewhere; 1 is worth as much as the best keywords


class Ranker:
    """Picks tables one at a time: those that fit the question, join the ones before and add new words."""

    def __init__(self, index: TableIndex, joins: Joins, empty: Collection[str]) -> None:
        tables = self._tables = index.tables
        self._positions = index.positions
        self._schemas = _Groups([table.schema for table in tables])
        self._families = _Groups(find_families(tables, joins))
        self._targets = [
            {index.positions[key.target] for key in joins[table.key] if key.target != table.key}
            for table in tables
        ]
        self._links = _links(tables, self._targets)
        self._copies = np.array(list(_copies(tables)), dtype=int).reshape(-1, 2).T
        self._weights = np.array([EMPTY if table.key in empty else 1 for table in tables], np.float32)

    def rank(self, clues: Clues, limit: int) -> list[Table]:
        if not self._tables:
            return []
        by_word = clues.by_word * self._weights
        by_word = np.vstack([by_word / (by_word.sum(axis=0).max() or 1), *self._value_rows(clues.values)])
        scores = self._scores(self._own_scores(by_word, clues), by_word)
        candidates = top(scores, CANDIDATES + limit)
        picked = self._pick(candidates[:CANDIDATES], scores, by_word, limit) + candidates[CANDIDATES:]
        return [self._tables[position] for position in picked[:limit]]

    def _value_rows(self, matches: Sequence[ValueMatch]) -> Iterator[np.ndarray]:
        """A stored value counts as one more word, and the more tables have it, the less."""
        homes: dict[str, dict[int, float]] = defaultdict(dict)
        for match in sorted(matches, key=lambda match: match.exact):
            homes[fold(match.value).strip()][self._positions[match.table]] = 1 if match.exact else 0.5
        for strengths in homes.values():
            row = np.zeros(len(self._tables), np.float32)
            row[list(strengths)] = list(strengths.values())
            yield HAS_THE_VALUE * row / len(strengths) ** 0.5

    def _own_scores(self, by_word: np.ndarray, clues: Clues) -> np.ndarray:
        own = by_word.sum(axis=0)
        if clues.cosines is not None:
            own += MEANING * _scaled(np.maximum(clues.cosines - clues.cosines.mean(), 0) * self._weights)
        for key in clues.hints.keys() & self._positions.keys():
            own[self._positions[key]] += clues.hints[key]
        return _scaled(own)

    def _scores(self, own: np.ndarray, by_word: np.ndarray) -> np.ndarray:
        group = FAMILY * self._families.scores(own, by_word)
        group += (1 - FAMILY) * self._schemas.scores(own, by_word)
        scores = own + group + NEIGHBOUR * self._best_neighbours(own)
        scores += COPY * self._unasked_copies(by_word)
        empty = np.flatnonzero(self._weights < 1)
        scores[empty[np.argsort(-scores[empty])[EMPTY_KEPT:]]] *= EMPTY**2
        return scores

    def _unasked_copies(self, by_word: np.ndarray) -> np.ndarray:
        """Tables such as orders_backup, unless the question has a word for them that the original lacks."""
        copies, originals = self._copies
        unasked = np.zeros(by_word.shape[1])
        unasked[copies] = ~((by_word[:, copies] > 0) & (by_word[:, originals] == 0)).any(axis=0)
        return unasked

    def _best_neighbours(self, own: np.ndarray) -> np.ndarray:
        seeds = top(own, SEEDS)
        others = [other for seed in seeds for other in self._links[seed]]
        strengths = [strength for seed in seeds for strength in self._links[seed].values()]
        pulls = np.repeat(own[seeds], [len(self._links[seed]) for seed in seeds]) * strengths
        best = np.zeros(len(own))
        np.maximum.at(best, np.array(others, dtype=int), pulls)
        return best

    def _pick(self, candidates: list[int], scores: np.ndarray, by_word: np.ndarray, limit: int) -> list[int]:
        scores, unexplained = scores[candidates], by_word[:, candidates]
        families = self._families.numbers[candidates]
        pulls = np.zeros((2, len(candidates)))
        picked: list[int] = []
        for turn in range(min(limit, len(candidates))):
            best = int((scores + pulls.sum(axis=0) + NEW_WORDS * unexplained.sum(axis=0)).argmax())
            picked.append(candidates[best])
            scores[best] = -np.inf
            # A table of another family is a rival reading of the same words, so it keeps them.
            beside = families == families[best]
            unexplained = np.maximum(unexplained - unexplained[:, best, None] * beside, 0)
            if turn < PICKS_THAT_PULL:
                pulls = np.maximum(pulls, self._pulls(candidates[best], candidates) * FADING**turn)
        return picked

    def _pulls(self, pick: int, candidates: list[int]) -> np.ndarray:
        """How a pick draws in each candidate: by joining it, and by looking it up."""
        joined = [JOINS_A_PICK * self._links[pick].get(other, 0.0) for other in candidates]
        looked_up = [LOOKED_UP_BY_A_PICK * (other in self._targets[pick]) for other in candidates]
        return np.array([joined, looked_up])


class _Groups:
    """A question is mostly about one group of tables: that with the best table and the most of its words."""

    def __init__(self, names: Sequence[str]) -> None:
        self.numbers = np.unique(names, return_inverse=True)[1]
        self._order = np.argsort(self.numbers)
        self._starts = np.unique(self.numbers[self._order], return_index=True)[1]

    def scores(self, own: np.ndarray, by_word: np.ndarray) -> np.ndarray:
        best = np.maximum.reduceat(np.vstack([own, by_word])[:, self._order], self._starts, axis=1)
        return (BEST_IN_GROUP * best[0] + WORDS_IN_GROUP * _scaled(best[1:].sum(axis=0)))[self.numbers]


def _links(tables: Sequence[Table], targets: list[set[int]]) -> list[dict[int, float]]:
    links: list[dict[int, float]] = [{} for _ in tables]
    for group in _sharing_a_key(tables):
        for a, b in combinations(group, 2):
            links[a][b] = links[b][a] = max(links[a].get(b, 0), SHARED_KEY * (2 / len(group)) ** 0.25)
    for a, others in enumerate(targets):
        for b in others:
            links[a][b] = links[b][a] = 1.0
    return links


def _copies(tables: Sequence[Table]) -> Iterator[tuple[int, int]]:
    """Pairs of a table and the one whose name it extends and whose columns it repeats."""
    named = {(table.schema, *words(table.name)): position for position, table in enumerate(tables)}
    for (schema, *name), copy in named.items():
        shorter = (named.get((schema, *part)) for part in (name[1:], name[:-1], name[:-2]))
        for original in (position for position in shorter if position is not None):
            mine, theirs = ({column.name for column in tables[at].columns} for at in (copy, original))
            if len(mine & theirs) > COPIED_COLUMNS * len(mine | theirs):
                yield copy, original
                break


def _sharing_a_key(tables: Sequence[Table]) -> list[list[int]]:
    groups = defaultdict(list)
    for position, table in enumerate(tables):
        for column in table.columns:
            if is_key_name(column.name):
                groups[table.schema, column.name.lower()].append(position)
    return [group for group in groups.values() if len(group) <= MAX_TABLES_SHARING_A_KEY]


def _scaled(scores: np.ndarray) -> np.ndarray:
    return scores / (scores.max() or 1)
