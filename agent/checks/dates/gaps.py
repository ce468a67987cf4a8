"""Periods with no rows vanish from a series: averages rise, and "the previous one" is the wrong one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Literal

from sqlglot import exp

from agent.checks.dates.series import Series, series_of
from agent.checks.dates.timeline import horizon_of, only_year, span_of
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.buckets import bucket_of
from agent.checks.reading.days import UNITS, day_of, next_start, start_of
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.syntax import Node, columns_in, core, counted_distinct, is_sum_or_count, window_of
from agent.checks.reading.windows import ALWAYS, starts_in
from agent.periods import DAY
from agent.present.phrases import say
from agent.warehouse.result import Row

MAX_PERIODS = 2000
MAX_DAYS = 20_000  # a longer series has a placeholder date in it
ASKS_FOR_ACTIVE = (
    r"(active|trading|business|working) (day|week|month)s?|(day|week|month)s (with|when|in which)"
)
REPAIR = (
    "Some periods have no rows, so they are missing from the series instead of being zero, which distorts "
    "the average or the comparison with the previous period. Divide the total by the number of calendar "
    "periods, or LEFT JOIN from a list of all the periods and COALESCE to 0."
)


type Use = Literal["shown", "averaged", "neighbours"]


def suspects(block: Block) -> Iterator[tuple[Series, Use]]:
    series = series_of(block)
    if series and not block.having and any(is_sum_or_count(node) for node in block.aggregates):
        readers = [block, *(reader for reader in block.readers if len(reader.sources) == 1)]
        calls = [call for reader in readers for call in _calls_on(reader, block)]
        if any(window_of(call) for call in calls):
            yield series, "neighbours"
        elif calls and not (series.unit == "day" and series.other_keys):
            yield series, "averaged"
        elif block.is_root and not series.other_keys and not block.limit:
            yield series, "shown"
    yield from _divided_by_periods(block)


def _calls_on(reader: Block, block: Block) -> Iterator[Node]:
    for call in reader.find(exp.Avg, exp.Lag, exp.Lead):
        home, measure = reader.trace(core(call.this))
        if home is block and is_sum_or_count(measure):
            yield call


def _divided_by_periods(block: Block) -> Iterator[tuple[Series, Use]]:
    """`SUM(total) / COUNT(DISTINCT month)` is the same average, written in one block."""
    for division in [] if block.group_keys else block.find(exp.Div):
        key = counted_distinct(core(division.expression))
        if key and (bucket := bucket_of(block, key)) and bucket.period in UNITS:
            yield Series(block, bucket.origin, bucket.period, (key,), bucket.is_numbered), "averaged"


async def confirm(suspect: tuple[Series, Use], block: Block, inquiry: Inquiry) -> Finding | None:
    series, use = suspect
    year = only_year(span_of(series, inquiry))
    if series.is_numbered and len(series.keys) == 1 and year is None:
        return None  # all Januaries together are no series
    if use == "shown":
        return await _shown(series, series.periods(inquiry.result.rows, year), inquiry)
    if inquiry.says(ASKS_FOR_ACTIVE) or not await _has_gaps(series, use, inquiry):
        return None
    note = say(inquiry.language, "Periods in which nothing was recorded are skipped, not counted as zero.")
    return Finding("gaps", REPAIR, note)


async def _has_gaps(series: Series, use: Use, inquiry: Inquiry) -> bool:
    groups = await _periods_by_group(series, inquiry)
    expected = await _expected(series, set().union(*groups), inquiry) if groups else []
    slack = series.unit == "week"  # the query's weeks may start on another day than Monday
    for present in groups:
        first, last = (min(present), max(present)) if use == "neighbours" else ALWAYS
        if bisect_right(expected, last) - bisect_left(expected, first) > len(present) + slack:
            return True
    return False


async def _periods_by_group(series: Series, inquiry: Inquiry) -> list[set[date]]:
    block, others = series.block, series.other_keys
    first_day = exp.Min(this=columns_in(series.keys[-1])[0].copy())
    grouped = f"{rows_of(block)} GROUP BY {block.sql(*series.keys, *others)}"
    rows = await inquiry.rows(block, f"SELECT {block.sql(first_day, *others)} {grouped}", MAX_PERIODS) or ()
    groups: dict[Row, set[date]] = defaultdict(set)
    for row in rows if len(rows) < MAX_PERIODS else ():
        if day := day_of(row[0]):
            groups[row[1:]].add(start_of(day, series.unit))
    return list(groups.values())


async def _expected(series: Series, present: set[date], inquiry: Inquiry) -> list[date]:
    """The periods that the query covers, within those for which the table has any data."""
    span, first, last = span_of(series, inquiry), min(present), max(present)
    # A week may be labelled by its last day, so only those between the ones present are certain.
    has_edges = span[0][0] > date.min and series.unit != "week"
    if has_edges and span[0][0] < first:
        column, table = inquiry.names(series.origin)
        rows = await inquiry.recall(f"SELECT MIN({column}) FROM {table}")
        first = (day_of(rows[0][0]) if rows else None) or first
    ends_early = has_edges and next_start(last, series.unit) < span[-1][1]
    if ends_early and (horizon := await horizon_of(series.origin, inquiry)):
        last = max(last, min(horizon.last, inquiry.subject.today))
    windows = [(max(start, first), min(end, last + DAY)) for start, end in span]
    if (last - max(first, span[0][0])).days > MAX_DAYS:
        return []
    weekday = min(present).weekday()
    return sorted({day for w in windows if w[0] < w[1] for day in starts_in(w, series.unit, weekday)})


async def _shown(series: Series, periods: list[date] | None, inquiry: Inquiry) -> Finding | None:
    if not periods or inquiry.result.truncated or not inquiry.may_show(series.origin):
        return None
    expected = await _expected(series, set(periods), inquiry)
    empty = sorted(set(expected) - set(periods))
    if not empty:
        return None
    inquiry.filled = _filled(series, periods, empty, inquiry.result.rows)
    note = say(
        inquiry.language,
        "Nothing was recorded in {count} of the {total} periods.",
        count=len(empty),
        total=len(expected),
    )
    return Finding("gaps", None, note)


def _filled(
    series: Series, periods: list[date], empty: list[date], rows: tuple[Row, ...]
) -> tuple[Row, ...] | None:
    """The rows with a zero for each empty period, if they are sums and counts in order of time."""
    outputs: list[Node] = series.block.select.expressions
    measures = [output for i, output in enumerate(outputs) if i not in series.positions]
    is_in_order = len(periods) == len(rows) and periods in (sorted(periods), sorted(periods, reverse=True))
    if not is_in_order or len(empty) > MAX_PERIODS or not all(is_sum_or_count(node) for node in measures):
        return None
    by_period = dict(zip(periods, rows, strict=True)) | {day: series.zero_row(day, rows[0]) for day in empty}
    return tuple(by_period[day] for day in sorted(by_period, reverse=periods[0] > periods[-1]))
