"""The words of questions and of names."""

import re
from functools import lru_cache
from itertools import dropwhile, takewhile

from agent.checks.reading.sources import Origin
from agent.knowledge.words import fold
from agent.present.text import one_line, shorten

MAX_QUOTED_CHARACTERS = 60
AMOUNTS = {"amount", "total", "subtotal", "revenue", "sale", "quantity", "qty", "profit", "spend"}
# A price is meant to count once for each sale, unlike an order's total.
_PER_UNIT = {"price", "cost", "rate", "fee", "weight", "credit", "duration", "millisecond", "calory", "point"}
_FOR_THE_WHOLE = {"total", "shipping", "delivery"}
_COUNT_WORDS = {"count", "cnt", "number", "num", "n", "total"}
_PREPOSITIONS = {"of", "per", "by", "from", "to", "in", "for", "with"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_PLURALS = ((r"ies$", "y"), (r"(ss|x|ch|sh)es$", r"\1"), (r"(?<![su])s$", ""))
_COUNTING = re.compile(r"\b(?:how many|number of|count of)(?: of)?(?: our| the)? ((?:\w+ ?){1,3})")
_AFTER_NOUN = re.compile(
    r"(?<=s) |\b(?:per|by|in|of|for|from|with|each|that|who|do|does|did|have|has|are|is|was|were)\b"
)


def words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    """The words of a text or name, with English plurals made singular."""
    return tuple(_singular(word) for word in words(text))


def _singular(word: str) -> str:
    for ending, replacement in _PLURALS:
        stem, changed = re.subn(ending, replacement, word)
        if changed:
            return stem
    return word


def plain_name(name: str) -> str:
    """`InvoiceLine` as people would write it."""
    return " ".join(words(name)) or name


def label(origin: Origin) -> str:
    """A column as people would write it. A bare `name` or `date` takes its table's name too."""
    name = plain_name(origin.column.name)
    return f"{' '.join(stems(origin.table.name))} {name}" if name in ("name", "title", "date") else name


def loosely(text: str) -> str:
    """Without case, accents, or extra spaces."""
    return " ".join(fold(text).split())


def quotable(value: str) -> str:
    """A value, short enough for a note."""
    return shorten(one_line(value), MAX_QUOTED_CHARACTERS)


def last_word(name: str) -> str:
    """What a name is about: "line" for `InvoiceLines`."""
    return "".join(stems(name)[-1:])


def is_per_unit(column_name: str) -> bool:
    return not _PER_UNIT.isdisjoint(stems(column_name)) and _FOR_THE_WHOLE.isdisjoint(stems(column_name))


def counted_things(question: str) -> set[str]:
    """What an English question asks to count: "order" in "how many customer orders were late"."""
    phrases = (_AFTER_NOUN.split(phrase)[0] for phrase in _COUNTING.findall(question.lower()))
    return {last_word(phrase) for phrase in phrases} - {""}


@lru_cache(maxsize=4096)
def labelled_thing(alias: str) -> str:
    """What a count's name says that it counts: "order" for `late_order_count` and `orders_per_day`."""
    named = dropwhile(lambda word: word in _COUNT_WORDS or word == "of", words(alias))
    phrase = list(takewhile(lambda word: word not in _PREPOSITIONS, named))
    noun = next((word for word in reversed(phrase) if word not in _COUNT_WORDS), "")
    is_counted = _singular(noun) != noun or not _COUNT_WORDS.isdisjoint(words(alias))
    return _singular(noun) if is_counted else ""
