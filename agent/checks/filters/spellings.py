"""Other ways to write one value: case, accents, a typo, initials, or a country's other names."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz

from agent.checks.reading.wording import loosely
from agent.knowledge.countries import country_names
from agent.knowledge.words import tokens

MAX_SPELLINGS = 5
# How alike two spellings are, out of 100.
SAME, SAME_COUNTRY, LEAST_FOR_A_TYPO, SHORT_FORM = 100, 99, 80, 70
_DIGIT = re.compile(r"\d")


def other_spellings(text: str, stored: Iterable[str]) -> list[str]:
    """The stored values that may be what was meant, likeliest first."""
    wanted = _plain(text)
    country = country_of(wanted)
    scored = [(_likeness(wanted, country, _plain(value)), value) for value in stored if value.strip()]
    likeliest = sorted((pair for pair in scored if pair[0]), key=lambda pair: -pair[0])
    return [value for _, value in likeliest[:MAX_SPELLINGS]]


def _plain(text: str) -> str:
    return loosely(text.replace(".", "").replace("_", " ").replace("-", " "))


def country_of(name: str) -> frozenset[str] | None:
    """All the names of the country, if this is one."""
    return country_names().get("".join(tokens(_plain(name))))


def _likeness(wanted: str, country: frozenset[str] | None, stored: str) -> float:
    if wanted == stored:
        return SAME
    if country and (stored_country := country_of(stored)):
        return SAME_COUNTRY if stored_country == country else 0
    if _DIGIT.findall(wanted) != _DIGIT.findall(stored):
        return 0
    short, long = sorted((wanted, stored), key=len)
    if (ratio := fuzz.ratio(wanted, stored)) >= LEAST_FOR_A_TYPO:
        return ratio
    return SHORT_FORM if short and (_abbreviates(short, long) or f" {short} " in f" {long} ") else 0


def _abbreviates(short: str, long: str) -> bool:
    """As in NY for New York, F for female and TX for Texas."""
    initials = "".join(word[0] for word in long.split() if word not in ("of", "the", "and"))
    letters = iter(long)
    is_code = len(short) <= 3 and short[0] == long[0] and all(letter in letters for letter in short)
    return short == initials or long.startswith(short) or is_code
