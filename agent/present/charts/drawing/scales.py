"""Round numbers along an axis, and which of an axis's labels have room."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from matplotlib.ticker import MaxNLocator

from agent.present.charts.dates import Ticks
from agent.present.charts.drawing.lettering import Lettering
from agent.present.charts.plan import ChartPlan
from agent.present.columns import Unit
from agent.present.numbers import Style, format_column, format_in_unit, format_short

_GAP = 18


def value_ticks(values: Sequence[float], unit: Unit, style: Style, from_zero: bool, count: int = 5) -> Ticks:
    """Ticks that enclose the values. Zero is left off only where it would flatten them."""
    low, high = min(values), max(values)
    size = max(abs(low), abs(high))
    if from_zero or high - low > size / 5 or high - low <= size * 1e-9:
        low, high = min(low, 0), max(high, 0) if size else 1
    locator = MaxNLocator(count, steps=[1, 2, 2.5, 5, 10], integer=all(float(v).is_integer() for v in values))
    places = [float(f"{place:.12g}") for place in locator.tick_values(low, high)]
    places = [0.0 if abs(place) < size * 1e-12 else place for place in places]
    return list(zip(places, _name_ticks(places, unit, style), strict=True))


def axis_choices(plan: ChartPlan) -> Iterator[Ticks]:
    if plan.timeline:
        yield from plan.timeline.tick_choices(plan.style.language)
    elif plan.labels:
        ticks = list(zip(plan.positions or range(len(plan.labels)), plan.labels, strict=True))
        yield from (ticks[::step] for step in range(len(ticks) // 32 + 1, len(ticks) + 1))


def have_room(ticks: Iterable[tuple[float, str]], letters: Lettering, pixels_per_unit: float) -> bool:
    return all(
        (b - a) * pixels_per_unit >= (letters.width(first) + letters.width(second)) / 2 + _GAP
        for (a, first), (b, second) in pairwise(ticks)
    )


def _name_ticks(places: list[float], unit: Unit, style: Style) -> list[str]:
    if 10_000 <= max(map(abs, places)) < 1e15 and all(float(f"{place:.4g}") == place for place in places):
        return [format_short(place, unit, style, digits=4, shorten_from=1000) for place in places]
    names = format_column(places, "", style, unit)
    return [
        name if place else format_in_unit(0, unit, style) for place, name in zip(places, names, strict=True)
    ]
