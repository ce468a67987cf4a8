"""Charts whose values go up: lines, columns and scatter plots, with their axes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.markers import TICKDOWN
from matplotlib.ticker import MaxNLocator

from agent.present.charts.dates import Ticks
from agent.present.charts.drawing.bars import add_bars, bar_ends, name_bars
from agent.present.charts.drawing.lettering import LINE, MUTED, Lettering, count_lines
from agent.present.charts.drawing.page import GRID, INNER_WIDTH, MARGIN, WIDTH, Page
from agent.present.charts.plan import ChartPlan
from agent.present.columns import Unit
from agent.present.numbers import Style, format_column, format_in_unit, format_short

_HEIGHT = 590
_PAD = 14
_GAP = 18  # between the labels along an axis
_MOST_MARKERS = 36


def draw_line(plan: ChartPlan) -> Page:
    page = Page(plan, _HEIGHT)
    values = [value for series in plan.series for value in series.values if value is not None]
    last = plan.series[0].values[-1] if len(plan.series) == 1 else None
    end_label = "" if last is None else format_short(last, plan.unit, plan.style)
    margin = (plan.positions[-1] - plan.positions[0]) * 0.025 or 1
    up = _value_ticks(values, plan.unit, plan.style, from_zero=False)
    axes = _frame(page, plan, up, margin, right=page.letters.width(end_label) + 4)
    for series, color in reversed(list(zip(plan.series, page.colors, strict=True))):
        _add_line(axes, plan, series.values, color)
    if last is not None:
        _, y = axes.transData.transform((plan.positions[-1], last))
        page.write(axes.bbox.x1 + 4, y, end_label, page.colors[0])
    return page


def draw_columns(plan: ChartPlan) -> Page:
    page = Page(plan, _HEIGHT)
    places = plan.positions or range(len(plan.labels))
    slot = min((b - a for a, b in pairwise(places) if b > a), default=1)
    ends = bar_ends(plan, places, slot)
    values = [value for _, value in ends]
    up = _value_ticks(values, plan.unit, plan.style, from_zero=True)
    names = name_bars(plan, ends)
    length = places[-1] - places[0]
    span = max(length + 1.2 * slot, 3.4 * slot)  # two bars should not fill the page
    labelled = _names_fit(sorted(zip(dict(ends), names, strict=True)), page, slot, INNER_WIDTH / span)
    axes = _frame(page, plan, up, (span - length) / 2, values=values if labelled else ())
    add_bars(axes, plan, page.colors, places, slot, across=False)
    for (place, value), text in zip(ends, names, strict=True) if labelled else ():
        x, y = axes.transData.transform((place, value))
        page.write(x, y + (6 if value >= 0 else -8), text, ha="center", va="bottom" if value >= 0 else "top")
    return page


def draw_scatter(plan: ChartPlan) -> Page:
    page = Page(plan, _HEIGHT + 2 * LINE)
    values = [value or 0 for value in plan.series[0].values]
    page.write(MARGIN, page.top, page.letters.wrap(plan.series[0].name, INNER_WIDTH), MUTED)
    page.write(WIDTH / 2, page.bottom + 8, page.letters.wrap(plan.x_title, INNER_WIDTH), MUTED, ha="center")
    page.top, page.bottom = page.top - LINE, page.bottom + LINE + 6
    up = _value_ticks(values, plan.unit, plan.style, from_zero=False)
    choices = [_value_ticks(plan.positions, plan.x_unit, plan.style, False, count) for count in (7, 4, 2)]
    low, high = choices[0][0][0], choices[0][-1][0]
    axes = _axes(page, up, choices, (low - (high - low) * 0.02, high + (high - low) * 0.02))
    size, opacity = (15, 0.75) if len(values) <= 100 else (10, 0.5) if len(values) <= 1000 else (7, 0.3)
    axes.plot(plan.positions, values, "o", color=page.colors[0], ms=size, mew=0, alpha=opacity, clip_on=False)
    return page


def _names_fit(names: Ticks, page: Page, slot: float, scale: float) -> bool:
    widest = max(page.letters.width(text) for _, text in names)
    return widest <= slot * scale and _have_room(names, page.letters, scale)


def _frame(
    page: Page, plan: ChartPlan, up: Ticks, margin: float, right: float = 0, values: Sequence[float] = ()
) -> Axes:
    places = plan.positions or range(len(plan.labels))
    limits = places[0] - margin, places[-1] + margin
    choices = chain(_axis_choices(plan), [[(places[0], plan.label(0))]])
    if not values:
        return _axes(page, up, choices, limits, right)
    # Bars that carry their own numbers need no scale, only room for those numbers.
    low, high = min(0, *values), max(0, *values)
    room = (high - low) * 0.09 or 1
    axes = _axes(page, [(0, "")], choices, limits)
    axes.set_ylim(low - room * (low < 0), high + room * (max(values) >= 0))
    return axes


def _axes(
    page: Page, up: Ticks, choices: Iterable[Ticks], limits: tuple[float, float], right: float = 0
) -> Axes:
    left = max(page.letters.width(text) + _PAD * bool(text) for _, text in up)
    scale = (INNER_WIDTH - left - right) / (limits[1] - limits[0])
    along = _first_with_room(choices, page.letters, limits, scale, MARGIN + left)
    axes = page.add_axes(left, _PAD + LINE * max((count_lines(t) for _, t in along), default=1), right, 8)
    axes.set_xlim(limits)
    if len(up) > 1:
        axes.set_ylim(up[0][0], up[-1][0])
        xs, ys = [place for place, _ in along], [up[0][0]] * len(along)
        axes.plot(xs, ys, lw=0, marker=TICKDOWN, ms=7, color=MUTED, clip_on=False)
    _add_scale(page, axes, up)
    _name_places(page, axes, along)
    return axes


def _add_scale(page: Page, axes: Axes, up: Ticks) -> None:
    colors = [MUTED if place == 0 else GRID for place, _ in up]
    axes.hlines([place for place, _ in up], *axes.get_xlim(), colors=colors, lw=1.5, zorder=1, clip_on=False)
    for place, text in up:
        page.write(axes.bbox.x0 - _PAD, axes.transData.transform((0, place))[1], text, MUTED, ha="right")


def _name_places(page: Page, axes: Axes, along: Ticks) -> None:
    for place, text in along:
        x, _ = axes.transData.transform((place, 0))
        for number, line in enumerate(text.split("\n"), 1):
            page.write(x, axes.bbox.y0 - 9 - LINE * number, line, MUTED, ha="center", va="baseline")


def _first_with_room(
    choices: Iterable[Ticks], letters: Lettering, limits: tuple[float, float], scale: float, left: float
) -> Ticks:
    def is_on_page(place: float, text: str) -> bool:
        x = left + (place - limits[0]) * scale
        return limits[0] <= place <= limits[1] and letters.width(text) / 2 + 4 <= min(x, WIDTH - x)

    for choice in choices:
        ticks = [(place, letters.wrap(text, 300, 2) if "\n" not in text else text) for place, text in choice]
        ticks = [tick for tick in ticks if is_on_page(*tick)]
        if ticks and _have_room(ticks, letters, scale):
            return ticks
    return []


def _value_ticks(values: Sequence[float], unit: Unit, style: Style, from_zero: bool, count: int = 5) -> Ticks:
    """Ticks that enclose the values. Zero is left off only where it would flatten them."""
    low, high = min(values), max(values)
    size = max(abs(low), abs(high))
    if from_zero or high - low > size / 5 or high - low <= size * 1e-9:
        low, high = min(low, 0), max(high, 0) if size else 1
    locator = MaxNLocator(count, steps=[1, 2, 2.5, 5, 10], integer=all(float(v).is_integer() for v in values))
    places = [float(f"{place:.12g}") for place in locator.tick_values(low, high)]
    places = [0.0 if abs(place) < size * 1e-12 else place for place in places]
    return list(zip(places, _name_ticks(places, unit, style), strict=True))


def _axis_choices(plan: ChartPlan) -> Iterator[Ticks]:
    if plan.timeline:
        yield from plan.timeline.tick_choices(plan.style.language)
    elif plan.labels:
        ticks = list(zip(plan.positions or range(len(plan.labels)), plan.labels, strict=True))
        yield from (ticks[::step] for step in range(len(ticks) // 32 + 1, len(ticks) + 1))


def _have_room(ticks: Iterable[tuple[float, str]], letters: Lettering, pixels_per_unit: float) -> bool:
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


def _add_line(axes: Axes, plan: ChartPlan, values: Sequence[float | None], color: str) -> None:
    xs, ys = _with_gaps(plan, values)
    few = len(xs) * len(plan.series) <= _MOST_MARKERS
    width = 4 if len(xs) <= 120 else 2.5 if len(xs) <= 800 else 1.2
    look: dict[str, Any] = {"color": color, "lw": width, "clip_on": False}
    if plan.last_incomplete:
        axes.plot(xs[-2:], ys[-2:], linestyle=(0, (1.5, 1.2)), **look)
        axes.plot(xs[-1:], ys[-1:], "o", mfc="white", mew=3, ms=12, zorder=3, **look)
        xs, ys = xs[:-1], ys[:-1]
    around = [math.nan, *ys, math.nan]
    marked = [at for at in range(len(xs)) if few or (math.isnan(around[at]) and math.isnan(around[at + 2]))]
    axes.plot(xs, ys, marker="o", ms=10 if len(xs) <= 120 else 5, mew=0, markevery=marked, **look)


def _with_gaps(plan: ChartPlan, values: Sequence[float | None]) -> tuple[list[float], list[float]]:
    """A missing month breaks the line, which would otherwise invent a value for it."""
    step = plan.timeline.widest_step if plan.timeline else None
    xs: list[float] = []
    ys: list[float] = []
    for place, value in zip(plan.positions, values, strict=True):
        if step and xs and place - xs[-1] > step:
            xs.append(place - step)
            ys.append(math.nan)
        xs.append(place)
        ys.append(math.nan if value is None else value)
    return xs, ys
