"""The verified queries, held in memory and arranged so that a question finds its own at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from agent.gold.entries import Entry
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot
from agent.gold.slots.values import ValueSlot
from agent.gold.wording import Span, Words, number_of, words_of

MAX_VALUE_WORDS = 12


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

    def nearest(self, text: str | None) -> list[Entry]:
        """One entry from each family: the most like the text first, or else the earliest verified."""
        from rapidfuzz import fuzz, utils

        def distance(entry: Entry) -> float:
            if text:
                return -fuzz.token_set_ratio(text, entry.question, processor=utils.default_process)
            return entry.reviewed_at.timestamp() if entry.reviewed_at else 0

        families: dict[str, Entry] = {}
        for entry in sorted(self.verified, key=distance):
            families.setdefault(entry.family, entry)
        return list(families.values())

    def fitting(
        self, words: Words, span: Span, periods: Mapping[Span, object]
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
            for marker, end in _slots_from(start, words, periods):
                if marker in node.following and end <= span[1]:
                    paths.append((node.following[marker], end, (*slots, (start, end))))


def _slots_from(start: int, words: Words, periods: Mapping[Span, object]) -> Iterator[tuple[str, int]]:
    if number_of(words[start]) is not None:
        yield NumberSlot.marker, start + 1
    yield from ((PeriodSlot.marker, end) for first, end in periods if first == start)
    yield from ((ValueSlot.marker, start + size) for size in range(1, MAX_VALUE_WORDS + 1))
