"""A series whose last period is not over, and so looks like a fall."""

from collections.abc import Iterator

from agent.checks.dates.series import Series, series_of
from agent.checks.dates.timeline import ends_note, horizon_of, only_year, span_of
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.days import next_start, start_of
from agent.checks.reading.outline import Block
from agent.periods import DAY
from agent.present.phrases import say


def suspects(block: Block) -> Iterator[Series]:
    if (series := series_of(block)) and series.positions:
        yield series


async def confirm(series: Series, block: Block, inquiry: Inquiry) -> Finding | None:
    horizon = await horizon_of(series.origin, inquiry) if inquiry.result.rows else None
    if horizon is None:
        return None
    span = span_of(series, inquiry)
    year = only_year([(span[0][0], min(span[-1][1], horizon.last + DAY))])
    periods = series.periods(inquiry.result.rows, year)
    if periods is None and series.unit != "week":
        return None
    start = max(periods) if periods else start_of(min(horizon.last, span[-1][1] - DAY), "week")
    end = next_start(start, series.unit)
    if span[-1][1] < end and span[-1][1] <= horizon.last:
        is_partial = len(set(periods or ())) > 1  # the filter cuts it short
        note = say(inquiry.language, "The last period shown is only partly covered.")
    else:
        is_running = start <= inquiry.subject.today < end
        is_partial = start <= horizon.last and (is_running or horizon.is_silent_until(end))
        note = ends_note(horizon, inquiry)
    inquiry.last_period_incomplete |= is_partial
    return Finding("data_ends", None, note) if is_partial else None
