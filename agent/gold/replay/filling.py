"""Putting an asker's values into a template's slots."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agent.answer import Draft
from agent.gold.entries import Entry
from agent.gold.slots.headlines import Change, rewrite_headline
from agent.gold.slots.literals import Literal
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot
from agent.gold.slots.template import Template
from agent.gold.slots.values import ValueSlot
from agent.gold.wording import NUMBER_WORDS
from agent.periods import Period

LEAD_IN = r"(?:(?:in|for|during|over|on) (?:the )?)"


@dataclass(frozen=True)
class Replay:
    gold_id: str
    draft: Draft
    filled: tuple[str, ...]  # what each slot holds, for the asker to see
    language: str = "en"  # of the verified question, and so of the asker


@dataclass(frozen=True)
class Fill:
    bound: dict[Literal, str]  # empty if the slot holds what it always did
    shown: str
    changes: tuple[Change, ...] = ()


def fill_value(slot: ValueSlot, value: str, quote: Callable[[str], str]) -> Fill:
    old = slot.literals[0].text
    if value == old:
        return Fill({}, value)
    return Fill(slot.bind(value, quote), value, (Change(re.escape(old), value),))


def fill_number(slot: NumberSlot, number: Decimal) -> Fill | None:
    old = slot.literals[0].number or Decimal()
    if number == old:
        return Fill({}, str(number))
    spellings = [f"{old:,}", str(old), *(word for word, value in NUMBER_WORDS.items() if value == old)]
    change = Change(rf"(?<!\d[.,])(?:{'|'.join(map(re.escape, spellings))})(?![.,]\d)", str(number))
    bound = slot.bind(number)
    return Fill(bound, str(number), (change,)) if bound else None


def fill_period(slot: PeriodSlot, period: Period, phrase: str, language: str) -> Fill | None:
    """`phrase` is the period as the asker wrote it, with any preposition."""
    bound, label = slot.bind(period), period.label(language)
    if (period.start, period.end, period.text) == (slot.period.start, slot.period.end, slot.period.text):
        return Fill({}, label)
    old = re.escape(slot.period.text)
    if not period.relative and not re.match(LEAD_IN, phrase, re.IGNORECASE):
        phrase = f"in {phrase}" if language == "en" else phrase
    adverb = Change(f"{LEAD_IN}{'?' if slot.period.relative else ''}{old}(?!['’])", phrase)
    return Fill(bound, label, (adverb, Change(old, period.text))) if bound else None


def replay_of(entry: Entry, template: Template, fills: Sequence[Fill]) -> Replay:
    sql = template.statement.write({literal: text for fill in fills for literal, text in fill.bound.items()})
    changes = [change for fill in fills for change in fill.changes]
    headline = rewrite_headline(entry.headline, changes, _still_true(template, fills))
    return Replay(entry.id, Draft(sql, headline, entry.chart), tuple(f.shown for f in fills), entry.language)


def _still_true(template: Template, fills: Sequence[Fill]) -> set[str]:
    """The words of the SQL's names, and those of the question that have not been replaced."""
    names = {word for name in template.statement.names for word in name if word.isalpha()}
    kept = [slot.span for slot, fill in zip(template.slots, fills, strict=True) if not fill.changes]
    return names.union(template.shape, *(template.question.words[slice(*span)] for span in kept))


def is_coherent(template: Template, fills: Sequence[Fill]) -> bool:
    """Not "Canada against Canada", nor "between 50 and 10"."""
    if len({fill.shown for fill in fills}) < len(fills) and any(fill.bound for fill in fills):
        return False
    numbers = [
        (slot.literals[0], Decimal(fill.shown))
        for slot, fill in zip(template.slots, fills, strict=True)
        if isinstance(slot, NumberSlot) and slot.literals[0].subject
    ]
    return not any(
        one.subject_sql == other.subject_sql and (one.number or 0) < (other.number or 0) and new > new_other
        for one, new in numbers
        for other, new_other in numbers
    )
