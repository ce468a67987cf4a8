"""A date bound that loses the period's last day, or takes in the day after it."""

from collections.abc import Iterator
from datetime import date, time

from sqlglot import exp

from agent.checks.dates.timeline import periods_asked, written
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.bounds import Bound, date_bounds
from agent.checks.reading.days import moment_of
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_near
from agent.periods import DAY
from agent.present.phrases import say

HALF_OPEN = "Use a half-open range: >= the first day AND < the day after the last."


def suspects(block: Block) -> Iterator[Bound]:
    for bound in date_bounds(block):
        is_upper = bound.operator in (exp.LTE, exp.EQ, exp.LT) and not isinstance(bound.predicate, exp.Like)
        if is_upper and bound.bucket.unit in ("instant", "day"):
            yield bound


async def confirm(bound: Bound, block: Block, inquiry: Inquiry) -> Finding | None:
    moment = moment_of(inquiry.bound_values.get(bound))
    if moment is None or moment.time() != time.min or not inquiry.may_show(bound.bucket.origin):
        return None
    day, origin = moment.date(), bound.bucket.origin
    if bound.operator is exp.LT:
        if day.month == (day + DAY).month or not _ends_on(day, inquiry):
            return None
        return await _lost(bound, day, f"The bound on {origin} leaves out the period's last day.", inquiry)
    if bound.operator is exp.LTE and day.day == 1 and _ends_on(day - DAY, inquiry):
        return await _extra(bound, day, inquiry)
    is_plain_date = origin.column.kind == "date" and inquiry.outline.dialect != "sqlite"
    if bound.bucket.unit == "day" or is_plain_date:
        return None
    problem = f"{origin} has a time of day, so a bound that is only a date loses rows of that date."
    return await _lost(bound, day, problem, inquiry)


def _ends_on(day: date, inquiry: Inquiry) -> bool:
    """Whether the question names a period with this last day, and none that would explain the bound."""
    periods = periods_asked(inquiry)
    is_explained = any(period.end - period.start == DAY or period.start == day + DAY for period in periods)
    return not is_explained and any(period.end == day + DAY for period in periods)


async def _has_rows(bound: Bound, day: date, inquiry: Inquiry, *, passing: bool) -> bool | None:
    block = bound.block
    tested, test = block.sql(bound.tested), block.sql(bound.predicate)
    condition = f"{tested} >= '{day}' AND {tested} < '{day + DAY}' AND {'' if passing else 'NOT '}({test})"
    return await inquiry.exists(block, rows_near(block, bound.predicate, bound.tested, condition))


async def _lost(bound: Bound, day: date, problem: str, inquiry: Inquiry) -> Finding | None:
    if not await _has_rows(bound, day, inquiry, passing=False):
        return None
    last = written(day, inquiry)
    note = say(inquiry.language, "This leaves out records from {day}, the last day.", day=last)
    return Finding("last_day", f"{problem} {HALF_OPEN}", note)


async def _extra(bound: Bound, day: date, inquiry: Inquiry) -> Finding | None:
    if not await _has_rows(bound, day, inquiry, passing=True):
        return None
    note = say(inquiry.language, "This also takes in records from {day}.", day=written(day, inquiry))
    problem = f"The bound on {bound.bucket.origin} takes in the first day after the period."
    return Finding("last_day", f"{problem} {HALF_OPEN}", note)
