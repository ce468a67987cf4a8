"""Dates along a chart's axis: reading them, placing them and naming them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from itertools import pairwise, product
from statistics import median
from typing import Any, Literal

from babel.dates import format_skeleton, get_day_names, get_month_names

from agent.present.columns import YEAR_WORDS, is_finite, subject
from agent.present.numbers import locale_of

Grain = Literal["year", "quarter", "month", "day", "time"]
Ticks = list[tuple[float, str]]

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_MOST_TICKS = 13
_MONTH_STEPS = (1, 2, 3, 6, *(12 * years for years in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)))
_SECOND_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAY = 86_400
_STAND_INS = {datetime.min, datetime(1900, 1, 1), datetime(1970, 1, 1), datetime(9999, 12, 31)}
_FAR = timedelta(days=20 * 365)
_YEAR = re.compile(r"[12]\d{3}")
_MONTH = re.compile(r"(\d{4})[-/](\d\d?)")
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])|Q(?P<quarter2>[1-4])[- ](?P<year2>\d{4})")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d.*)?")


@dataclass(frozen=True)
class Timeline:
    moments: tuple[datetime, ...]
    grain: Grain

    @property
    def widest_step(self) -> float:
        """How far apart two moments may lie before what is between them should show as a gap."""
        places = sorted(map(self.position, self.moments))
        if self.grain in ("day", "time"):  # weekends and nights are no gaps
            usual = median([b - a for a, b in pairwise(places)] or [0])
            return max(6 * usual, (places[-1] - places[0]) / 20)
        if self.grain == "month":  # perhaps the first months of quarters
            return math.gcd(12, *(int(place - places[0]) for place in places))
        return _MONTHS_IN[self.grain]

    def position(self, moment: datetime) -> float:
        if self.grain in _MONTHS_IN:
            return moment.year * 12 + moment.month - 1
        return (moment - datetime.min).total_seconds()

    def label(self, moment: datetime, language: str) -> str:
        skeleton = {"year": "y", "quarter": "yQQQ", "month": "yMMM"}.get(self.grain, "yMMMd")
        clock = f" {moment:%H:%M}" if self.grain == "time" else ""
        return _format(skeleton, moment, language) + clock

    def tick_choices(self, language: str) -> Iterator[Ticks]:
        """Sets of ticks on round dates, densest first. The drawing takes the first that has room."""
        first, last = min(self.moments), max(self.moments)
        if self.grain not in _MONTHS_IN:
            for seconds, moments in self._even_steps(first, last):
                small = "MMMd" if seconds >= _DAY else "Hm" if seconds >= 60 else "Hms"
                yield self._ticks(moments, small, "y" if seconds >= _DAY else "yMMMd", language)
        start, end = (moment.year * 12 + moment.month - 1 for moment in (first, last))
        for step in _MONTH_STEPS:
            if step % _MONTHS_IN.get(self.grain, 1) == 0 and (end - start) / step < _MOST_TICKS:
                months = range(start + -start % step, end + 1, step)
                moments = [datetime(month // 12, month % 12 + 1, 1) for month in months]
                small = "y" if step >= 12 else "QQQ" if self.grain == "quarter" else "MMM"
                yield self._ticks([moment for moment in moments if moment >= first], small, "y", language)

    def _even_steps(self, first: datetime, last: datetime) -> Iterator[tuple[int, list[datetime]]]:
        midnight = datetime.combine(first, datetime.min.time())
        weekly = len({moment.weekday() for moment in self.moments}) == 1 and self.grain == "day"
        days = (7, 14) if weekly else (1, 2, 3, 7, 14)
        for seconds in (*(_SECOND_STEPS if self.grain == "time" else ()), *(_DAY * n for n in days)):
            step = timedelta(seconds=seconds)
            if (last - first) / step < _MOST_TICKS:
                counts = range(math.ceil((first - midnight) / step), (last - midnight) // step + 1)
                yield seconds, [midnight + count * step for count in counts]

    def _ticks(self, moments: list[datetime], small: str, large: str, language: str) -> Ticks:
        """The year or day stands on a second line, only where it changes."""
        ticks: Ticks = []
        previous = None
        for moment in moments:
            text, context = _format(small, moment, language), _format(large, moment, language)
            ticks.append(
                (self.position(moment), text if context in (previous, text) else f"{text}\n{context}")
            )
            previous = context
        return ticks


def read_timeline(column: str, values: Sequence[Any]) -> Timeline | None:
    """The values as moments, if every one of them is a date, however the warehouse spells it."""
    moments, grains, word = [], set(), subject(column)
    for value in values:
        if not (read := _read(value, word)):
            return None
        moments.append(read[0])
        grains.add(read[1])
    if len(grains) != 1:
        return None
    grain = grains.pop()
    return Timeline(tuple(moments), _grain_of(moments) if grain == "time" else grain)


def stand_ins(moments: Sequence[datetime]) -> set[datetime]:
    """Dates such as 1 January 1970 mean "unknown" when they lie far from all the others."""
    real = set(moments) - _STAND_INS
    return {
        odd for odd in _STAND_INS.intersection(moments) if real and all(abs(odd - m) > _FAR for m in real)
    }


def calendar_order(names: Sequence[Any], language: str) -> list[int] | None:
    """The positions of weekdays or months in the calendar's order, if they come in no such order."""
    for numbers in _numbered_names(language):
        places = [numbers.get(str(name).strip().lower(), -1) for name in names]
        # A week may start on Sunday and a year in April, so one step back is in order.
        if -1 not in places and sum(a > b for a, b in pairwise([*places, places[0]])) > 1:
            return sorted(range(len(places)), key=places.__getitem__)
    return None


