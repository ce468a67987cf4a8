"""Answering from a verified query, only when every word of the question is accounted for."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import islice

from agent.answer import Draft
from agent.gold.entries import Entry
from agent.gold.replay.library import Library
from agent.gold.replay.stored_values import StoredValues
from agent.gold.replay.templates import Templates
from agent.gold.slots.headlines import Fill
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot, period_spans
from agent.gold.slots.template import Slot, Template
from agent.gold.slots.values import ValueSlot
from agent.gold.wording import PAST_TENSE, Span, Wording, gist, number_of, polite_trims, words_of
from agent.periods import Calendar, Period
from agent.warehouse.access import Access

LeaveOut = Callable[[str], bool]
MAX_READINGS = 20  # a question that fits more ways than this is ambiguous enough


@dataclass(frozen=True)
class Replay:
    gold_id: str
    draft: Draft
    filled: tuple[str, ...]  # what each slot holds, for the asker to see
    language: str  # of the verified question, and so of the asker


@dataclass
class Search:
    """One question's search of the library."""

    library: Library
    templates: Templates
    values: StoredValues
    calendar: Calendar
    question: Wording
    access: Access
    today: date
    language: str
    leave_out: LeaveOut

    async def run(self) -> Replay | None:
        readings = [reading async for reading in self._readings()]
        # A verified question of the very same words outranks those that fit through slots or politeness.
        exact = [replay for is_exact, replay in readings if is_exact]
        replays = exact or [replay for _, replay in readings]
        if not replays or len({replay and replay.draft.sql for replay in replays}) > 1 or not replays[0]:
            return None
        return None if not exact and self._was_rejected(replays[0]) else replays[0]

    @cached_property
    def _periods(self) -> dict[Span, Period]:
        found = self.calendar.find_periods(self.question.text, self.today)
        return {span: period for period in found for span in period_spans(self.question, period)}

    async def _readings(self) -> AsyncIterator[tuple[bool, Replay | None]]:
        """Each way to read the question. None is one that cannot be replayed, and blocks the rest."""
        words = self.question.words
        for trim in polite_trims(words, dated=not PAST_TENSE.isdisjoint(words) and bool(self._periods)):
            same = self.library.by_core.get(" ".join(words[slice(*trim)]), [])
            same = [entry for entry in same if not self.leave_out(entry.question)]
            for entry in same:
                yield words_of(entry.question) == words, await self._repeat(entry, trim)
            if not same:
                async for replay in self._through_slots(trim):
                    yield False, replay

    async def _through_slots(self, trim: Span) -> AsyncIterator[Replay | None]:
        families = self.library.fitting(self.question.words, trim, lambda: self._periods)
        fitting = list(islice(families, MAX_READINGS + 1))
        if len(fitting) > MAX_READINGS:
            yield None
            return
        for family, spans in fitting:
            entry = next((entry for entry in family if not self.leave_out(entry.question)), None)
            template = entry and self.templates.usable(entry, self.access)
            fits = entry and template and " ".join(template.shape) == entry.shape
            if entry and template and fits and (replay := await self._fill(entry, template, spans)):
                slots = zip(template.slots, spans, strict=True)
                yield None if any(self._reads_otherwise(slot, span) for slot, span in slots) else replay

    async def _repeat(self, entry: Entry, trim: Span) -> Replay | None:
        template = self.templates.usable(entry, self.access)
        if not template or entry.status != "verified" or template.core != self.question.words[slice(*trim)]:
            return None
        shift = trim[0] - template.kept[0]
        spans = [(slot.span[0] + shift, slot.span[1] + shift) for slot in template.slots]
        return await self._fill(entry, template, spans)

    async def _fill(self, entry: Entry, template: Template, spans: Sequence[Span]) -> Replay | None:
        fills = []
        for slot, span in zip(template.slots, spans, strict=True):
            if (fill := await self._fill_slot(entry, template, slot, span)) is None:
                return None
            fills.append(fill)
        if not template.is_coherent_with(fills):
            return None
        draft = Draft(template.sql_with(fills), template.headline_with(fills, entry.headline), entry.chart)
        return Replay(entry.id, draft, tuple(fill.shown for fill in fills), entry.language)

    async def _fill_slot(self, entry: Entry, template: Template, slot: Slot, span: Span) -> Fill | None:
        words = self.question.words[slice(*span)]
        is_unchanged = words == template.question.words[slice(*slot.span)]
        if isinstance(slot, PeriodSlot):
            period = self._periods.get(span)
            return slot.fill(period, self.question.quote(span), self.language) if period else None
        if isinstance(slot, NumberSlot):
            # 1,500 is one and a half in much of the world.
            is_clear = is_unchanged or "," not in words[0] or entry.language == self.language == "en"
            number = number_of(words[0])
            return slot.fill(number) if is_clear and number is not None else None
        value: str | None = slot.literals[0].text
        if not is_unchanged:
            value = await self.values.resolve(self.question, span, slot, template.shape, self.access)
        return None if value is None else slot.fill(value, self.values.as_sql)

    def _reads_otherwise(self, slot: Slot, span: Span) -> bool:
        """April may be a customer, and the York of "new York sales" a city."""
        if not isinstance(slot, ValueSlot):
            return False
        verified_with = f"in {slot.literals[0].text}"
        if span in self._periods and not self.calendar.find_periods(verified_with, self.today):
            return True
        return any(self.values.holds(slot, words, self.access) for words in self.question.widened(span))

    def _was_rejected(self, replay: Replay) -> bool:
        rejected = self.library.rejected.get(replay.draft.sql, [])
        return any(gist(entry.question) == gist(self.question.text) for entry in rejected)
