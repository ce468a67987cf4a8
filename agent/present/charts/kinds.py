"""Which kinds of chart a result can honestly carry, and which one it gets."""

from itertools import pairwise

from agent.answer import ChartKind
from agent.present.charts.shape import Dimension, Shape

MOST_SERIES = 6
MOST_GROUPED_SERIES = 5
MOST_CATEGORIES = 20
_MOST_SEQUENCE_BARS = 100


def choose_kind(shape: Shape, wanted: ChartKind | None) -> ChartKind | None:
    kinds = fitting_kinds(shape)
    return wanted if wanted in kinds else _usual_kind(shape, kinds)


def fitting_kinds(shape: Shape) -> list[ChartKind]:
    if len(shape.lead.values) == 1:
        return ["bar"] if len(shape.drawn) > 1 else []
    axis = shape.axis if len(shape.lead.present) > 1 else None
    fits: dict[ChartKind, bool] = {}
    if axis and len(axis.distinct) > 1 and (shape.split or axis.is_unique or _has_namesakes(shape, axis)):
        series = min(len(shape.split.distinct), MOST_GROUPED_SERIES) if shape.split else len(shape.drawn)
        slots = _count_slots(axis)
        adds_up = shape.adds_up and min(shape.lead.present) >= 0 and max(shape.lead.present) > 0
        fits["line"] = axis.is_sequence
        fits["bar"] = slots * series <= _MOST_SEQUENCE_BARS
        fits["stacked"] = adds_up and bool(shape.split) and slots <= _MOST_SEQUENCE_BARS
        fits["pie"] = adds_up and not shape.split and _has_few_parts(shape.lead.present)
    fits["scatter"] = len(scatter_pairs(shape)) >= 3
    return [kind for kind, fit in fits.items() if fit]


def _has_namesakes(shape: Shape, axis: Dimension) -> bool:
    """Two tracks in a top ten may share a name. Elsewhere, repeated labels mean rows of raw records."""
    return not axis.is_sequence and shape.lead.is_sorted and len(axis.distinct) > 0.7 * len(axis.values)


def _count_slots(axis: Dimension) -> float:
    """How many bars wide the axis is, gaps included. Categories are cut to fit, so they count as none."""
    if not axis.is_placed:
        return len(axis.distinct) if axis.is_sequence else 0
    place = axis.timeline.position if axis.timeline else float
    places = sorted(place(value) for value in axis.distinct if value is not None)
    nearest = min((b - a for a, b in pairwise(places) if b > a), default=1)
    return (places[-1] - places[0]) / nearest + 1


def _has_few_parts(values: list[float]) -> bool:
    return len(values) <= MOST_SERIES or sum(sorted(values)[1 - MOST_SERIES :]) >= sum(values) / 2


def scatter_pairs(shape: Shape) -> list[tuple[float, float]]:
    if len(shape.measures) < 2:
        return []
    pairs = zip(shape.measures[0].values, shape.measures[1].values, strict=True)
    return [(x, y) for x, y in pairs if x is not None and y is not None]


def _usual_kind(shape: Shape, kinds: list[ChartKind]) -> ChartKind | None:
    is_flat = len(set(shape.lead.present)) == 1 and "line" not in kinds
    is_blank = not any(value for measure in shape.drawn for value in measure.present)
    if len(shape.lead.values) == 1 or shape.is_listing or is_flat or is_blank:
        return None
    return next((kind for kind in _preferred_kinds(shape) if kind in kinds), None)


def _preferred_kinds(shape: Shape) -> list[ChartKind]:
    axis, rows = shape.axis, len(shape.lead.values)
    if not axis or not (shape.split or axis.is_unique or shape.lead.is_sorted):
        return ["scatter"] if rows >= 10 else []
    if shape.split:
        is_crowded = len(shape.split.distinct) > 3
        if len(axis.distinct) > 3:
            return ["line", "stacked", "bar"] if is_crowded else ["line", "bar"]
        return ["stacked", "bar", "line"] if is_crowded else ["bar", "line"]
    if axis.is_sequence:
        return ["line", "bar"] if rows > (5 if axis.timeline else 12) else ["bar", "line"]
    return ["scatter", "bar"] if rows > 2 * MOST_CATEGORIES and not shape.lead.is_sorted else ["bar"]
