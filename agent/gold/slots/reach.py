"""Which other periods a query stays right for."""

import re
from dataclasses import dataclass

from sqlglot import exp

from agent.gold.slots.literals import Literal, Statement
from agent.gold.wording import Wording, number_of
from agent.periods import DAY, Period

# A query that groups by a place in one of these cycles would add up two Januaries, or two Mondays.
CYCLES = {
    "year": re.compile(
        r"(extract|date_?part)\s*\(\s*'?(month|quarter|week|doy)|'month'\s*\)|substr\w*\([\w.]+, *6,"
        r"|\b(month|monthname|quarter|week|weekofyear|dayofyear)\s*\("
        r"|'(?=[^']*(%-?[mwbjv]|mon|mm|q|[iw]w))"  # a format with a month or a week, and no year
        r"((fm|tm)?(%-?[mwbjdev]|mon|mm|dd|q|[iw]w)[-/., ]*|[ft]mmonth)+'"
    ),
    "month": re.compile(
        r"(extract|date_?part)\s*\(\s*'?day\b|\b(day|dayofmonth)\s*\("
        r"|'(%-?[de]|(fm)?dd)'|substr\w*\([\w.]+, *9,"
    ),
    "week": re.compile(r"\b(iso)?dow\b|\b(dayofweek|dayname|weekday)\s*\(|'(%[wau]|dy|fmday)'|'day'\s*\)"),
    "day": re.compile(r"(extract|date_?part)\s*\(\s*'?hour|\bhour\s*\(|'(%h|hh24)(:00)?'"),
}
LONGEST = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}  # in days
GRAINS = {
    "day": re.compile(r"\b(daily|dau|(by|per|each|every|a) day)\b"),
    "week": re.compile(r"\b(weekly|wau|(by|per|each|every|a) week)\b"),
    "month": re.compile(r"\b(monthly|mau|mrr|arr|(by|per|each|every|a) month)\b"),
    "quarter": re.compile(r"\b(quarterly|(by|per|each|every|a) quarter)\b"),
    "year": re.compile(r"\b(yearly|annual(ly)?|(by|per|each|every|a) year)\b"),
}
SAME_LENGTH = 0.11  # February is as long as January, give or take this share


@dataclass(frozen=True)
class Reach:
    cycles: tuple[str, ...]  # the period must lie within one of each
    days: int | None  # it must be about this long

    def allows(self, period: Period) -> bool:
        if self.days and abs(_days(period) - self.days) > self.days * SAME_LENGTH:
            return False
        return all(_lies_within(period, cycle) for cycle in self.cycles)


def reach_of(question: Wording, statement: Statement, period: Period) -> Reach:
    """A query that already spans several weeks means to add up their Mondays."""
    used = [cycle for cycle, pattern in CYCLES.items() if pattern.search(statement.sql.lower())]
    cycles = tuple(cycle for cycle in used if cycle == "year" or _days(period) <= LONGEST[cycle])
    return Reach(cycles, _days(period) if _needs_its_length(question, statement, period) else None)


def is_length_of(period: Period, stray: Literal) -> bool:
    """As the 12 of "ordered in every month of 2024" is, and the 60 that averages the last 60 days."""
    counts = stray.subject is None or stray.subject.find(exp.Count) is not None
    lengths = {round(_days(period) / days) for days in LONGEST.values()} - {0, 1}
    return counts and stray.role not in ("layout", "limit") and stray.number in lengths


def _needs_its_length(question: Wording, statement: Statement, period: Period) -> bool:
    """The monthly revenue of March is one sum, and a series with `LIMIT 31` would be cut short."""
    text = " ".join(question.words)
    grains = [LONGEST[grain] for grain, pattern in GRAINS.items() if pattern.search(text)]
    asked = {1, *map(number_of, question.words)}
    is_capped = any(literal.role == "limit" and literal.number not in asked for literal in statement.literals)
    return any(is_capped or days >= _days(period) for days in grains)


def _lies_within(period: Period, cycle: str) -> bool:
    first, last = period.start, period.end - DAY
    if cycle == "year":
        return first.year == last.year
    if cycle == "month":
        return first.replace(day=1) == last.replace(day=1)
    return _days(period) <= LONGEST[cycle]


def _days(period: Period) -> int:
    return (period.end - period.start).days
