"""A verified query with its slots: the literals that come from its question, and may be changed with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations

from agent.gold.slots.fixed_dates import has_stale_dates, years_in
from agent.gold.slots.headlines import Fill, rewrite_headline
from agent.gold.slots.literals import Literal, Statement
from agent.gold.slots.numbers import NumberSlot, find_number_slots
from agent.gold.slots.periods import PeriodSlot, find_period_slots, period_spans
from agent.gold.slots.values import ValueSlot, find_value_slots, may_depend_on
from agent.gold.wording import Span, Wording, Words, number_of, overlap, polite_trims, words_of
from agent.knowledge.words import digest
from agent.periods import Period

type Slot = ValueSlot | NumberSlot | PeriodSlot
MAX_SLOTS = 5


@dataclass(frozen=True)
class Template:
    question: Wording
    statement: Statement
    slots: tuple[Slot, ...]  # in the question's order
    kept: Span  # the question without its politeness
    stale: bool  # it has fixed dates for a relative period, so it is never replayed

    @property
    def core(self) -> Words:
        return self.question.words[slice(*self.kept)]

    @property
    def shape(self) -> Words:
        """The core, with a marker in place of each slot."""
        words = list(self.question.words[: self.kept[1]])
        for slot in reversed(self.slots):
            words[slice(*slot.span)] = [slot.marker]
        return tuple(words[self.kept[0] :])

    @property
    def family(self) -> str:
        """Equal for verified queries that differ only in what fills their slots."""
        blanks = {literal: f"\0{i}" for i, slot in enumerate(self.slots) for literal in slot.literals}
        return digest(" ".join(self.shape) + self.statement.write(blanks))

    def sql_with(self, fills: Sequence[Fill]) -> str:
        return self.statement.write({literal: sql for fill in fills for literal, sql in fill.bound.items()})

    def headline_with(self, fills: Sequence[Fill], headline: str) -> str:
        """The words of the SQL's names stay true, and so do those of the question that are not replaced."""
        names = {word for name in self.statement.names for word in name if word.isalpha()}
        kept = [slot.span for slot, fill in zip(self.slots, fills, strict=True) if not fill.changes]
        still_true = names.union(self.shape, *(self.question.words[slice(*span)] for span in kept))
        return rewrite_headline(headline, [change for fill in fills for change in fill.changes], still_true)

    def is_coherent_with(self, fills: Sequence[Fill]) -> bool:
        """Not "Canada against Canada", nor "between 50 and 10"."""
        if len({fill.shown for fill in fills}) < len(fills) and any(fill.bound for fill in fills):
            return False
        numbers = [
            (slot.literals[0].subject_sql, slot.literals[0].number or 0, Decimal(fill.shown))
            for slot, fill in zip(self.slots, fills, strict=True)
            if isinstance(slot, NumberSlot) and slot.literals[0].subject
        ]
        return not any(
            subject == other_subject and new > other_new
            for (subject, _, new), (other_subject, _, other_new) in combinations(sorted(numbers), 2)
        )


def make_template(question: Wording, statement: Statement, periods: Sequence[Period]) -> Template:
    """`periods` are the question's, as they stood on the day that the SQL was written."""
    found = _apart(_candidates(question, statement, periods))
    slots = tuple(sorted(_independent(found, question, statement), key=lambda slot: slot.span)[:MAX_SLOTS])
    bound = {literal for slot in slots for literal in slot.literals}
    fixed = [literal for literal in statement.literals if literal not in bound]
    slotted = [slot.period for slot in slots if isinstance(slot, PeriodSlot)]
    stale = has_stale_dates(question, fixed, [period for period in periods if period not in slotted])
    return Template(question, statement, slots, _kept(question, statement, bool(periods), slots), stale)


def _candidates(question: Wording, statement: Statement, periods: Sequence[Period]) -> list[Slot]:
    dated = [] if statement.reads_the_clock else list(find_period_slots(question, statement, periods))
    taken = {literal for slot in dated for literal in slot.literals}
    moving = [span for period in periods if period.relative for span in period_spans(question, period)]
    others: list[Slot] = [*find_value_slots(question, statement), *find_number_slots(question, statement)]
    free = [slot for slot in others if taken.isdisjoint(slot.literals)]
    return [*dated, *(slot for slot in free if not any(overlap(slot.span, span) for span in moving))]


def _apart(slots: list[Slot]) -> list[Slot]:
    """Words or literals that two slots claim belong to neither."""
    clashes = [
        pair
        for pair in combinations(slots, 2)
        if overlap(pair[0].span, pair[1].span) or set(pair[0].literals) & set(pair[1].literals)
    ]
    return [slot for slot in slots if not any(slot in pair for pair in clashes)]


def _independent(slots: list[Slot], question: Wording, statement: Statement) -> list[Slot]:
    """The slots that no other literal could have been worked out from."""
    bound = {literal for slot in slots for literal in slot.literals}
    fixed = [literal for literal in statement.literals if literal not in bound]
    strays = [literal for literal in fixed if not _is_mentioned(literal, question, slots)]

    def stands_alone(slot: Slot) -> bool:
        if isinstance(slot, PeriodSlot):
            return not any(map(slot.may_explain, strays)) and not any(map(years_in, fixed))
        if isinstance(slot, NumberSlot):
            return not any(map(slot.may_explain, strays))
        return not any(may_depend_on(slot, stray, statement) for stray in strays if not years_in(stray))

    return [slot for slot in slots if stands_alone(slot)]


def _is_mentioned(literal: Literal, question: Wording, slots: Sequence[Slot]) -> bool:
    """Whether the question's fixed words account for it."""
    spans = question.find(words_of(literal.text.strip("%")))
    if literal.number is not None:
        spans += [(i, i + 1) for i, word in enumerate(question.words) if number_of(word) == literal.number]
    return any(not any(overlap(span, slot.span) for slot in slots) for span in spans)


def _kept(question: Wording, statement: Statement, dated: bool, slots: Sequence[Slot]) -> Span:
    strings = {literal.text.strip("%") for literal in statement.literals if literal.is_string}
    needed = [span for text in strings for span in question.find(words_of(text))]
    needed += [slot.span for slot in slots]
    trims = polite_trims(question.words, dated=dated)
    fitting = [trim for trim in trims if all(trim[0] <= start and end <= trim[1] for start, end in needed)]
    return fitting[-1] if fitting else (0, len(question.words))
