"""The verified queries, held in memory and arranged so that a question finds its own at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from agent.gold.entries import Entry
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot
from agent.gold.slots.values import ValueSlot
from agent.gold.wording import Span, Words, number_of, words_of

MARKERS = (NumberSlot.marker, PeriodSlot.marker, ValueSlot.marker)
MAX_VALUE_WORDS = 12
PeriodSpans = Callable[[], Iterable[Span]]  # called only if needed, since most questions fit nothing


class Library:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.verified: list[Entry] = []
        self.by_core: dict[str, list[Entry]] = defaultdict(list)  # suspended ones too
        self.rejected: dict[str, list[Entry]] = defaultdict(list)  # by their SQL
        self._families: dict[str, dict[str, list[Entry]]] = defaultdict(dict)  # by shape, then by family
        self._beginnings: set[str] = set()  # of the shapes, each with a space after every word
        for entry in entries:
            self._add(entry)
        self._earliest = _one_of_each_family(sorted(self.verified, key=_reviewed_at))

    def _add(self, entry: Entry) -> None:
        if entry.status == "rejected":
            self.rejected[entry.sql].append(entry)
            return
        self.by_core[entry.core or " ".join(words_of(entry.question))].append(entry)
        if entry.status == "verified":
            self.verified.append(entry)
        if entry.status == "verified" and entry.shape != entry.core:
            self._families[entry.shape].setdefault(entry.family, []).append(entry)
            self._beginnings.update(accumulate(f"{word} " for word in entry.shape.split(" ")))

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

    def fitting(
        self, words: Words, span: Span, periods: PeriodSpans
    ) -> Iterator[tuple[list[Entry], tuple[Span, ...]]]:
        """Each family whose fixed words these are, with the words that fall in its slots."""
        paths: list[tuple[str, int, tuple[Span, ...]]] = [("", span[0], ())]
        while paths:
            shape, start, slots = paths.pop()
            if start == span[1]:
                yield from ((family, slots) for family in self._families.get(shape[:-1], {}).values())
                continue
            if (longer := f"{shape}{words[start]} ") in self._beginnings:
                paths.append((longer, start + 1, slots))
            for marker in MARKERS:
                if (longer := f"{shape}{marker} ") in self._beginnings:
                    ends = _ends(marker, start, words, periods)
                    paths += [(longer, end, (*slots, (start, end))) for end in ends if end <= span[1]]


def _ends(marker: str, start: int, words: Words, periods: PeriodSpans) -> Iterable[int]:
    """Where a slot of this kind could end."""
    if marker == NumberSlot.marker:
        return [] if number_of(words[start]) is None else [start + 1]
    if marker == PeriodSlot.marker:
        return [end for first, end in periods() if first == start]
    return range(start + 1, start + MAX_VALUE_WORDS + 1)


def _reviewed_at(entry: Entry) -> float:
    return entry.reviewed_at.timestamp() if entry.reviewed_at else 0


def _one_of_each_family(entries: Iterable[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.family, entry)
    return list(first.values())
