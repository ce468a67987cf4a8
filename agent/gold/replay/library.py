"""The verified queries, held in memory and arranged so that a question finds its own at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from agent.gold.entries import Entry
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot
from agent.gold.slots.values import ValueSlot
from agent.gold.wording import Span, Words, number_of, words_of

MAX_VALUE_WORDS = 12
PeriodSpans = Callable[[], Iterable[Span]]  # called only if needed, since most questions fit nothing


@dataclass
class Node:
    following: dict[str, "Node"] = field(default_factory=dict)
    families: dict[str, list[Entry]] = field(default_factory=dict)


class Library:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.verified: list[Entry] = []
        self.by_core: dict[str, list[Entry]] = defaultdict(list)  # suspended ones too
        self.rejected: dict[str, list[Entry]] = defaultdict(list)  # by their SQL
        self._root = Node()
        for entry in entries:
            self._add(entry)

    def _add(self, entry: Entry) -> None:
        if entry.status == "rejected":
            self.rejected[entry.sql].append(entry)
            return
        self.by_core[entry.core or " ".join(words_of(entry.question))].append(entry)
        if entry.status == "verified":
            self.verified.append(entry)
        if entry.status == "verified" and entry.shape != entry.core:
            node = self._root
            for word in entry.shape.split(" "):
                node = node.following.get(word) or node.following.setdefault(word, Node())
            node.families.setdefault(entry.family, []).append(entry)

    def nearest(self, text: str | None, limit: int) -> list[Entry]:
        """One entry from each family: the most like the text first, or else the earliest verified."""
        if not text:
            return self._earliest[:limit]
        from rapidfuzz import fuzz, process, utils

        questions = [entry.question for entry in self.verified]
        ranked = process.extract(
            text, questions, scorer=fuzz.token_set_ratio, processor=utils.default_process, limit=None
        )
        return _one_of_each_family(self.verified[position] for _, _, position in ranked)[:limit]

    @cached_property
    def _earliest(self) -> list[Entry]:
        by_age = sorted(
            self.verified, key=lambda entry: entry.reviewed_at.timestamp() if entry.reviewed_at else 0
        )
        return _one_of_each_family(by_age)

    def fitting(
        self, words: Words, span: Span, periods: PeriodSpans
    ) -> Iterator[tuple[list[Entry], tuple[Span, ...]]]:
        """Each family whose fixed words these are, with the words that fall in its slots."""
        paths: list[tuple[Node, int, tuple[Span, ...]]] = [(self._root, span[0], ())]
        while paths:
            node, start, slots = paths.pop()
            if start == span[1]:
                yield from ((family, slots) for family in node.families.values())
                continue
            if words[start] in node.following:
                paths.append((node.following[words[start]], start + 1, slots))
            for marker, end in _slots_from(node, start, words, periods):
                if end <= span[1]:
                    paths.append((node.following[marker], end, (*slots, (start, end))))


def _slots_from(node: Node, start: int, words: Words, periods: PeriodSpans) -> Iterator[tuple[str, int]]:
    """Each kind of slot that may come next, with each place where it could end."""
    if NumberSlot.marker in node.following and number_of(words[start]) is not None:
        yield NumberSlot.marker, start + 1
    if PeriodSlot.marker in node.following:
        yield from ((PeriodSlot.marker, end) for first, end in periods() if first == start)
    if ValueSlot.marker in node.following:
        yield from ((ValueSlot.marker, start + size) for size in range(1, MAX_VALUE_WORDS + 1))


def _one_of_each_family(entries: Iterable[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.family, entry)
    return list(first.values())
