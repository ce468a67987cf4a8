"""Slots for a number: the 5 of "top 5 customers", or the 100 of "orders over 100"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from agent.gold.slots.literals import Literal, Statement
from agent.gold.slots.values import UNIT_FACTORS
from agent.gold.wording import NUMBER_WORDS, Span, Wording, number_of

ROLES = frozenset({"limit", "=", "<>", "<", "<=", ">", ">="})
# After one of these, a number is a threshold, whatever LIMIT happens to equal it.
THRESHOLDS = frozenset({"than", "least", "most", "over", "under", "above", "below", "exactly", "with"})


@dataclass(frozen=True)
class NumberSlot:
    span: Span
    literals: tuple[Literal, ...]
    marker = "{number}"

    def bind(self, number: Decimal) -> dict[Literal, str] | None:
        (literal,) = self.literals
        if literal.role == "limit" and (number < 1 or number % 1):
            return None
        # "Top 2024 customers" is no count, and "after 99" is not the year 99.
        if _is_year(literal.number) != _is_year(number) and (
            literal.role in ("limit", "=") or _is_year(literal.number)
        ):
            return None
        return {literal: str(int(number) if literal.role == "limit" else number)}


def find_number_slots(question: Wording, statement: Statement) -> Iterator[NumberSlot]:
    numbers = [number_of(word) for word in question.words]
    for position, number in enumerate(numbers):
        # Queries are full of ones and zeros that have nothing to do with the question.
        if number is None or number in (0, 1) or numbers.count(number) > 1:
            continue
        uses = tuple(literal for literal in statement.literals if _holds(literal, number))
        span = (position, position + 1)
        if len(uses) == 1 and _fits(uses[0], question, position) and not _is_named(number, statement):
            yield NumberSlot(span, uses)


def may_follow_from_number(stray: Literal) -> bool:
    """Whether a number that the question does not hold could be worked out from one that it does."""
    if stray.is_string:
        return bool(re.search(r"\d", stray.text)) and stray.role != "layout" and stray.day is None
    if stray.role == "arithmetic":
        return stray.number not in UNIT_FACTORS
    is_offset = stray.node.parent is not None and stray.node.parent.key == "offset"
    return is_offset or (stray.role != "layout" and stray.number not in (0, 1))


def _holds(literal: Literal, number: Decimal) -> bool:
    if literal.role == "layout" or literal.day:
        return False
    if literal.is_string:
        return number in map(Decimal, re.findall(r"\d+(?:\.\d+)?", literal.text))
    return literal.number == number


def _fits(literal: Literal, question: Wording, position: int) -> bool:
    if literal.is_string or literal.place is None or literal.role not in ROLES:
        return False
    is_share = question.words[position + 1 : position + 2] in (("%",), ("percent",), ("per",))
    return literal.role != "limit" or not (is_share or question.before((position, position)) in THRESHOLDS)


def _is_named(number: Decimal, statement: Statement) -> bool:
    spellings = [str(number)] + [word for word, value in NUMBER_WORDS.items() if value == number]
    aliases = [name for name in statement.names if not (len(name) == 2 and len(name[0]) == 1)]  # not T2
    return any(spelling in name for spelling in spellings for name in aliases) or (
        "." in spellings[0] and statement.has_name_with(spellings[:1])
    )


def _is_year(number: Decimal | None) -> bool:
    return number is not None and 1900 < number < 2100
