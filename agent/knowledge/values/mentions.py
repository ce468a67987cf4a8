"""The runs of words in a question that may be a stored value."""

import re
from collections.abc import Collection, Container, Iterable, Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from agent.knowledge.words import ASKING_WORDS, STOP_WORDS, TOKEN, fold, keywords, stem, tokens

MAX_WORDS = 12
MAX_MISSPELT_WORDS = 4
MIN_MISSPELT_LETTERS = 6
MAX_QUESTION_WORDS = 200
_QUOTED = re.compile(r"""(?<!\w)["'“‘「]([^"'“”‘’「」]{1,100})["'”’」](?!\w)""")
# Each is some song's or product's name, and seldom meant as one.
_EVERYDAY_WORDS = frozenset(
    keywords(
        """account active balance big business buy change churn client company cost customer deal discount
        drop earn employee end fall good grow growth happen help high home income increase item job
        level life live long look lose loss love low make margin market money need new old open order
        paid pay people performance person place plan price product profit purchase rank rate refund
        report result revenue rise run sale sell share ship short size small sold spend spent staff
        start stock take target team thing trend use user want way work world"""
    )
)


class Span(NamedTuple):
    start: int
    words: tuple[str, ...]
    key: str  # the words with no gaps
    typed: str  # its first word as it was typed
    quoted: bool
    common: bool  # all its words ask, or name tables and columns

    @property
    def positions(self) -> range:
        return range(self.start, self.start + len(self.words))

    @property
    def is_capitalised(self) -> bool:
        return self.start > 0 and self.typed[0].isupper()

    @property
    def is_code(self) -> bool:
        return len(self.words) == 1 and self.typed.isupper() and self.typed != "I"

    @property
    def is_marked(self) -> bool:
        """Written as a name is, though its words be common: "Total", IT, The Who."""
        return self.quoted or self.is_code or (self.is_capitalised and len(self.words) > 1)

    @property
    def is_ordinary(self) -> bool:
        is_name = self.is_capitalised if len(self.words) > 1 else self.is_code and self.key in STOP_WORDS
        return self.common and not is_name

    @property
    def is_everyday(self) -> bool:
        return stem(self.key) in _EVERYDAY_WORDS

    @property
    def is_filler(self) -> bool:
        too_short = len(self.key) < 2 or (self.key.isdigit() and len(self.key) < 5)
        return too_short or STOP_WORDS.issuperset(self.words)

    @property
    def may_be_misspelt(self) -> bool:
        fits = len(self.key) >= MIN_MISSPELT_LETTERS and len(self.words) <= MAX_MISSPELT_WORDS
        has_firm_ends = self.words[0] not in STOP_WORDS and self.words[-1] not in STOP_WORDS
        return fits and has_firm_ends and self.key.isalpha() and not self.is_ordinary

    @property
    def is_plain_english(self) -> bool:
        """Then it is meant as it is written: "weight" is no slip for Wright."""
        may_be_a_name = self.quoted or (self.is_capitalised and not self.is_everyday)
        return not may_be_a_name and all(word in _english() for word in self.words)


class Mentions:
    """Each method lists the longest runs first."""

    def __init__(self, question: str, schema_words: Collection[str]) -> None:
        self._typed = TOKEN.findall(question)[:MAX_QUESTION_WORDS]
        self._words = tuple(map(fold, self._typed))
        self._common = [w in STOP_WORDS or w in ASKING_WORDS or stem(w) in schema_words for w in self._words]
        self._quoted = {tuple(tokens(text)) for text in _QUOTED.findall(question)}

    def among(self, roots: Container[str]) -> list[Span]:
        return self._spans((start, end) for start, end, key in self._runs(MAX_WORDS) if root(key) in roots)

    def maybe_misspelt(self) -> list[Span]:
        """A quick first test, which most runs fail."""
        runs = ((start, end) for start, end, _ in self._runs(MAX_MISSPELT_WORDS))
        firm = ((a, b) for a, b in runs if STOP_WORDS.isdisjoint((self._words[a], self._words[b - 1])))
        odd = ((a, b) for a, b in firm if self._typed[a][0].isupper() or not all(self._common[a:b]))
        return self._spans(odd)

    def _runs(self, longest: int) -> Iterator[tuple[int, int, str]]:
        for start in range(len(self._words)):
            for end, key in enumerate(accumulate(self._words[start : start + longest]), start + 1):
                yield start, end, key

    def _spans(self, runs: Iterable[tuple[int, int]]) -> list[Span]:
        return [self._span(start, end) for start, end in sorted(runs, key=lambda run: run[0] - run[1])]

    def _span(self, start: int, end: int) -> Span:
        words, common = self._words[start:end], all(self._common[start:end])
        return Span(start, words, "".join(words), self._typed[start], words in self._quoted, common)


def root(key: str) -> str:
    """The same for a word and its plural."""
    return key.rstrip("es")


@cache
def _english() -> Container[str]:
    """Loaded only once some word is a letter or two from a stored value."""
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency.dictionary
