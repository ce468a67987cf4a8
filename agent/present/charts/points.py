"""The points and series that a chart has room for, and a note on whatever it has not."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from agent.present.charts.dates import calendar_order
from agent.present.charts.shape import Dimension, Shape
from agent.present.numbers import Style, format_number
from agent.present.phrases import say


@dataclass(frozen=True)
class Series:
    name: str
    values: tuple[float | None, ...]  # one for each point; None where there is no value
    is_other: bool = False

    @property
    def size(self) -> float:
        return sum(abs(value) for value in self.values if value)


@dataclass(frozen=True)
class Points:
    keys: tuple[Any, ...]  # values of the axis
    series: tuple[Series, ...]
    notes: tuple[str, ...] = ()

    def pick(self, chosen: list[int]) -> Points:
        series = (replace(one, values=tuple(one.values[at] for at in chosen)) for one in self.series)
        return Points(tuple(self.keys[at] for at in chosen), tuple(series), self.notes)

    def noting(self, note: str) -> Points:
        return replace(self, notes=(*self.notes, note))

    def sizes(self) -> list[float]:
        return [sum(series.values[at] or 0 for series in self.series) for at in range(len(self.keys))]

    def largest_first(self) -> Points:
        sizes = self.sizes()
        return self.pick(sorted(range(len(sizes)), key=lambda at: -sizes[at]))


def read_points(shape: Shape, axis: Dimension, style: Style, most_series: int, fold: bool) -> Points:
    if shape.split:
        points = _pivot(shape, axis, shape.split, style, most_series, fold)
    else:
        points = Points(axis.values, tuple(Series(m.title, m.values) for m in shape.drawn))
    if axis.is_placed:
        return _in_sequence(points, style)
    order = calendar_order(points.keys, style.language) if axis.is_sequence else None
    return points.pick(order) if order else points


def keep_points(points: Points, count: int, is_ranked: bool, style: Style) -> Points:
    counts = {"shown": count, "total": format_number(len(points.keys), style)}
    if is_ranked:
        note = say(style.language, "Showing the first {shown} of {total}.", **counts)
        return points.pick(list(range(count))).noting(note)
    sizes = points.sizes()
    largest = sorted(range(len(sizes)), key=lambda at: -abs(sizes[at]))[:count]  # a large loss is large too
    note = say(style.language, "Showing the largest {shown} of {total}.", **counts)
    return points.pick(sorted(largest)).noting(note)


def name_other(count: int, style: Style) -> str:
    return say(style.language, "Other ({count})", count=format_number(count, style))


def _pivot(shape: Shape, axis: Dimension, split: Dimension, style: Style, most: int, fold: bool) -> Points:
    cells: dict[Any, dict[Any, float]] = {name: {} for name in split.distinct}
    for key, name, value in zip(axis.values, split.values, shape.lead.values, strict=True):
        if value is not None:
            cells[name][key] = value
    names = sorted(cells, key=lambda name: -sum(map(abs, cells[name].values())))
    count = len(names) if len(names) <= most else most - fold
    kept, rest, keys = names[:count], names[count:], tuple(axis.distinct)
    if split.is_placed:
        kept.sort(key=lambda name: (name is None, name))
    elif split.is_sequence:
        kept = [name for name in cells if name in kept]
    labels = split.labels(kept, style)
    series = [Series(label, tuple(map(cells[n].get, keys))) for n, label in zip(kept, labels, strict=True)]
    if not rest:
        return Points(keys, tuple(series))
    if fold:
        totals: Counter[Any] = Counter()
        for name in rest:
            totals.update(cells[name])
        other = Series(name_other(len(rest), style), tuple(map(totals.get, keys)), is_other=True)
        return Points(keys, (*series, other))
    total = format_number(len(names), style)
    note = say(style.language, "Showing the largest {shown} of {total} series.", shown=count, total=total)
    return Points(keys, tuple(series), (note,))


def _in_sequence(points: Points, style: Style) -> Points:
    placed = [at for at, key in enumerate(points.keys) if key is not None]
    ordered = points.pick(sorted(placed, key=points.keys.__getitem__))
    if len(placed) < len(points.keys):
        return ordered.noting(say(style.language, "Rows without a date are not drawn."))
    return ordered
