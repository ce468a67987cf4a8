"""The points and series that a chart has room for, and a note on whatever it has not."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agent.answer import ChartKind
from agent.present.charts.dates import calendar_order
from agent.present.charts.kinds import MOST_CATEGORIES, MOST_GROUPED_SERIES, MOST_SERIES
from agent.present.charts.shape import Dimension, Shape
from agent.present.numbers import Style, format_number
from agent.present.phrases import say

_MOST_STACKS = 12
_MOST_CATEGORY_BARS = 28
_OTHER_DWARFS_AT = 1.5

type Cells = Mapping[Any, float]  # a series' value at each key that it has


@dataclass(frozen=True)
class Series:
    name: str
    values: tuple[float | None, ...]  # one for each point; None where there is no value
    is_other: bool = False


@dataclass(frozen=True)
class Points:
    keys: tuple[Any, ...]  # values of the axis
    series: tuple[Series, ...]
    notes: tuple[str, ...] = ()

    def pick(self, chosen: Sequence[int]) -> Points:
        series = (replace(one, values=tuple(one.values[at] for at in chosen)) for one in self.series)
        return Points(tuple(self.keys[at] for at in chosen), tuple(series), self.notes)

    def noting(self, note: str) -> Points:
        return replace(self, notes=(*self.notes, note))

    def sizes(self) -> list[float]:
        return [sum(series.values[at] or 0 for series in self.series) for at in range(len(self.keys))]

    def largest_first(self) -> Points:
        sizes = self.sizes()
        return self.pick(sorted(range(len(sizes)), key=lambda at: -sizes[at]))


def choose_points(shape: Shape, axis: Dimension, kind: ChartKind, style: Style) -> Points:
    if shape.split:
        points = _pivot(shape, axis, shape.split, kind, style)
    else:
        points = Points(axis.values, tuple(Series(m.title, m.values) for m in shape.drawn))
    points = _in_sequence(points, axis, style) if axis.is_sequence else points
    if kind == "pie":
        return points.largest_first()
    return points if axis.is_sequence else _as_categories(points, shape, kind, style)


def name_other(count: int, style: Style) -> str:
    return say(style.language, "Other ({count})", count=format_number(count, style))


def _pivot(shape: Shape, axis: Dimension, split: Dimension, kind: ChartKind, style: Style) -> Points:
    cells: dict[Any, dict[Any, float]] = {name: {} for name in split.distinct}
    for key, name, value in zip(axis.values, split.values, shape.lead.values, strict=True):
        if value is not None:
            cells[name][key] = value
    names = sorted(cells, key=lambda name: -_size(cells[name]))
    keys, most = tuple(axis.distinct), MOST_GROUPED_SERIES if kind == "bar" else MOST_SERIES
    if len(names) <= most:
        return Points(keys, _series(names, cells, keys, split, style))
    rest, other = names[most - 1 :], Counter[Any]()
    for name in rest:
        other.update(cells[name])
    if shape.adds_up and (kind == "stacked" or _size(other) <= _OTHER_DWARFS_AT * _size(cells[names[0]])):
        folded = Series(name_other(len(rest), style), tuple(map(other.get, keys)), is_other=True)
        return Points(keys, (*_series(names[: most - 1], cells, keys, split, style), folded))
    total = format_number(len(names), style)
    note = say(style.language, "Showing the largest {shown} of {total} series.", shown=most, total=total)
    return Points(keys, _series(names[:most], cells, keys, split, style), (note,))


def _size(cells: Cells) -> float:
    return sum(map(abs, cells.values()))


def _series(
    names: list[Any], cells: Mapping[Any, Cells], keys: tuple[Any, ...], split: Dimension, style: Style
) -> tuple[Series, ...]:
    if split.is_placed:
        names = sorted(names, key=lambda name: (name is None, name))
    elif split.is_sequence:
        names = [name for name in cells if name in names]
    labelled = zip(names, split.labels(names, style), strict=True)
    return tuple(Series(label, tuple(map(cells[name].get, keys))) for name, label in labelled)


def _in_sequence(points: Points, axis: Dimension, style: Style) -> Points:
    if not axis.is_placed:
        order = calendar_order(points.keys, style.language)
        return points.pick(order) if order else points
    placed = [at for at, key in enumerate(points.keys) if key is not None]
    ordered = points.pick(sorted(placed, key=points.keys.__getitem__))
    if len(placed) < len(points.keys):
        return ordered.noting(say(style.language, "Rows without a date are not drawn."))
    return ordered


def _as_categories(points: Points, shape: Shape, kind: ChartKind, style: Style) -> Points:
    """In the query's order if it has one, or if the labels look like bands such as 10–19; else by size."""
    has_order = shape.is_ordered and kind != "stacked"
    if not has_order and not re.match(r"\W*\d", str(points.keys[0])):
        points = points.largest_first()
    bars = min(MOST_CATEGORIES, _MOST_CATEGORY_BARS // len(points.series))
    room = _MOST_STACKS if kind == "stacked" else bars
    if len(points.keys) <= room * 1.25:  # a few more bars are better than a note
        return points
    counts = {"shown": room, "total": format_number(len(points.keys), style)}
    if has_order and shape.lead.is_sorted and not shape.split:
        return points.pick(range(room)).noting(
            say(style.language, "Showing the first {shown} of {total}.", **counts)
        )
    sizes = points.sizes()
    largest = sorted(range(len(sizes)), key=lambda at: -abs(sizes[at]))[:room]  # a large loss is large too
    note = say(style.language, "Showing the largest {shown} of {total}.", **counts)
    return points.pick(sorted(largest)).noting(note)
