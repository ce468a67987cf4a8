"""Slots for a period, and the test for dates that were right only on the day they were written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import exp

from agent.gold.slots.literals import Literal, Statement
from agent.gold.wording import Span, Wording
from agent.periods import Period

DAY = timedelta(days=1)
PREPOSITIONS = (("in", "the"), ("for", "the"), ("during", "the"), ("over", "the"))
PREPOSITIONS += (("in",), ("for",), ("during",), ("on",))  # type: ignore[assignment]
OPEN_ENDED = frozenset({"since", "before", "after", "until", "till", "by", "through", "to"})
TIME_FACTORS = frozenset({0, 1, 24, 60, 100, 1000, 3600, 86400, 1_000_000})
CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)

YEAR_OF = re.compile(r"year|\byr\b|_yr\b|'%y'|'yyyy'|substr\w*\(.*, 1, 4\)")
MONTH_OF = re.compile(r"'%y-%m'|'yyyy-mm'|substr\w*\(.*, 1, 7\)")
PART_OF_YEAR = re.compile(
    r"(extract|date_?part)\s*\(\s*'?(month|quarter|week|doy)|\b(month|monthname|quarter|week)\s*\("
    r"|'(%[mwbj]|mm|mon|q)(-%d|-dd)?'|'month'\s*\)|substr\w*\([\w.]+, *6,"
)
DATED = re.compile(
    r"(?<![\d.])((?:19|20|21)\d\d)(?:[-/]\d\d?\b|[01]\d[0-3]\d$|-?q\d|-?%)|\d/((?:19|20)\d\d)\b", re.I
)
WRITTEN_DATE = re.compile(
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W.*?((?:19|20)\d\d)", re.I
)
# Wording that moves with the calendar, in the languages that Tally answers in and a few near them.
RELATIVE = re.compile(
    r"\b(today|now|so far|to date|ago|current(ly)?|recent(ly)?|since"
    r"|heute|gestern|jetzt|bisher|seit|letzte\w*|vorig\w*|vorjahr\w*|vormonat\w*|dies(e[mnrs]?)|aktuell\w*"
    r"|hoy|ayer|ahora|desde|pasad[oa]s?|[uú]ltim[oaie]s?|est[ea]|actual|anterior|hace"
    r"|aujourd\w*|hier|maintenant|depuis|derni[eè]re?s?|cette|ce|pr[eé]c[eé]dente?s?|en cours"
    r"|hoje|ontem|agora|passad[oa]s?|atual|oggi|ieri|scors[oaie]|quest[oa]?|vandaag|gisteren|afgelopen)\b"
    r"|今|昨|去年|先[月週]|上个|上[月周週]|本[月周週年季]|最近|过去|過去|直近|以来|現在|现在|目前",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PeriodSlot:
    span: Span
    literals: tuple[Literal, ...]
    period: Period
    within_a_year: bool  # the query groups by month number or the like, so two years would be added up
    marker = "{period}"

    def bind(self, period: Period) -> dict[Literal, str] | None:
        if period.ambiguous or (self.within_a_year and period.start.year != (period.end - DAY).year):
            return None
        spelt = {literal: _spell(literal, period) for literal in self.literals}
        if not all(spelt.values()):
            return None
        return {literal: f"'{text}'" if literal.is_string else text for literal, text in spelt.items()}


def period_spans(question: Wording, period: Period) -> list[Span]:
    """Its own words, then those with the preposition: "in 2024" gives way to "last year"."""
    span = question.span_of(*period.span)
    if span is None:
        return []
    start, end = span
    leads = [len(p) for p in PREPOSITIONS if question.words[max(start - len(p), 0) : start] == p]
    return [span] + [(start - size, end) for size in leads[:1]]


def find_period_slots(
    question: Wording, statement: Statement, periods: Sequence[Period]
) -> Iterator[PeriodSlot]:
    cyclic = bool(PART_OF_YEAR.search(statement.sql.lower()))
    for period in periods:
        spans = period_spans(question, period)
        uses = tuple(
            literal for literal in statement.literals if _spell(literal, period) == literal.text != ""
        )
        if not spans or period.ambiguous or question.before(spans[-1]) in OPEN_ENDED:
            continue
        if _is_closed(uses, statement) and not _is_named(question.words[slice(*spans[0])], statement):
            yield PeriodSlot(spans[-1], uses, period, cyclic)


def may_follow_from_period(stray: Literal) -> bool:
    """Whether it is another date, or a number such as the 12 that averages a year by month."""
    if years_in(stray) or stray.text.lower() == "now" or isinstance(stray.node.parent, exp.Interval):
        return True
    if stray.is_string:
        return bool(re.search(r"\d+ *(day|week|month|year)", stray.text)) or _names_part_of_year(stray)
    return (stray.role == "arithmetic" and stray.number not in TIME_FACTORS) or _names_part_of_year(stray)


def reads_the_clock(statement: Statement) -> bool:
    return statement.tree.find(*CLOCKS) is not None


def has_stale_dates(question: Wording, fixed: Sequence[Literal], periods: Sequence[Period]) -> bool:
    """Whether these literals, which are no slots, may stand for a period that moves with the calendar.

    Tally cannot list every way to say "last month", so a date passes only if the question spells it out.
    """
    dated = [literal for literal in fixed if years_in(literal)]
    if any(period.relative for period in periods):
        return bool(dated) or any(_names_part_of_year(literal) for literal in fixed)
    if RELATIVE.search(question.text):
        dated = [
            literal
            for literal in dated
            if literal.role not in (">", ">=") or not _is_spelt(literal, question, periods)
        ]
        return bool(dated) or any(_names_part_of_year(literal) for literal in fixed)
    return not all(_is_spelt(literal, question, periods) for literal in dated)


def years_in(literal: Literal) -> set[int]:
    number = literal.number
    if number is not None and 1900 < number < 2100:
        is_year = literal.is_string or literal.subject is None or YEAR_OF.search(literal.subject_sql)
        return {int(number)} if is_year and literal.role != "limit" else set()
    if number is not None and literal.role in (">", ">=", "<", "<=", "other") and not number % 1:
        seconds = number / 1000 if number > 10**12 else number
        if 10**9 < seconds < 2.2 * 10**9 and number % 10**7:  # a Unix time, not a round amount
            return {1970 + int(seconds / 31_556_952)}
    found = [*DATED.findall(literal.text), WRITTEN_DATE.findall(literal.text)]
    return {int(year) for groups in found for year in groups if year} - {1900, 1970}


def _is_spelt(literal: Literal, question: Wording, periods: Sequence[Period]) -> bool:
    if any(literal.day in (period.start, period.end, period.end - DAY) for period in periods):
        return True
    written = {int(year) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", question.text)}
    day = literal.day
    if day and (day + DAY).day != 1 and day.day != 1:  # in mid-month, so the day must be written too
        numbers = {int(number) for number in re.findall(r"(?<!\d)\d\d?(?!\d)", question.text)}
        return day.year in written and bool(numbers & {day.day, day.day - 1, day.day + 1})
    ends_written_year = day is not None and (day - DAY).year in written
    return ends_written_year or years_in(literal) <= written


def _names_part_of_year(literal: Literal) -> bool:
    named = PART_OF_YEAR.search(literal.subject_sql) or re.search(
        r"(month|quarter|week)\W?$", literal.subject_sql
    )
    return literal.role == "=" and bool(named) and literal.number is not None


def _spell(literal: Literal, period: Period) -> str:
    """What this literal would be for the period, or nothing if it cannot express it."""
    if literal.place is None:
        return ""
    if literal.day:
        return _spell_bound(literal, period)
    if literal.role != "=" or isinstance(literal.comparison, exp.In):
        return ""
    start, last = period.start, period.end - DAY
    if MONTH_OF.search(literal.subject_sql):
        is_month = (
            start.day == period.end.day == 1
            and start.replace(day=last.day if last.month == start.month else 1) == last
        )
        return f"{start:%Y-%m}" if is_month else ""
    is_year = (start, last) == (date(start.year, 1, 1), date(start.year, 12, 31))
    return (
        str(start.year)
        if is_year and YEAR_OF.search(literal.subject_sql) and "fiscal" not in literal.subject_sql
        else ""
    )


def _spell_bound(literal: Literal, period: Period) -> str:
    time = literal.text[10:]
    is_midnight = not time.strip(" T0:.")
    if literal.role == "=" and not time and period.end - period.start == DAY:
        return "" if isinstance(literal.comparison, exp.In) else str(period.start)
    if literal.role == ">=" and is_midnight:
        return f"{period.start}{time}"
    if literal.role == "<" and is_midnight:
        return f"{period.end}{time}"
    if literal.role == "<=" and (not time or time[1:].startswith("23:59:59")):
        return f"{period.end - DAY}{time}"
    return ""


def _is_closed(uses: Sequence[Literal], statement: Statement) -> bool:
    """Whether the literals bound the period at both ends, wherever they bound it at all."""
    bounds = [literal for literal in uses if literal.day]
    if not all(_takes_whole_days(literal, statement) for literal in bounds):
        return False
    starts = sorted(_condition(literal) for literal in bounds if literal.role == ">=")
    ends = sorted(_condition(literal) for literal in bounds if literal.role in ("<", "<="))
    return bool(uses) and starts == ends


def _condition(literal: Literal) -> tuple[int, str]:
    node = literal.comparison
    while node is not None and isinstance(node.parent, exp.And | exp.Paren):
        node = node.parent
    return id(node), literal.subject_sql


def _takes_whole_days(literal: Literal, statement: Statement) -> bool:
    """`<= '2024-12-31'` on a timestamp loses the last day, and a truncated date takes in a whole month."""
    subject = literal.subject
    is_day = isinstance(subject, exp.Date | exp.TsOrDsToDate) or (
        isinstance(subject, exp.Cast) and subject.is_type("date")
    )
    found = statement.column_of(subject.this if is_day and subject else subject)
    if found is None or re.search(r"month|quarter|week|year", found[1].name.lower()):
        return False
    return literal.role in (">=", "<") or len(literal.text) > 10 or is_day or found[1].kind == "date"


def _is_named(words: Sequence[str], statement: Statement) -> bool:
    """Whether a name such as `sales_2024` or `last_year` would go on saying the old period."""
    units = {"day", "days", "week", "weeks", "month", "months", "quarter", "year", "date", "last", "first"}
    telling = [
        word for word in words if word.isalnum() and len(word) > 1 and word not in units | {"the", "to", "of"}
    ]
    stems = [word[:3] for word in telling if word.isalpha()]
    moving = re.compile(
        r"\b(last|this|prev\w*|prior|current) (day|week|month|quarter|year)|\b([ymq]td|\d{4})\b"
    )
    return any(statement.has_name_with([word]) for word in telling + stems) or any(
        moving.search(" ".join(name)) for name in statement.names
    )
