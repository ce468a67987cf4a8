"""The shape of a result: what is measured, along what, and split by what. Rows are never merged."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

from agent.answer import Part
from agent.present import columns
from agent.present.charts.dates import Timeline, read_timeline, stand_ins
from agent.present.columns import Unit, holds_amounts, is_number, subject, title_of, unit_of
from agent.present.numbers import Style, format_column
from agent.present.phrases import say
from agent.present.text import shorten

_LIMIT = re.compile(r"\b(?:limit|fetch\s+(?:first|next))\s+(\d{1,9})", re.IGNORECASE)
_ORDER = re.compile(r"\border\s+by\b", re.IGNORECASE)
_COMPARABLE_SCALE = 20


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    values: tuple[float | None, ...]
    unit: Unit
    additive: bool

    @cached_property
    def present(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @cached_property
    def is_sorted(self) -> bool:
        return len(set(self.present)) > 1 and _is_monotonic(self.present)

    @property
    def is_whole(self) -> bool:
        return all(value.is_integer() for value in self.present)

    def shares_axis_with(self, other: Measure) -> bool:
        low, high = sorted(max(map(abs, measure.present)) for measure in (self, other))
        alike = self.unit != "plain" or subject(self.name) == subject(other.name)
        alike = alike or (self.is_whole == other.is_whole and self.additive and other.additive)
        return self.unit == other.unit and alike and high <= low * _COMPARABLE_SCALE


@dataclass(frozen=True)
class Dimension:
    name: str
    values: tuple[Any, ...]
    timeline: Timeline | None = None
    is_sequence: bool = False  # its values follow one another, so a line may join them

    @property
    def title(self) -> str:
        return title_of(self.name)

    @cached_property
    def distinct(self) -> list[Any]:
        return list(dict.fromkeys(self.values))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.values)

    @property
    def is_placed(self) -> bool:
        """Whether each value has its own place along the axis, as dates and hours do."""
        are_numbers = self.is_sequence and all(is_number(v) and -1e15 < v < 1e15 for v in self.values)
        return bool(self.timeline) or are_numbers

    def labels(self, values: Sequence[Any], style: Style) -> list[str]:
        none = say(style.language, "(none)")
        if self.timeline:
            return [self.timeline.label(moment, style.language) if moment else none for moment in values]
        is_label = columns.names_a_label(self.name, values)
        texts = format_column(values, self.name, style, "label" if is_label else "plain")
        return [
            none if value is None else shorten(text, 120) for value, text in zip(values, texts, strict=True)
        ]


@dataclass(frozen=True)
class Shape:
    measures: tuple[Measure, ...]  # in the result's order
    lead: Measure  # the one that the answer is about
    axis: Dimension | None
    split: Dimension | None  # one series for each of its values
    is_complete: bool  # no row is missing to truncation or a LIMIT
    is_ordered: bool  # by the query
    is_listing: bool  # records with many attributes, where a chart is seldom wanted

    @property
    def adds_up(self) -> bool:
        return self.lead.additive and self.is_complete

    @cached_property
    def drawn(self) -> list[Measure]:
        """The lead, and the measures that can be read on its axis."""
        others = [m for m in self.measures if m is not self.lead and m.shares_axis_with(self.lead)]
        kept = [self.lead, *([] if self.split else others[:3])]
        return [measure for measure in self.measures if any(measure is other for other in kept)]


def read_shape(part: Part, style: Style) -> Shape | None:
    measures, dimensions = _read_columns(part, style)
    if not measures:
        return None
    if not dimensions and len(measures) > 1 and _counts_up(measures[0]):
        first = measures.pop(0)
        dimensions = [Dimension(first.name, first.values, is_sequence=True)]
    lead = _find_lead(measures, part.draft.headline)
    limits = [int(count) for count in _LIMIT.findall(part.result.sql)]
    is_complete = not part.result.truncated and not any(1 < n <= len(part.result.rows) for n in limits)
    dimensions = _worth_showing(_join_calendar(dimensions, style))
    axis, split = _arrange(dimensions, style)
    if axis and not split and _is_ranking(axis, lead, is_complete):
        axis = Dimension(axis.name, tuple(axis.labels(axis.values, style)))
    is_ordered, is_listing = bool(_ORDER.search(part.result.sql)), len(dimensions) > 2 and not lead.is_sorted
    return Shape(tuple(measures), lead, axis, split, is_complete, is_ordered, is_listing)


def _read_columns(part: Part, style: Style) -> tuple[list[Measure], list[Dimension]]:
    measures, dimensions = [], []
    for at, (name, *values) in enumerate(zip(part.result.columns, *part.result.rows, strict=True)):
        types = set(map(type, values)) - {type(None)}
        if types == {timedelta}:
            measures.append(_duration(name, values, at in part.additive))
        elif holds_amounts(name, values):
            unit = unit_of(name, values, style.currency)
            measures.append(Measure(name, title_of(name), _drawable(values), unit, at in part.additive))
        elif types.isdisjoint({list, dict, bytes}) and types:
            dimensions.append(_dimension(name, values))
    return [measure for measure in measures if measure.present], dimensions


def _drawable(values: Sequence[Any]) -> tuple[float | None, ...]:
    """Matplotlib's scales overflow near the ends of a float's range."""
    numbers = (math.nan if v is None or (type(v) is int and abs(v) > 1e100) else float(v) for v in values)
    return tuple((n if abs(n) > 1e-100 else 0.0) if abs(n) < 1e100 else None for n in numbers)


def _duration(name: str, values: list[timedelta | None], additive: bool) -> Measure:
    longest = max(abs(value.total_seconds()) for value in values if value is not None)
    sizes = {"d": 86_400, "h": 3600, "min": 60}
    unit, seconds = next(((unit, size) for unit, size in sizes.items() if longest >= 2 * size), ("s", 1))
    counts = tuple(None if value is None else value.total_seconds() / seconds for value in values)
    return Measure(name, f"{title_of(name)} ({unit})", counts, "plain", additive)


def _dimension(name: str, values: Sequence[Any]) -> Dimension:
    """Rows without a date have no place on a timeline: their value is None."""
    if timeline := read_timeline(name, [value for value in values if value is not None]):
        unknown = stand_ins(timeline.moments) if timeline.grain != "year" else set()
        moments = (None if moment in unknown else moment for moment in timeline.moments)
        return Dimension(name, tuple(None if v is None else next(moments) for v in values), timeline, True)
    comparable = tuple(value if value == value else None for value in values)  # NaN equals nothing
    return Dimension(name, comparable, is_sequence=subject(name) in columns.CALENDAR_WORDS)


def _counts_up(measure: Measure) -> bool:
    """As the first column of `SELECT stars, count(*) ... GROUP BY 1` does."""
    values = measure.present
    in_order = len(set(values)) == len(measure.values) > 1 and _is_monotonic(values)
    return in_order and not measure.additive and (measure.is_whole or len(values) <= 12)


def _is_monotonic(values: Sequence[Any]) -> bool:
    return all(a <= b for a, b in pairwise(values)) or all(a >= b for a, b in pairwise(values))


def _find_lead(measures: list[Measure], headline: str) -> Measure:
    named = [m for name in re.findall(r"\{([^{}:]+)", headline) for m in measures if m.name == name]
    ranked = [measure for measure in measures if measure.is_sorted and len(measure.values) > 3]
    return (named or ranked or [m for m in measures if m.unit == "money"] or measures)[0]


def _join_calendar(dimensions: list[Dimension], style: Style) -> list[Dimension]:
    """A year column beside a month or quarter number is one timeline."""
    years = [d for d in dimensions if d.timeline and d.timeline.grain == "year" and None not in d.values]
    for inner in dimensions if years else ():
        mark = "Q" if subject(inner.name) == "quarter" else ""
        if mark or subject(inner.name) in columns.MONTH_WORDS:
            numbers = [label.removeprefix("Q") for label in inner.labels(inner.values, style)]
            texts = [f"{year.year}-{mark}{n}" for year, n in zip(years[0].values, numbers, strict=True)]
            if (joined := _dimension("quarter" if mark else "month", texts)).timeline:
                rest = [d for d in dimensions if d is not inner and d is not years[0]]
                return [replace(joined, name=inner.name), *rest]
    return dimensions


def _worth_showing(dimensions: list[Dimension]) -> list[Dimension]:
    """Without columns that never change, and without ids where there are names."""
    varying = [d for d in dimensions if len(d.distinct) > 1] or dimensions[:1]
    named = [d for d in varying if d.is_sequence or not columns.is_id(d.name)]
    return named if any(not d.is_sequence for d in named) else varying


def _arrange(dimensions: list[Dimension], style: Style) -> tuple[Dimension | None, Dimension | None]:
    if len(dimensions) < 2:
        return next(iter(dimensions), None), None
    first, second = dimensions[:2]
    is_full_name = columns.is_full_name([first.name, second.name])
    if len(dimensions) == 2 and not is_full_name and (grid := _as_grid(first, second)):
        return grid
    if first.is_unique and not first.is_sequence and not is_full_name:
        return first, None
    used = dimensions[:2] if is_full_name else dimensions[:3]
    labels = zip(*(d.labels(d.values, style) for d in used), strict=True)
    name = "" if is_full_name else " · ".join(d.title for d in used)
    return Dimension(name, tuple(map((" " if is_full_name else " · ").join, labels))), None


def _as_grid(first: Dimension, second: Dimension) -> tuple[Dimension, Dimension] | None:
    """The axis and the split, if each row is one cell of a table of the two."""
    count = len(first.values)
    if first.is_unique or second.is_unique or len(set(zip(first.values, second.values, strict=True))) < count:
        return None
    split, axis = sorted((second, first), key=lambda d: (d.is_sequence, len(d.distinct)))
    if len(axis.distinct) <= 3 < len(split.distinct):  # this year against last, for each of many
        axis, split = split, axis
    if split.is_sequence or not axis.is_sequence:
        return (axis, split) if count >= 0.25 * len(axis.distinct) * len(split.distinct) else None
    return axis, split


def _is_ranking(axis: Dimension, lead: Measure, is_complete: bool) -> bool:
    """The five best months are not a stretch of time, and no line may join them."""
    if not axis.is_sequence or not lead.is_sorted:
        return False
    known = [value for value in axis.values if value is not None]
    if axis.timeline or all(map(is_number, known)):
        return not is_complete and not _is_monotonic(known)
    return not _is_monotonic([str(value) for value in known])
