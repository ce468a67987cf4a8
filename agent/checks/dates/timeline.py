"""Dates that only the warehouse knows: what a relative bound comes to, and where a table's data ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from agent.checks.dates.series import Series
from agent.checks.inquiry import Inquiry
from agent.checks.reading.bounds import Bound, date_bounds
from agent.checks.reading.days import day_of
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import with_ctes
from agent.checks.reading.sources import Origin
from agent.checks.reading.windows import ALWAYS, DateFilter, Window, date_filters, measured_filters
from agent.periods import DAY, Period, describe_dates
from agent.present.phrases import say

RECENT_ROWS = 30


@dataclass(frozen=True)
class Horizon:
    last: date
    pace: timedelta  # the usual time from one row to the next

    def is_silent_until(self, end: date, patience: int = 1) -> bool:
        """Whether rows would have been expected between the last one and `end`, which is exclusive."""
        return end - self.last - DAY > self.pace * patience


async def work_out_bounds(inquiry: Inquiry) -> None:
    """The warehouse works out relative dates itself, so they are the ones that the query used."""
    relative = []
    for bound in (bound for block in inquiry.outline.blocks for bound in date_bounds(block)):
        if bound.literal is not None:
            inquiry.bound_values[bound] = bound.literal
        elif bound.reads_data:
            inquiry.bound_values[bound] = await _read_from_data(bound, inquiry)
        else:
            relative.append(bound)
    texts = list(dict.fromkeys(bound.sql for bound in relative))
    if texts and (rows := await inquiry.recall(f"SELECT {', '.join(texts)}")):
        values = dict(zip(texts, rows[0], strict=True))
        inquiry.bound_values |= {bound: values[bound.sql] for bound in relative}


async def _read_from_data(bound: Bound, inquiry: Inquiry) -> object:
    block = bound.block
    sources = [source.node for source in dict.fromkeys(f.source for f in block.fields_in(bound.value))]
    sql = f"SELECT {bound.sql} FROM {block.sql(*sources)}" if sources else f"SELECT {bound.sql}"
    rows = await inquiry.recall(with_ctes(block, sql)) if inquiry.may_probe else None
    return rows[0][0] if rows else None


def windows_of(filters: Iterable[DateFilter], inquiry: Inquiry) -> list[Window]:
    return sorted({window for found in filters for window in found.windows(inquiry.bound_values)})


def dates_used(inquiry: Inquiry) -> tuple[tuple[date | None, date | None], ...]:
    shown = [found for found in measured_filters(inquiry.outline) if inquiry.may_show(found.origin)]
    return tuple(
        (None if start == date.min else start, None if end == date.max else end - DAY)
        for start, end in windows_of(shown, inquiry)
    )


def periods_asked(inquiry: Inquiry) -> list[Period]:
    subject = inquiry.subject
    return subject.calendar.find_periods(subject.question, subject.today)


async def horizon_of(origin: Origin, inquiry: Inquiry, fresh: bool = False) -> Horizon | None:
    """From the whole table, not the filtered rows: a quiet segment is not missing data."""
    if not inquiry.may_show(origin) or "birth" in origin.column.name.lower():
        return None
    column, table = inquiry.names(origin)
    sql = f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL ORDER BY 1 DESC LIMIT {RECENT_ROWS}"
    days = [day for row in await inquiry.recall(sql, RECENT_ROWS, fresh) or () if (day := day_of(row[0]))]
    return Horizon(days[0], DAY * ((days[0] - days[-1]).days // len(days))) if days else None


def written(day: date, inquiry: Inquiry) -> str:
    return describe_dates(day, day, inquiry.language)


def ends_note(horizon: Horizon, inquiry: Inquiry) -> str:
    if horizon.last >= inquiry.subject.today:
        return say(inquiry.language, "The latest period is not over yet.")
    day = written(horizon.last, inquiry)
    return say(inquiry.language, "The data runs only to {day}, so the latest period is incomplete.", day=day)


def span_of(series: Series, inquiry: Inquiry) -> list[Window]:
    """The stretches of time that a series' rows are taken from."""
    for found in (found for block in _feeders(series.block) for found in date_filters(block)):
        if found.is_where and found.origin == series.origin:
            return windows_of([found], inquiry) or [ALWAYS]
    return [ALWAYS]


def _feeders(block: Block) -> list[Block]:
    found = [block]
    for reader in found:
        found += {source.inner for source in reader.sources if source.inner} - set(found)
    return found


def only_year(windows: list[Window]) -> int | None:
    year = windows[0][0].year
    return year if (windows[-1][1] - DAY).year == year else None
