"""A question as a list of words, and the few words that replay may overlook."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agent.knowledge.words import digest

Words = tuple[str, ...]
Span = tuple[int, int]  # positions of words; the end is exclusive

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where each character counts as a word
LETTER = rf"[^\W{UNSPACED}]"
# A sign such as % or < is a word. A quotation mark is not, unless it follows a digit and may be a unit.
WORD = re.compile(
    rf"""\d+(?:[.,]\d+)+|{LETTER}+(?:['’]{LETTER}+)*|(?<=\d)["'”’]|[^\s"'“”‘’\ufe0f\U0001f3fb-\U0001f3ff]"""
)
END_PUNCTUATION = frozenset("?!.…。？！")


def phrases(listing: str) -> tuple[Words, ...]:
    return tuple(tuple(phrase.split()) for phrase in listing.split("|"))


OPENINGS = phrases(
    "hey|hi|hello|tally|please|pls|plz|can you|could you|can u|tell me|show me|give me|show|"
    "what is|what's|whats|what are|the|,|!|¿"
)
# The past tense asks something else, unless the question says when.
PAST_TENSE = frozenset({"was", "were"})
DATED_OPENINGS = OPENINGS + tuple(("what", verb) for verb in PAST_TENSE)
CLOSINGS = phrases("please|pls|plz|thanks|thank you|thx|🙏|🙂|😊|: pray :|: slightly_smiling_face :|,|?|!|.")
BACKWARD_CLOSINGS = tuple(phrase[::-1] for phrase in CLOSINGS)
MAX_POLITE_PHRASES = 6

COUNTING = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
NUMBER_WORDS = {word: number for number, word in enumerate(COUNTING.split(), 1)}
NUMBER_WORDS |= {"thirty": 30, "forty": 40, "fifty": 50}
# 1.000 is a thousand to a German and one to an American, so it is no number here.
NUMBER = re.compile(r"(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(\.\d{1,2})?", re.ASCII)


@dataclass(frozen=True)
class Wording:
    text: str
    words: Words  # in lower case, without end punctuation
    places: tuple[tuple[int, int], ...]  # each word's characters in the text

    def quote(self, span: Span) -> str:
        return self.text[self.places[span[0]][0] : self.places[span[1] - 1][1]]

    def span_of(self, start: int, end: int) -> Span | None:
        """The words that cover exactly these characters."""
        inside = [i for i, (first, last) in enumerate(self.places) if first < end and last > start]
        if inside and self.places[inside[0]][0] >= start and self.places[inside[-1]][1] <= end:
            return inside[0], inside[-1] + 1
        return None

    def find(self, phrase: Words) -> list[Span]:
        size = len(phrase)
        starts = range(len(self.words)) if phrase else ()
        return [(start, start + size) for start in starts if self.words[start : start + size] == phrase]

    def widened(self, span: Span) -> list[Words]:
        """The span's words with one more on the left, and with one more on the right."""
        wider = [(span[0] - 1, span[1]), (span[0], span[1] + 1)]
        return [self.words[start:end] for start, end in wider if start >= 0 and end <= len(self.words)]

    def before(self, span: Span) -> str:
        return self.words[span[0] - 1] if span[0] else ""


def read(text: str) -> Wording:
    text = unicodedata.normalize("NFC", text)
    found = list(WORD.finditer(text))
    while found and found[-1][0] in END_PUNCTUATION:
        found.pop()
    words = tuple(match[0].lower().replace("’", "'") for match in found)
    return Wording(text, words, tuple(match.span() for match in found))


def words_of(text: str) -> Words:
    return read(text).words


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def question_key(text: str) -> str:
    """Equal for questions that match word for word, case and end punctuation aside."""
    return digest(" ".join(words_of(text)))


def number_of(word: str) -> Decimal | None:
    if word in NUMBER_WORDS:
        return Decimal(NUMBER_WORDS[word])
    return Decimal(word.replace(",", "")) if NUMBER.fullmatch(word) else None


def polite_trims(words: Words, *, dated: bool) -> list[Span]:
    """Every way to leave politeness off the two ends, the shortest last. "Please" may also end a title."""
    starts = list(_skips(words, DATED_OPENINGS if dated else OPENINGS))
    ends = [len(words) - count for count in _skips(words[::-1], BACKWARD_CLOSINGS)]
    return [(start, end) for start in starts for end in ends if start < end]


def gist(text: str) -> Words:
    """The words without any politeness."""
    words = words_of(text)
    trims = polite_trims(words, dated=True)
    return words[slice(*trims[-1])] if trims else words


def _skips(words: Words, polite: Sequence[Words]) -> Iterator[int]:
    position = 0
    for _ in range(MAX_POLITE_PHRASES + 1):
        yield position
        size = max((len(p) for p in polite if words[position : position + len(p)] == p), default=0)
        if not size:
            return
        position += size


def name_words(name: str) -> Words:
    """`BillingCountry` and `billing_country` both give billing, country."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"\d+|[^\W\d_]+", spaced.lower()))
