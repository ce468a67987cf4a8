"""Answering from a verified query, only when every word of the question is accounted for."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice

from agent.gold.entries import Entry
from agent.gold.replay.filling import (
    Fill,
    Replay,
    fill_number,
    fill_period,
    fill_value,
    is_coherent,
    replay_of,
)
from agent.gold.replay.library import Library
from agent.gold.replay.stored_values import Values
from agent.gold.replay.templates import Templates
from agent.gold.slots.numbers import NumberSlot
from agent.gold.slots.periods import PeriodSlot, period_spans
from agent.gold.slots.template import Slot, Template
from agent.gold.wording import Span, gist, number_of, polite_trims, read, words_of
from agent.periods import Calendar
from agent.warehouse.access import Access
from agent.warehouse.gate import Warehouse

LeaveOut = Callable[[str], bool]
MAX_READINGS = 20  # a question that fits more ways than this is ambiguous enough


@dataclass(frozen=True)
class Replayer:
    warehouse: Warehouse
    templates: Templates
    values: Values
    calendar: Calendar


class Attempt:
    """One question's search of the library."""

    def __init__(self, parts: Replayer, text: str, access: Access, today: date, language: str) -> None:
        self._parts, self._access, self._language = parts, access, language
        self._question = read(text)
        found = parts.calendar.find_periods(self._question.text, today)
        self._periods = {span: period for period in found for span in period_spans(self._question, period)}

    async def run(self, library: Library, leave_out: LeaveOut) -> Replay | None:
        readings = [reading async for reading in self._readings(library, leave_out)]
        # A verified question of the very same words outranks those that fit through slots or politeness.
        exact = [replay for is_exact, replay in readings if is_exact]
        replays = exact or [replay for _, replay in readings]
        if not replays or len({replay and replay.draft.sql for replay in replays}) > 1 or not replays[0]:
            return None
        return None if not exact and self._was_rejected(replays[0], library) else replays[0]

    async def _readings(
        self, library: Library, leave_out: LeaveOut
    ) -> AsyncIterator[tuple[bool, Replay | None]]:
        """Each way to read the question. None is one that cannot be replayed, and blocks the rest."""
        words = self._question.words
        for trim in polite_trims(words, dated=bool(self._periods)):
            same = library.by_core.get(" ".join(words[slice(*trim)]), [])
            same = [entry for entry in same if not leave_out(entry.question)]
            for entry in same:
                yield words_of(entry.question) == words, await self._repeat(entry, trim)
            if not same:
                async for replay in self._through_slots(library, trim, leave_out):
                    yield False, replay

    async def _through_slots(
        self, library: Library, trim: Span, leave_out: LeaveOut
    ) -> AsyncIterator[Replay | None]:
        fitting = list(islice(library.fitting(self._question.words, trim, self._periods), MAX_READINGS + 1))
        if len(fitting) > MAX_READINGS:
            yield None
            return
        for family, spans in fitting:
            entry = next((entry for entry in family if not leave_out(entry.question)), None)
            template = entry and self._parts.templates.usable(entry, self._access)
            fits = entry and template and " ".join(template.shape) == entry.shape
            if entry and template and fits and (replay := await self._fill(entry, template, spans)):
                yield replay

    async def _repeat(self, entry: Entry, trim: Span) -> Replay | None:
        template = self._parts.templates.usable(entry, self._access)
        if not template or entry.status != "verified" or template.core != self._question.words[slice(*trim)]:
            return None
        shift = trim[0] - template.kept[0]
        spans = [(slot.span[0] + shift, slot.span[1] + shift) for slot in template.slots]
        return await self._fill(entry, template, spans)

    async def _fill(self, entry: Entry, template: Template, spans: Sequence[Span]) -> Replay | None:
        fills = []
        for slot, span in zip(template.slots, spans, strict=True):
            if (fill := await self._fill_slot(template, slot, span)) is None:
                return None
            fills.append(fill)
        return replay_of(entry, template, fills) if is_coherent(template, fills) else None

    async def _fill_slot(self, template: Template, slot: Slot, span: Span) -> Fill | None:
        words, text = self._question.words[slice(*span)], self._question.quote(span)
        if isinstance(slot, PeriodSlot):
            period = self._periods.get(span)
            return fill_period(slot, period, text, self._language) if period else None
        if isinstance(slot, NumberSlot):
            number = number_of(words[0])
            return None if number is None else fill_number(slot, number)
        value: str | None = slot.literals[0].text
        if words != template.question.words[slice(*slot.span)]:
            value = await self._parts.values.resolve(text, slot, template.shape, self._access)
        return None if value is None else fill_value(slot, value, self._parts.warehouse.dialect.literal)

    def _was_rejected(self, replay: Replay, library: Library) -> bool:
        return replay.draft.sql in library.rejected and any(
            gist(entry.question) == gist(self._question.text) for entry in library.rejected[replay.draft.sql]
        )
