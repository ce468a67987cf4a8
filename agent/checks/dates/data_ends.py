"""A period that lies after the data ends, or that the data covers only in part."""

from collections.abc import Iterator
from datetime import date

from sqlglot import exp

from agent.checks.dates.timeline import Horizon, ends_note, horizon_of, periods_asked, windows_of, written
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.bounds import date_bounds
from agent.checks.reading.outline import Block
from agent.checks.reading.sources import Origin
from agent.checks.reading.windows import DateFilter, Window, measured_filters
from agent.periods import DAY
from agent.present.phrases import say

NOTABLE_SHARE = 0.1  # of a period, missing
PERIOD_DAYS = {7, 14, 28, 29, 30, 31, 89, 90, 91, 92, 365, 366}  # a week, a fortnight, a month, ...
MONTHS_DIFFER_DAYS = 3


def suspects(block: Block) -> Iterator[list[DateFilter]]:
    """All the query's filters on one column, since the periods compared may be in different blocks."""
    if block.is_first:
        filters = measured_filters(block.outline)
        for origin in dict.fromkeys(found.origin for found in filters):
            yield [found for found in filters if found.origin == origin]


async def confirm(filters: list[DateFilter], block: Block, inquiry: Inquiry) -> Finding | None:
    windows = windows_of(filters, inquiry)
    if not windows or windows[-1][0] == date.min:
        return None
    horizon = await horizon_of(filters[0].origin, inquiry, fresh=inquiry.found_nothing)
    if horizon is None or windows[-1][1] <= horizon.last + DAY:
        return None
    if windows[-1][0] > horizon.last:
        return _after(windows, horizon, inquiry)
    earlier = [window for window in windows[:-1] if window[0] > date.min and window[1] <= windows[-1][0]]
    if earlier and not any(map(_picks_members, filters)):
        return _compared(filters[0].origin, windows[-1], earlier[-1], horizon, inquiry)
    return _partial(filters, windows[-1], horizon, inquiry)


def _picks_members(found: DateFilter) -> bool:
    """Those who "bought last year but not this year" have two periods too, but no figures to compare."""
    select = found.block.select
    is_nested = select.find_ancestor(exp.In, exp.Exists, exp.Except, exp.Intersect) is not None
    return is_nested or not any(block.aggregates for block in (found.block, *found.block.readers))


def _after(windows: list[Window], horizon: Horizon, inquiry: Inquiry) -> Finding | None:
    today, (start, end) = inquiry.subject.today, windows[-1]
    if start <= today and not horizon.is_silent_until(min(end, today + DAY), patience=2):
        return None  # a lull of the usual length: the zero is true
    if windows[0][0] > horizon.last and inquiry.found_nothing:
        inquiry.no_data_after = horizon.last
    return Finding("data_ends", None, _no_data_note(horizon, inquiry), is_grave=True)


def _no_data_note(horizon: Horizon, inquiry: Inquiry) -> str:
    return say(inquiry.language, "There is no data after {day}.", day=written(horizon.last, inquiry))


def _compared(
    origin: Origin, latest: Window, other: Window, horizon: Horizon, inquiry: Inquiry
) -> Finding | None:
    elapsed, whole = (horizon.last + DAY - latest[0]).days, (other[1] - other[0]).days
    is_open = latest[1] == date.max
    is_alike = (
        whole in PERIOD_DAYS if is_open else abs((latest[1] - latest[0]).days - whole) <= MONTHS_DIFFER_DAYS
    )
    if not is_alike or whole - elapsed <= max(horizon.pace.days, whole // 365):
        return None
    inquiry.last_period_incomplete = True
    if 1 - elapsed / whole < NOTABLE_SHARE:
        return Finding("data_ends", None, ends_note(horizon, inquiry))
    extent = f"ends on {horizon.last}, {elapsed} days" if inquiry.may_send(origin) else "ends part of the way"
    repair = (
        f"The data in {origin} {extent} into the later period, which is compared with a whole one. "
        "Compare the same number of days from the start of each, and say so in the headline."
    )
    note = say(inquiry.language, "This compares a whole period with one that the data covers only in part.")
    return Finding("data_ends", repair, note)


def _partial(filters: list[DateFilter], window: Window, horizon: Horizon, inquiry: Inquiry) -> Finding | None:
    start, end = window[0], _intended_end(window, inquiry)
    missing = (end - horizon.last).days - 1
    if missing <= NOTABLE_SHARE * (end - start).days or not horizon.is_silent_until(end):
        return None
    bounds = [bound for found in filters for bound in date_bounds(found.block)]
    if window[1] == date.max and any(bound.reads_data for bound in bounds):
        # Counted back from the last row, the period is whole. It is only not as recent as it sounds.
        return Finding("data_ends", None, _no_data_note(horizon, inquiry))
    return Finding("data_ends", None, ends_note(horizon, inquiry))


def _intended_end(window: Window, inquiry: Inquiry) -> date:
    """`>= '2025-01-01'` is how "in 2025" is often written when the data goes no further."""
    if window[1] != date.max:
        return window[1]
    today = inquiry.subject.today
    # "After 2002" names a period that ends where the window starts, and so promises no end at all.
    ends = [period.end for period in periods_asked(inquiry) if period.end >= window[0]]
    return min(max(ends, default=today), today)
