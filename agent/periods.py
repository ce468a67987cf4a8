"""What "last month", "Q3" and "FY24" mean, by the team's calendar."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache

from dateutil.relativedelta import relativedelta

from agent.present.phrases import say

DAY = timedelta(days=1)
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "fiscal year": relativedelta(years=1),
}


@dataclass(frozen=True)
class Period:
    start: date
    end: date  # the first day after it
    text: str = ""
    span: tuple[int, int] = (0, 0)
    relative: bool = False  # its dates depend on today's
    ambiguous: bool = False  # people could mean other dates by it
    rolling: bool = False  # so many days, weeks or months back from today

    def label(self, language: str = "en") -> str:
        return describe_dates(self.start, self.end - DAY, language)


@dataclass(frozen=True)
class Calendar:
    week_start: int = 0  # Monday
    fiscal_year_start: int | None = None  # a month; None if the team has named none

    def find_periods(self, text: str, today: date) -> list[Period]:
        """The periods that an English text names, in order. Where two overlap, the fuller form wins."""
        return list(_find_periods(self, text, today))

    def moved_before(self, text: str, today: date, last_day: date) -> str | None:
        """If the text names one period, the same text about the last whole month or year up to a day."""
        periods = self.find_periods(text, today)
        if len(periods) != 1:
            return None
        (start, end), unit = (
            periods[0].span,
            "year" if (periods[0].end - periods[0].start).days > 300 else "month",
        )
        day = self.start_of(unit, last_day + DAY) - DAY
        link = "" if re.search(r"\b(in|for|of|during|over)\s+$", text[:start], re.I) else "in "
        return f"{text[:start]}{link}{day:{'%Y' if unit == 'year' else '%B %Y'}}{text[end:]}"

    def start_of(self, unit: str, day: date) -> date:
        if unit == "day":
            return day
        if unit == "week":
            return day - timedelta((day.weekday() - self.week_start) % 7)
        first_month = 1 if unit == "year" else self.fiscal_year_start or 1
        months_in = (day.month - first_month) % {"month": 1, "quarter": 3}.get(unit, 12)
        return day.replace(day=1) - relativedelta(months=months_in)

    def start_of_fiscal_year(self, year: int) -> date:
        """A fiscal year is named after the year in which it ends."""
        month = self.fiscal_year_start or 1
        return date(year if month == 1 else year - 1, month, 1)


@lru_cache(256)
def describe_dates(first: date | None, last: date | None, language: str = "en") -> str:
    """Both ends count. One may be open."""
    from babel.dates import format_date, format_interval

    locale = "en_GB" if language == "en" else language
    if first and last and first != last:
        return re.sub(r"\s", " ", format_interval(first, last, "yMMMd", locale=locale))
    day = format_date(first or last, "medium", locale=locale)
    if first == last:
        return day
    return say(language, "from {day}", day=day) if first else say(language, "up to {day}", day=day)


@lru_cache(256)  # replay, the prompt and the checks each read the same question
def _find_periods(calendar: Calendar, text: str, today: date) -> list[Period]:
    found: list[Period] = []
    for pattern, read in FORMS:
        for match in pattern.finditer(text):
            if any(match.start() < p.span[1] and p.span[0] < match.end() for p in found):
                continue
            try:
                found.append(replace(read(match, calendar, today), text=match[0], span=match.span()))
            except ValueError, OverflowError:  # 31 February, or the last 9,999 years
                continue
    return sorted(found, key=lambda period: period.span)


Match = re.Match[str]


def _named_day(match: Match, calendar: Calendar, today: date) -> Period:
    day = today - DAY * {"today": 0, "yesterday": 1, "tomorrow": -1}[match[0].lower()]
    return Period(day, day + DAY, relative=True)


def _one_unit(match: Match, calendar: Calendar, today: date) -> Period:
    fiscal = bool(match["fiscal"])
    unit = "fiscal year" if fiscal and match["unit"].lower() == "year" else match["unit"].lower()
    steps = {"this": 0, "current": 0, "next": 1}.get(match["which"].lower(), -1)
    start = calendar.start_of(unit, today) + LENGTHS[unit] * steps
    # "The last month" often means the last thirty days.
    unsure = bool(match["the"]) and match["which"].lower() == "last"
    unsure |= fiscal and not calendar.fiscal_year_start
    return Period(start, start + LENGTHS[unit], relative=True, ambiguous=unsure)


def _to_date(match: Match, calendar: Calendar, today: date) -> Period:
    unit = {"w": "week", "m": "month", "q": "quarter", "y": "year"}[match[0][0].lower()]
    unsure = unit == "year" and calendar.fiscal_year_start not in (None, 1)
    return Period(calendar.start_of(unit, today), today + DAY, relative=True, ambiguous=unsure)


def _several_units(match: Match, calendar: Calendar, today: date) -> Period:
    """Days run through today. Longer units are whole ones, so that a series has no stub at its end."""
    count, unit = match["count"].lower(), match["unit"].lower()
    end = today + DAY if unit == "day" else calendar.start_of(unit, today)
    start = end - LENGTHS[unit] * (int(count) if count.isdigit() else SMALL_NUMBERS.index(count))
    return Period(start, end, relative=True, rolling=True)


def _year_in(match: Match) -> int:
    year = int(match["year"])
    return year if year > 99 else 2000 + year


def _month_in(match: Match) -> int:
    month = match["month"].lower()
    return int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1


def _latest(start: date, length: relativedelta, today: date) -> Period:
    """The last time that a yearly period began."""
    start = start if start <= today else start - LENGTHS["year"]
    return Period(start, start + length, relative=True)


def _fiscal_year(match: Match, calendar: Calendar, today: date) -> Period:
    start = calendar.start_of_fiscal_year(_year_in(match))
    return Period(start, start + LENGTHS["year"], ambiguous=not calendar.fiscal_year_start)


def _part_of_year(match: Match, calendar: Calendar, today: date) -> Period:
    length = relativedelta(months=3 if match["part"][0] in "qQ" else 6)
    offset = length * (int(match["part"][1]) - 1)
    if not match.groupdict().get("year"):
        return _latest(calendar.start_of("fiscal year", today) + offset, length, today)
    start = calendar.start_of_fiscal_year(_year_in(match)) + offset
    return Period(
        start, start + length, ambiguous="fy" in match[0].lower() and not calendar.fiscal_year_start
    )


def _day(match: Match, calendar: Calendar, today: date) -> Period:
    day = date(_year_in(match), _month_in(match), int(match["day"]))
    return Period(day, day + DAY)


def _month(match: Match, calendar: Calendar, today: date) -> Period:
    start = date(_year_in(match), _month_in(match), 1)
    return Period(start, start + LENGTHS["month"])


def _month_alone(match: Match, calendar: Calendar, today: date) -> Period:
    before = today.replace(day=1) - DAY if match.groupdict().get("last") else today
    period = _latest(date(before.year, _month_in(match), 1), LENGTHS["month"], before)
    # "dec 25" is a day to some and a month to others.
    return replace(period, ambiguous=bool(match.groupdict().get("number")))


def _year(match: Match, calendar: Calendar, today: date) -> Period:
    start = date(_year_in(match), 1, 1)
    return Period(start, start + LENGTHS["year"])


YEAR = r"(?P<year>(?:19|20)\d\d)"
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DAY_NUMBER = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
PART = r"(?P<part>q[1-4]|h[12])"
SHORT_YEAR = r"'?(?P<year>20\d\d|\d\d)"
UNIT = r"(?P<unit>week|month|quarter|year)"
FORMS: list[tuple[re.Pattern[str], Callable[[Match, Calendar, date], Period]]] = [
    (re.compile(rf"(?<![\w$€£.]){pattern.replace(' ', chr(92) + 's+')}(?![\w%]|[.,]\d)", re.I | re.A), read)
    for pattern, read in [
        (rf"{YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _day),
        (rf"{DAY_NUMBER} (?:of )?{MONTH},? {YEAR}", _day),
        (rf"{MONTH} {DAY_NUMBER},? {YEAR}", _day),
        (rf"{PART} (?:of )?fy\s?{SHORT_YEAR}", _part_of_year),
        (rf"fy\s?{SHORT_YEAR}(?: |-){PART}", _part_of_year),
        (rf"{PART},? (?:of )?{YEAR}", _part_of_year),
        (rf"{YEAR}[\s-]?{PART}", _part_of_year),
        (rf"(?:fy|fiscal(?: year)?)\s?{SHORT_YEAR}", _fiscal_year),
        (rf"{MONTH},? (?:of )?{YEAR}", _month),
        (rf"{YEAR}-(?P<month>0[1-9]|1[0-2])(?!-)", _month),
        (
            rf"(?:the )?(?:last|past) (?P<count>[1-9]\d{{0,3}}|{'|'.join(SMALL_NUMBERS[1:])})"
            r" (?P<unit>day|week|month|quarter|year)s?",
            _several_units,
        ),
        (
            r"(?P<the>the )?(?P<which>this|current|last|previous|prior|next)"
            rf" (?P<fiscal>(?:fiscal|financial) )?{UNIT}",
            _one_unit,
        ),
        (rf"(?:[wmqy]td|{UNIT}(?: |-)to(?: |-)date)", _to_date),
        (r"(?:today|yesterday|tomorrow)", _named_day),
        (PART, _part_of_year),
        (rf"(?P<last>last ){MONTH}", _month_alone),
        (rf"{MONTH} (?P<number>'?\d\d?(?:st|nd|rd|th)?)", _month_alone),
        # Alone, "may" and "march" are ordinary words, and "Jan" and "April" are names.
        (rf"(?:(?<=\bin\s)|(?<=\bfor\s)|(?<=\bsince\s)|(?<=\bduring\s)){MONTH}", _month_alone),
        (YEAR, _year),
    ]
]
