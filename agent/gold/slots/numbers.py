"""Slots for a number: the 5 of "top 5 customers", or the 100 of "orders over 100"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from agent.gold.slots.headlines import Change, Fill
from agent.gold.slots.literals import Literal, Statement, is_year
from agent.gold.slots.values import UNIT_FACTORS
from agent.gold.wording import NUMBER_WORDS, Span, Wording, number_of, words_of

ROLES = frozenset({"limit", "=", "<>", "<", "<=", ">", ">="})
# After one of these, a number is a threshold, whatever LIMIT happens to equal it.
THRESHOLDS = frozenset({"than", "least", "most", "over", "under", "above", "below", "exactly", "with"})
# Wording that asks for more or less than a number, in the languages that Tally answers in.
UNEQUAL = re.compile(
    r"\b(than|least|most|over|under|above|below|more|less|fewer|min\w*|max\w*|plus|up|between|beyond|exceed\w*"
    r"|(great|high|low|long|short|old|young|small|bigg|larg|bett|earli|lat)er|worse|before|after|since|until"
    r"|[üu]ber|unter|mehr|weniger|höchstens|zwischen|ab|bis|m[aá]s|menos|mais|entre|hasta|at[eé]|acima|abaixo"
    r"|moins|sup[eé]rieur\w*|inf[eé]rieur\w*)\b|[<>≤≥+]|[以超過过未満低高少多至最]"
)
# These ask for a range too, and may also stand beside an exact number.
RANGES = frozenset(words_of("top bottom first last best worst within from to through - – de von"))
UNEQUAL_BEFORE = re.compile(
    r"(\b(than|least|most|over|under|above|below|up to|since|until|top|m(in|ax)\w*( of)?)|[<>≤≥]( =)?)$"
)
UNEQUAL_AFTER = re.compile(
    r"^(\+|plus\b)|\b(or|and) (more|less|fewer|up|above|below|over|under|worse|\w+er)\b"
)
CLOCK_TIME = re.compile(r"[ap]m\b|[ap] \.|o'clock|:")  # 3 pm is hour 15


@dataclass(frozen=True)
class NumberSlot:
    span: Span
    literals: tuple[Literal, ...]
    marker = "{number}"

    def fill(self, number: Decimal) -> Fill | None:
        (literal,) = self.literals
        if number == (old := literal.number or Decimal()):
            return Fill({}, str(number))
        if literal.role == "limit" and (number < 1 or number % 1):
            return None
        # "Top 2024 customers" is no count, and "after 99" is not the year 99.
        if (literal.role in ("limit", "=") or is_year(old)) and is_year(old) != is_year(number):
            return None
        spellings = "|".join(map(re.escape, [f"{old:,}", *_spellings(old)]))
        change = Change(rf"(?<!\d[.,])(?:{spellings})(?![.,]\d)", str(number))
        sql = str(int(number) if literal.role == "limit" else number)
        return Fill({literal: sql}, str(number), (change,))

    def may_explain(self, stray: Literal) -> bool:
        """Whether a number that the question does not hold could be worked out from this one."""
        if stray.is_string:
            return bool(re.search(r"\d", stray.text)) and stray.role != "layout" and stray.day is None
        if stray.role == "arithmetic":
            return stray.number not in UNIT_FACTORS
        is_offset = stray.node.parent is not None and stray.node.parent.key == "offset"
        return is_offset or (stray.role != "layout" and stray.number not in (0, 1))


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


def _holds(literal: Literal, number: Decimal) -> bool:
    if literal.role == "layout" or literal.day:
        return False
    if literal.is_string:
        return number in map(Decimal, re.findall(r"\d+(?:\.\d+)?", literal.text))
    return literal.number == number


def _fits(literal: Literal, question: Wording, position: int) -> bool:
    if literal.is_string or literal.place is None or literal.role not in ROLES:
        return False
    following = question.words[position + 1 : position + 3]
    if literal.role == "limit":
        is_share = following[:1] in (("%",), ("percent",), ("per",))
        return not is_share and question.before((position, position)) not in THRESHOLDS
    return not CLOCK_TIME.match(" ".join(following)) and _sign_is_asked_for(literal, question, position)


def _sign_is_asked_for(literal: Literal, question: Wording, position: int) -> bool:
    """Where 5 is the most, "5 stars" may be written `>= 5` and "at least 5" `= 5`. Neither holds for 3."""
    if literal.role in ("=", "<>"):
        before = " ".join(question.words[max(position - 2, 0) : position])
        after = " ".join(question.words[position + 1 : position + 4])
        return not (UNEQUAL_BEFORE.search(before) or UNEQUAL_AFTER.search(after))
    return bool(UNEQUAL.search(" ".join(question.words))) or not RANGES.isdisjoint(question.words)


def _is_named(number: Decimal, statement: Statement) -> bool:
    aliases = [name for name in statement.names if not (len(name) == 2 and len(name[0]) == 1)]  # not T2
    in_alias = any(spelling in name for spelling in _spellings(number) for name in aliases)
    return in_alias or ("." in str(number) and statement.has_name_with([str(number)]))


def _spellings(number: Decimal) -> list[str]:
    return [str(number), *(word for word, value in NUMBER_WORDS.items() if value == number)]
