"""Slots for a column's value: the "Canada" of "revenue for Canada"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from agent.gold.slots.headlines import Change, Fill
from agent.gold.slots.literals import Literal, Statement
from agent.gold.wording import Span, Wording, name_words, words_of
from agent.warehouse.catalog import Column, Table

# A filter on one of these is a business rule ("completed orders only"), which holds for any value.
FLAGS = frozenset({"status", "is", "has", "active", "deleted", "cancelled", "canceled", "test"})
KEYS = frozenset({"id", "key", "code", "no", "num", "number", "type"})  # where 1 is a thing, and not "yes"
TIME_OFFSET = re.compile(r"[-+]\d\d?(:\d\d| hours?)|\d+ hours?|[A-Z]\w+/[A-Z]\w+")
UNIT_FACTORS = frozenset({0, 1, 7, 12, 24, 60, 100, 365, 1000, 3600, 86400, 1_000_000})


@dataclass(frozen=True)
class ValueSlot:
    span: Span
    literals: tuple[Literal, ...]
    table: Table
    column: Column
    marker = "{value}"

    def fill(self, value: str, quote: Callable[[str], str]) -> Fill:
        if value == (old := self.literals[0].text):
            return Fill({}, value)
        bound = {literal: quote(_cased(value, literal)) for literal in self.literals}
        return Fill(bound, value, (Change(re.escape(old), value),))


def find_value_slots(question: Wording, statement: Statement) -> Iterator[ValueSlot]:
    strings = [literal for literal in statement.literals if literal.is_string]
    for text in dict.fromkeys(literal.text for literal in strings if literal.role in ("=", "<>")):
        spans = question.find(words_of(text))
        uses = tuple(literal for literal in strings if _holds(literal.text, text))
        columns = {_compared_column(literal, statement) if literal.text == text else None for literal in uses}
        if len(spans) != 1 or len(columns) != 1 or statement.has_name_with(words_of(text)):
            continue
        if (found := columns.pop()) and (found[1].kind == "text" or found[1].choices):
            if _is_state(found[1].name) and _has_bare_conditions(statement):
                continue
            yield ValueSlot(spans[0], uses, *found)


def may_depend_on(slot: ValueSlot, stray: Literal, statement: Statement) -> bool:
    """Whether a literal that the question does not hold could follow from the value, as France from Paris."""
    if _is_state(slot.column.name) and stray.node.find_ancestor(exp.Where, exp.Having, exp.Join):
        return True  # "active" may mean a status and a recent order, which "lapsed" does not
    if stray.role == "arithmetic":
        return stray.number not in UNIT_FACTORS  # a tax or exchange rate
    if stray.subject is None:
        return stray.role == "zone" or _shifts_time(stray) or _is_label(stray)
    if statement.column_of(_uncased(stray.subject)) == (slot.table, slot.column):
        return True
    return stray.role in ("=", "like") and not is_flag(stray)


def _shifts_time(stray: Literal) -> bool:
    parent = stray.node.parent
    in_hours = isinstance(parent, exp.Interval) and parent.text("unit").upper().startswith("HOUR")
    return in_hours or bool(TIME_OFFSET.fullmatch(stray.text))


def _is_state(column: str) -> bool:
    return not FLAGS.isdisjoint(name_words(column))


def _has_bare_conditions(statement: Statement) -> bool:
    """Filters with no literal, such as `shipped_at IS NOT NULL`."""
    return any(
        where.find(exp.Is, exp.Boolean, exp.CurrentDate) for where in statement.tree.find_all(exp.Where)
    )


def _holds(outer: str, inner: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(inner)}(?![^\W_])", outer, re.IGNORECASE))


def _compared_column(literal: Literal, statement: Statement) -> tuple[Table, Column] | None:
    if literal.place is None or literal.role not in ("=", "<>"):
        return None
    return statement.column_of(_uncased(literal.subject))


def _uncased(subject: exp.Expr | None) -> exp.Expr | None:
    return subject.this if isinstance(subject, exp.Lower | exp.Upper) else subject


def _cased(value: str, literal: Literal) -> str:
    if isinstance(literal.node.parent, exp.Lower | exp.Upper):
        return value
    if isinstance(literal.subject, exp.Lower):
        return value.lower()
    return value.upper() if isinstance(literal.subject, exp.Upper) else value


def _is_label(stray: Literal) -> bool:
    """A constant in the result, as in `SELECT 'CAD' AS currency`."""
    parent = stray.node.parent
    in_result = isinstance(parent, exp.Alias | exp.Select | exp.DPipe | exp.Concat)
    return in_result and any(character.isalpha() for character in stray.text) and stray.is_string


def is_flag(stray: Literal) -> bool:
    words = name_words(stray.subject.name if isinstance(stray.subject, exp.Column) else "")
    return bool(FLAGS.intersection(words)) or (stray.number in (0, 1) and KEYS.isdisjoint(words))
