"""Pinning a query whose dates are literals, and writing it again for another day."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from sqlglot import exp

from agent.answer import Draft
from agent.errors import TallyError
from agent.gold.slots.fixed_dates import has_stale_dates, years_in
from agent.gold.slots.headlines import Change, rewrite_headline
from agent.gold.slots.literals import Literal, Statement
from agent.gold.slots.periods import spell
from agent.gold.wording import read, words_of
from agent.periods import DAY, Calendar, Period
from agent.schedules.moving_periods import Window, moves, readings_of

BOUNDS = (">=", "<", "<=")
# Days on which two windows that agree today are told apart, and a period's length is seen to vary.
PROBES = tuple(timedelta(days) for days in (1, 9, 33, 70, 200, 400))


class CannotRoll(TallyError):
    """The query has a date that was right only on the day that it was written. The text is for the model."""


@dataclass(frozen=True)
class Mark:
    """A literal that moves."""

    position: int  # of its first character
    role: str  # which end of the window it is, as a comparison's sign
    window: Window


@dataclass(frozen=True)
class Pinned:
    draft: Draft
    written_on: date
    marks: tuple[Mark, ...] = ()
    windows: tuple[Window, ...] = ()  # the periods asked for that it covers
    reads_the_clock: bool = False
    fixed_dates: bool = False  # it has some that do not move

    def covers(self, today: date, calendar: Calendar) -> list[tuple[date | None, date | None]]:
        """The first and last day of each range that moves. One of the two may be open."""
        ranges: list[tuple[date | None, date | None]] = []
        for mark in sorted(self.marks, key=lambda mark: mark.position):
            period = mark.window.on(today, calendar)
            first, last = period.start, period.end - DAY
            if mark.role in ("=", ">="):
                ranges.append((first, last if mark.role == "=" else None))
            else:
                ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] is None else None, last))
        return list(dict.fromkeys(ranges))


@dataclass(frozen=True)
class Roller:
    dialect: str
    calendar: Calendar

    def pin(self, draft: Draft, question: str, hint: str, written_on: date) -> Pinned:
        """`hint` has the question's relative periods in English. Like the question, it must fit the SQL."""
        statement, wording = Statement(draft.sql, self.dialect, ()), read(question)
        named = self.calendar.find_periods(question, written_on)
        moving = [period for period in named if moves(period)]
        fixed = [replace(period, relative=False) for period in named if not moves(period)]
        is_dated = bool(moving) or has_stale_dates(wording, statement.literals, fixed)
        moving += filter(moves, self.calendar.find_periods(hint, written_on))
        marks = tuple(self._marks(statement, moving, fixed, written_on)) if is_dated else ()
        rest = [literal for literal in statement.literals if not _mark_of(literal, marks)]
        if has_stale_dates(wording, rest, fixed if marks or not is_dated else fixed + moving):
            raise CannotRoll("Some of its dates are not those of a period that the question names.")
        clock = statement.reads_the_clock or any(literal.text.lower() == "now" for literal in rest)
        asked = [Window(period.text.lower()) for period in moving]
        used = [mark.window for mark in marks if Window(mark.window.words) in asked]
        windows = tuple(dict.fromkeys(used or (asked if clock else ())))
        for mark in marks:
            self._refuse_echoes(statement, rest, mark.window, written_on)
        return Pinned(draft, written_on, marks, windows, clock, fixed_dates=any(map(years_in, rest)))

    def roll(self, pinned: Pinned, today: date, question: str, language: str) -> Draft:
        if not pinned.marks and not pinned.reads_the_clock:
            return pinned.draft
        statement = Statement(pinned.draft.sql, self.dialect, ())
        bound = {
            literal: _spell(literal, mark.role, mark.window.on(today, self.calendar))
            for literal in statement.literals
            if (mark := _mark_of(literal, pinned.marks))
        }
        if len(bound) != len(pinned.marks) or not all(bound.values()):
            raise CannotRoll("Its dates no longer fit the team's calendar.")
        sql = statement.write(bound)
        still_true = [*words_of(question), *(word for name in statement.names for word in name)]
        changes = list(self._changes(pinned, today, language))
        return Draft(sql, rewrite_headline(pinned.draft.headline, changes, still_true), pinned.draft.chart)

    def _marks(
        self, statement: Statement, moving: Sequence[Period], fixed: Sequence[Period], day: date
    ) -> Iterator[Mark]:
        readings: list[tuple[tuple[int, int], Window | None, Period]] = [
            (rank, window, window.on(day, self.calendar))
            for period in moving
            for rank, window in readings_of(period)
        ]
        readings += [((0, 0), None, period) for period in fixed]
        for literal in statement.literals:
            # The other bound of the same condition settles which of two periods a date belongs to.
            beside = [other for other in statement.literals if _clause(other) is _clause(literal)]
            fits = [
                ((-sum(bool(_role_in(other, period)) for other in beside), rank), role, window)
                for rank, window, period in readings
                if (role := _role_in(literal, period))
            ]
            best = [(role, window) for score, role, window in fits if score == min(fit[0] for fit in fits)]
            role, window = self._only(literal, best, day) if best else _up_to_today(literal, day)
            if window and literal.place:
                yield Mark(literal.place[0], role, window)

    def _only(
        self, literal: Literal, fits: Sequence[tuple[str, Window | None]], day: date
    ) -> tuple[str, Window | None]:
        futures = {
            window and tuple(_spell(literal, role, period) for period in self._later(window, day))
            for role, window in fits
        }
        if len(futures) > 1:
            raise CannotRoll(f"Today, {literal.text} fits more than one of the periods named.")
        return fits[0]

    def _refuse_echoes(
        self, statement: Statement, rest: Sequence[Literal], window: Window, day: date
    ) -> None:
        """An alias such as `dec_revenue`, or a division by 31, would go on describing the old period."""
        period = window.on(day, self.calendar)
        names = {f"{period.start:{form}}" for form in ("%Y", "%B", "%b")}
        names.add(f"q{(period.start.month + 2) // 3}")
        labels = {literal.text.lower() for literal in rest if literal.is_string and literal.role == "other"}
        if any(statement.has_name_with([name]) or name.lower() in labels for name in names):
            raise CannotRoll("A name or label in it spells out the period.")
        days = (period.end - period.start).days
        varies = any((later.end - later.start).days != days for later in self._later(window, day))
        if varies and days > 1 and any(x.role == "arithmetic" and x.number == days for x in rest):
            raise CannotRoll(f"It has the period's length, {days} days, as a constant.")

    def _later(self, window: Window, day: date) -> list[Period]:
        return [window.on(day + probe, self.calendar) for probe in PROBES]

    def _changes(self, pinned: Pinned, today: date, language: str) -> Iterator[Change]:
        """A headline keeps "last week", and has "December 2026" replaced. Any other date gets it dropped."""
        yield Change(r"(?!)", "")
        for said in self.calendar.find_periods(pinned.draft.headline, pinned.written_on):
            for window in pinned.windows:
                old = window.on(pinned.written_on, self.calendar)
                if (said.start, said.end) == (old.start, old.end):
                    is_same = said.text.lower() == window.words
                    new = said.text if is_same else window.on(today, self.calendar).label(language)
                    yield Change(re.escape(said.text), new)


def _mark_of(literal: Literal, marks: Sequence[Mark]) -> Mark | None:
    return next((mark for mark in marks if literal.place and mark.position == literal.place[0]), None)


def _clause(literal: Literal) -> exp.Expr | None:
    return literal.node.find_ancestor(exp.Where, exp.If, exp.Join, exp.Having, exp.Select)


def _role_in(literal: Literal, period: Period) -> str:
    """Which end of the period the literal is, if any. One in a series or a sum of dates may be either."""
    roles = BOUNDS if literal.day and literal.role not in (*BOUNDS, "=") else (literal.role,)
    return next(
        (role for role in roles if _spell(literal, role, period).strip("'") == literal.text != ""), ""
    )


def _up_to_today(literal: Literal, day: date) -> tuple[str, Window | None]:
    """Any period may be cut off at today. A start is different: on the 1st, today's is also the month's."""
    if literal.day and literal.role not in (">=", ">", "="):
        for words, start in (("today", day), ("yesterday", day - DAY)):
            role = _role_in(literal, Period(start, start + DAY))
            if role and (words == "today" or literal.role in BOUNDS):
                return role, Window(words)
    return "", None


def _spell(literal: Literal, role: str, period: Period) -> str:
    return spell(replace(literal, role=role), period)
