"""A period that moves with the calendar, kept as the words for it: "last week", "the last 30 days"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

from dateutil.relativedelta import relativedelta

from agent.periods import DAY, LENGTHS, Calendar, Period

# "The last 3 months" may be whole ones, or end with the current one, with today or with yesterday.
Ending = Literal["as named", "yesterday", "today", "current"]
# What a period is compared with.
Earlier = Literal["", "period", "week", "month", "year"]

UNITS = {"d": "day", "w": "week", "m": "month", "q": "quarter", "y": "year"}
UNIT = re.compile(r"day|week|month|quarter|year|[wmqy]td|tomorrow", re.I)


@dataclass(frozen=True)
class Window:
    words: str
    ending: Ending = "as named"
    earlier: Earlier = ""

    def on(self, today: date, calendar: Calendar) -> Period:
        named = calendar.find_periods(self.words, today)[0]
        length, start, end = _length(named), named.start, named.end
        if self.ending != "as named":
            ends = {"yesterday": today, "today": today + DAY, "current": end + LENGTHS[_unit(named)]}
            start, end = ends[self.ending] - length, ends[self.ending]
        back = length if self.earlier == "period" else LENGTHS.get(self.earlier, relativedelta())
        return Period(start - back, end - back, rolling=named.rolling or self.ending != "as named")


def moves(period: Period) -> bool:
    """A period with a name, such as "in March" or "Q3", stays where it is."""
    return period.relative and bool(UNIT.search(period.text))


def readings_of(period: Period) -> Iterator[tuple[tuple[int, int], Window]]:
    """The windows that a query may hold on account of these words, each after its rank."""
    endings: tuple[Ending, ...] = ("as named", "yesterday", "today", "current")
    comparisons: tuple[Earlier, ...] = ("", "period", "year", "week", "month")
    for second, ending in enumerate(endings if period.rolling or period.ambiguous else endings[:1]):
        for first, earlier in enumerate(comparisons if period.end - period.start == DAY else comparisons[:3]):
            yield (first, second), Window(period.text.lower(), ending, earlier)


def _unit(period: Period) -> str:
    found = UNIT.search(period.text)
    return UNITS.get(found[0][0].lower(), "day") if found else "day"


def _length(period: Period) -> relativedelta:
    if not period.rolling:
        return LENGTHS[_unit(period)]
    if _unit(period) in ("day", "week"):
        return relativedelta(days=(period.end - period.start).days)
    return relativedelta(period.end, period.start)
