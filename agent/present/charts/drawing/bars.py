"""Bars, grouped or stacked, and the chart that lays them on their side for long or many labels."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from agent.present.charts.drawing.lettering import LINE, MUTED, Lettering, count_lines
from agent.present.charts.drawing.page import INNER_WIDTH, MARGIN, Page
from agent.present.charts.plan import ChartPlan
from agent.present.numbers import NULL, format_column, format_short

_FILL = 0.76  # of the room between neighbours
_LABEL_ROOM = INNER_WIDTH * 0.42
_PAD = 14


def draw_rows(plan: ChartPlan) -> Page:
    letters = Lettering(plan)
    labels = [letters.wrap(label, _LABEL_ROOM, 3 if len(plan.labels) <= 12 else 2) for label in plan.labels]
    bars = 1 if plan.kind == "stacked" else len(plan.series)
    row = max(LINE * max(map(count_lines, labels)) + 12, LINE * bars / _FILL, min(480 / len(labels), 90))
    page = Page(plan, row * len(labels))
    places = range(len(labels))
    ends = bar_ends(plan, places, 1)
    texts = name_bars(plan, ends)
    axes = _frame(page, labels, [value for _, value in ends], texts)
    add_bars(axes, plan, page.colors, places, 1, across=True)
    for place, label in enumerate(labels):
        page.write(
            MARGIN + max(map(letters.width, labels)), page.top - row * (place + 0.5), label, ha="right"
        )
        if all(series.values[place] is None for series in plan.series):
            x, y = axes.transData.transform((0, place))
            page.write(x + 10, y, NULL, MUTED)
    for (middle, value), text in zip(ends, texts, strict=True):
        x, y = axes.transData.transform((value, middle))
        page.write(x + (10 if value >= 0 else -10), y, text, MUTED, ha="left" if value >= 0 else "right")
    return page


def add_bars(
    axes: Axes, plan: ChartPlan, colors: Sequence[str], places: Sequence[float], slot: float, across: bool
) -> None:
    half = _thickness(plan, slot) / 2
    shapes, fills = [], []
    for series, at, middle, start, end in _bars(plan, places, slot):
        corners = [(middle - half, start), (middle + half, start), (middle + half, end), (middle - half, end)]
        shapes.append([corner[::-1] for corner in corners] if across else corners)
        fills.append(to_rgba(colors[series], 0.4 if plan.last_incomplete and at == len(places) - 1 else 1))
    edge = 1.5 if plan.kind == "stacked" else 0
    axes.add_collection(PolyCollection(shapes, facecolors=fills, edgecolors="white", lw=edge), autolim=False)


def bar_ends(plan: ChartPlan, places: Sequence[float], slot: float) -> list[tuple[float, float]]:
    """Where each bar or whole stack stands, and the value that it reaches."""
    return list({middle: end for _, _, middle, _, end in _bars(plan, places, slot)}.items())


def name_bars(plan: ChartPlan, ends: list[tuple[float, float]]) -> list[str]:
    values = [value for _, value in ends]
    largest = max(map(abs, values))
    if largest < 1000:
        places = 2 if largest < 100 or plan.unit == "money" else 1
        rounded = [round(value, places) if abs(value) >= 1 else value for value in values]
        return format_column(rounded, "", plan.style, plan.unit)
    shorten_from = 1000 if largest >= 100_000 else 100_000  # so that one chart has one notation
    for digits in (3, 4, 5, 6):
        names = [format_short(value, plan.unit, plan.style, digits, shorten_from) for value in values]
        if len(set(names)) > len(set(values)) / 2:
            break
    return names


def _thickness(plan: ChartPlan, slot: float) -> float:
    return slot * _FILL / (1 if plan.kind == "stacked" else len(plan.series))


def _bars(
    plan: ChartPlan, places: Sequence[float], slot: float
) -> Iterator[tuple[int, int, float, float, float]]:
    """Each bar's series, point, middle, start and end."""
    stacked = plan.kind == "stacked"
    for at, place in enumerate(places):
        start = 0.0
        for number, series in enumerate(plan.series):
            if (value := series.values[at]) is not None:
                offset = 0 if stacked else (number - (len(plan.series) - 1) / 2) * _thickness(plan, slot)
                yield number, at, place + offset, start, start + value
                start += value * stacked


def _frame(page: Page, labels: list[str], values: list[float], texts: list[str]) -> Axes:
    widths = [(value < 0, page.letters.width(text) + 12) for value, text in zip(values, texts, strict=True)]
    left = max((width for negative, width in widths if negative), default=0)
    right = max((width for negative, width in widths if not negative), default=LINE + 12)
    axes = page.add_axes(max(map(page.letters.width, labels)) + _PAD + left, 0, right)
    axes.set_xlim(min(0, *values), max(0, *values) if any(values) else 1)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.vlines(0, -0.5, len(labels) - 0.5, colors=MUTED, lw=1.5, clip_on=False)
    return axes
