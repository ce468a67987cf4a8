"""Cells and literals as dates, and the periods that they fall in."""

import re
from datetime import date, datetime
from decimal import Decimal

from agent.periods import DAY, LENGTHS, MONTHS, Calendar

UNITS = ("day", "week", "month", "quarter", "year")
_STEPS = LENGTHS | {"day": DAY, "week": 7 * DAY}  # a timedelta adds a hundred times faster
_MOMENT = re.compile(r"(\d{4})(?:[-/]?(\d\d)(?:[-/]?(\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?).*)?)?|-?Q([1-4]))?")
_NAMED_MONTH = re.compile(rf"({'|'.join(MONTHS)})[a-z]* +([12]\d{{3}})", re.IGNORECASE | re.ASCII)


def moment_of(value: object) -> datetime | None:
    """A date, a time or the label of a period, as the moment at which it starts."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    return _read(f"{value:.0f}" if isinstance(value, float | Decimal) else str(value).strip())


def _read(text: str) -> datetime | None:
    if named := _NAMED_MONTH.fullmatch(text):
        return datetime(int(named[2]), MONTHS.index(named[1].lower()) + 1, 1)
    if not (match := _MOMENT.fullmatch(text)):
        return None
    year, month, day, clock, quarter = match.groups()
    month = month or f"{int(quarter or 1) * 3 - 2:02}"
    try:
        return datetime.fromisoformat(f"{year}-{month}-{day or '01'} {clock or '00:00'}")
    except ValueError:
        return None


def day_of(value: object) -> date | None:
    moment = moment_of(value)
    return moment.date() if moment else None


def is_week_number(unit: str, label: object) -> bool:
    """2025-07 looks like July, but may be a year's seventh week."""
    return unit == "week" and len(str(label)) < len("2000-01-01")


def number_in_year(day: date, unit: str) -> int:
    return day.month if unit == "month" else (day.month + 2) // 3


def start_of(day: date, unit: str, week_start: int = 0) -> date:
    """SQL's quarters and years are the calendar's, whatever the team's fiscal year."""
    return Calendar(week_start).start_of(unit, day)


def next_start(start: date, unit: str) -> date:
    return date.max if start.year == date.max.year else start + _STEPS[unit]