@cache
def _numbered_names(language: str) -> list[dict[str, int]]:
    widths: tuple[Literal["wide", "abbreviated"], ...] = ("wide", "abbreviated")
    forms = list(product(widths, (locale_of("en"), locale_of(language))))
    return [
        {name.lower(): at for width, locale in forms for at, name in names(width, locale=locale).items()}
        for names in (get_day_names, get_month_names)
    ]


def _read(value: Any, word: str) -> tuple[datetime, Grain] | None:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None), "time"
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day), "time"
    if is_finite(value) and 0 < value < 10_000 and value == int(value):
        value = str(int(value))
    try:
        return _read_text(value, word) if isinstance(value, str) else None
    except ValueError:  # such as a thirteenth month
        return None


def _read_text(text: str, word: str) -> tuple[datetime, Grain] | None:
    if _DATE.fullmatch(text):
        return datetime.fromisoformat(text).replace(tzinfo=None), "time"
    if _YEAR.fullmatch(text) and (word in YEAR_WORDS or word in ("extract", "part", "y", "period")):
        return datetime(int(text), 1, 1), "year"
    if found := _QUARTER.fullmatch(text):
        quarter = int(found["quarter"] or found["quarter2"])
        return datetime(int(found["year"] or found["year2"]), quarter * 3 - 2, 1), "quarter"
    if (found := _MONTH.fullmatch(text)) and word not in ("week", "wk", "quarter", "season", *YEAR_WORDS):
        return datetime(int(found[1]), int(found[2]), 1), "month"
    return None


def _grain_of(moments: list[datetime]) -> Grain:
    if any(moment.time() != datetime.min.time() for moment in moments):
        return "time"
    if any(moment.day != 1 for moment in moments):
        return "day"
    # First days of quarters are named as months, since the team's quarters may not be the calendar's.
    return "year" if all(moment.month == 1 for moment in moments) else "month"


def _format(skeleton: str, moment: datetime, language: str) -> str:
    if skeleton == "QQQ":
        return f"Q{(moment.month + 2) // 3}"
    return format_skeleton(skeleton, moment, locale=locale_of(language))
