"""Dates among a query's literals, and whether they were right only on the day that they were written."""

import re
from collections.abc import Sequence

from agent.gold.slots.literals import Literal, is_year
from agent.gold.wording import Wording
from agent.periods import DAY, MONTHS, Period

SECONDS_A_YEAR = 31_556_952
YEAR_OF = re.compile(r"year|\byr\b|_yr\b|'%y'|'yyyy'|substr\w*\(.*, 1, 4\)")
YEAR_LIKE = re.compile(r"season|vintage|cohort|(?<![a-z])fy(?![a-z])")
PART_OF_YEAR = re.compile(
    r"(extract|date_?part)\s*\(\s*'?(month|quarter|week|doy)|\b(month|monthname|quarter|week)\s*\("
    r"|'(%[mwbj]|mm|mon|q)(-%d|-dd)?'|'month'\s*\)|substr\w*\([\w.]+, *6,"
    r"|(month|quarter|week)(_?n[oubmer]+)?\W?$"
)
DATED = re.compile(
    r"(?<![\d.])((?:19|20|21)\d\d)(?:[-/]\d\d?\b|[01]\d[0-3]\d$|(?:0[1-9]|1[0-2])$|-?[qw]\d|-?%)"
    r"|(?:\d/|\bfy ?|\bq\d[ -])((?:19|20)\d\d)\b",
    re.I,
)
DATE_KEY = re.compile(r"date|day|time|week|month|quarter|year|period|fy")
NAMED_PART = re.compile(rf"({'|'.join(MONTHS)})[a-z]{{0,6}}|[qh][1-4]|fy ?\d\d", re.I)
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


def has_stale_dates(question: Wording, fixed: Sequence[Literal], periods: Sequence[Period]) -> bool:
    """Whether these literals, which are no slots, may stand for a period that moves with the calendar.

    Tally cannot list every way to say "last month", so a date passes only if the question spells it out.
    """
    dated = [literal for literal in fixed if years_in(literal)]
    names_a_part = any(map(names_part_of_year, fixed))
    if any(period.relative for period in periods):
        return bool(dated) or names_a_part or any(_is_unsaid_name(literal, question) for literal in fixed)
    all_spelt = all(_is_spelt(literal, question, periods) for literal in dated)
    if RELATIVE.search(question.text):  # "since 2020" may have a start, and nothing else
        return names_a_part or not all_spelt or any(literal.role not in (">", ">=") for literal in dated)
    return not all_spelt


def years_in(literal: Literal) -> set[int]:
    number, subject = literal.number, literal.subject_sql
    if number and is_year(number):
        means_year = literal.is_string or not subject or YEAR_OF.search(subject) or YEAR_LIKE.search(subject)
        return {int(number)} if means_year and literal.role != "limit" else set()
    if year := _year_of_unix_time(literal):
        return {year}
    is_id = re.search(r"id\W?$", subject) and not DATE_KEY.search(subject)
    if is_id and not literal.is_string:
        return set()
    found = [*DATED.findall(literal.text), WRITTEN_DATE.findall(literal.text)]
    return {int(year) for groups in found for year in groups if year} - {1900, 1970}


def names_part_of_year(literal: Literal) -> bool:
    """As the 6 of `month = 6` does."""
    is_part = PART_OF_YEAR.search(literal.subject_sql)
    return bool(is_part) and literal.role == "=" and literal.number is not None


def _is_unsaid_name(literal: Literal, question: Wording) -> bool:
    """Such as `quarter = 'Q2'` for "this quarter"."""
    is_name = NAMED_PART.fullmatch(literal.text) and DATE_KEY.search(literal.subject_sql)
    return bool(is_name) and literal.role == "=" and literal.text.lower() not in question.words


def _year_of_unix_time(literal: Literal) -> int | None:
    number = literal.number
    if number is None or number % 1 or literal.role not in (">", ">=", "<", "<=", "other"):
        return None
    seconds = number / 1000 if number > 10**12 else number
    is_time = 10**9 < seconds < 2.2 * 10**9 and number % 10**7  # a round number is an amount
    return 1970 + int(seconds / SECONDS_A_YEAR) if is_time else None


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
