"""Everything that goes on a chart, as data for the drawing process."""

from dataclasses import dataclass, replace

from agent.answer import ChartKind, Part
from agent.present.charts.dates import Timeline
from agent.present.charts.kinds import MOST_SERIES, choose_kind, fitting_kinds, scatter_pairs
from agent.present.charts.points import Points, Series, choose_points, name_other
from agent.present.charts.shape import Dimension, Shape, read_shape
from agent.present.columns import Unit
from agent.present.numbers import Style, format_in_unit, format_number
from agent.present.phrases import say
from agent.present.text import shorten


@dataclass(frozen=True)
class ChartPlan:
    kind: ChartKind
    title: str
    series: tuple[Series, ...]
    unit: Unit
    style: Style
    labels: tuple[str, ...] = ()  # one for each point, unless there is a timeline
    positions: tuple[float, ...] = ()  # of the points of a sequence or a scatter; categories have none
    timeline: Timeline | None = None
    x_title: str = ""
    x_unit: Unit = "plain"
    last_incomplete: bool = False
    notes: tuple[str, ...] = ()
    subtitle: str = ""
    alt_text: str = ""
    fonts: tuple[str, ...] = ()  # those of the machine's that its text needs; the drawing process finds them

    def label(self, at: int) -> str:
        if self.timeline:
            return self.timeline.label(self.timeline.moments[at], self.style.language)
        return self.labels[at] if self.labels else format_in_unit(self.positions[at], self.x_unit, self.style)


def chart_kinds(part: Part) -> tuple[ChartKind, ...]:
    shape = read_shape(part, Style())
    return tuple(fitting_kinds(shape)) if shape else ()


def plan_chart(part: Part, style: Style, kind: ChartKind | None = None) -> ChartPlan | None:
    """The wanted kind if it fits the result; otherwise the kind that its shape calls for, or none."""
    wanted = kind or part.draft.chart
    style = style.for_result(part.result)
    if wanted == "none" or not (shape := read_shape(part, style)):
        return None
    if not (chosen := choose_kind(shape, wanted)):
        return None
    if chosen == "scatter":
        plan = _plan_scatter(shape, style)
    elif len(shape.lead.values) == 1 or not shape.axis:
        plan = _plan_one_row(shape, style)
    else:
        plan = _plan_along(shape.axis, shape, chosen, style)
    if not any(value is not None for series in plan.series for value in series.values):
        return None
    plan = _with_caveats(replace(plan, subtitle=shorten(part.scope, 300)), part)
    return replace(plan, alt_text=_describe(plan))


def _plan_scatter(shape: Shape, style: Style) -> ChartPlan:
    across, up = shape.measures[:2]
    xs, ys = zip(*scatter_pairs(shape), strict=True)
    title = say(style.language, "{y} against {x}", y=up.title, x=_mid_sentence(across.title, style))
    series = (Series(up.title, ys),)
    return ChartPlan(
        "scatter", title, series, up.unit, style, positions=xs, x_title=across.title, x_unit=across.unit
    )


def _plan_one_row(shape: Shape, style: Style) -> ChartPlan:
    labels = tuple(measure.title for measure in shape.drawn)
    series = Series("", tuple(measure.values[0] for measure in shape.drawn))
    return ChartPlan("bar", " · ".join(labels), (series,), shape.lead.unit, style, labels)


def _plan_along(axis: Dimension, shape: Shape, kind: ChartKind, style: Style) -> ChartPlan:
    if kind == "pie":
        shape = replace(shape, measures=(shape.lead,))
    points = choose_points(shape, axis, kind, style)
    title = _title(shape, axis, style)
    plan = ChartPlan(kind, title, points.series, shape.lead.unit, style, notes=points.notes)
    if kind == "pie":
        return _as_slices(plan, axis, points)
    if axis.timeline:
        timeline = replace(axis.timeline, moments=points.keys)
        return replace(plan, timeline=timeline, positions=tuple(map(timeline.position, points.keys)))
    places = points.keys if axis.is_placed else range(len(points.keys) if axis.is_sequence else 0)
    return replace(plan, labels=tuple(axis.labels(points.keys, style)), positions=tuple(map(float, places)))


def _as_slices(plan: ChartPlan, axis: Dimension, points: Points) -> ChartPlan:
    slices = zip(points.keys, points.series[0].values, strict=True)
    keys, values = zip(*((key, value) for key, value in slices if value is not None), strict=True)
    if len(values) <= MOST_SERIES:
        return replace(plan, series=(Series("", values),), labels=tuple(axis.labels(keys, plan.style)))
    count = MOST_SERIES - 1
    labels = (*axis.labels(keys[:count], plan.style), name_other(len(values) - count, plan.style))
    return replace(plan, series=(Series("", (*values[:count], sum(values[count:])), True),), labels=labels)


def _title(shape: Shape, axis: Dimension, style: Style) -> str:
    first, *others = [measure.title for measure in shape.drawn]
    what = ", ".join([first, *(_mid_sentence(title, style) for title in others)])
    by = _mid_sentence(axis.title, style)
    if shape.split:
        split = _mid_sentence(shape.split.title, style)
        return say(style.language, "{measure} by {axis} and {split}", measure=what, axis=by, split=split)
    return say(style.language, "{measure} by {axis}", measure=what, axis=by) if by else what


def _mid_sentence(title: str, style: Style) -> str:
    keeps_capital = style.language == "de" or title[1:2].isupper()
    return title if keeps_capital else title[:1].lower() + title[1:]


def _with_caveats(plan: ChartPlan, part: Part) -> ChartPlan:
    language = plan.style.language
    if part.result.truncated:
        rows = format_number(len(part.result.rows), plan.style)
        note = say(language, "The result was cut: this shows only its first {rows} rows.", rows=rows)
        plan = replace(plan, notes=(*plan.notes, note))
    if not part.last_period_incomplete:
        return plan
    if plan.timeline and not part.result.truncated:
        note = say(language, "The last period ({period}) is not complete.", period=plan.label(-1))
        return replace(plan, last_incomplete=True, notes=(*plan.notes, note))
    return replace(plan, notes=(*plan.notes, say(language, "The last period is not complete.")))


def _describe(plan: ChartPlan) -> str:
    language = plan.style.language
    names = {
        "line": say(language, "Line chart"),
        "bar": say(language, "Bar chart"),
        "stacked": say(language, "Stacked bar chart"),
        "scatter": say(language, "Scatter plot"),
        "pie": say(language, "Pie chart"),
    }
    points = [(v, at, s.name) for s in plan.series for at, v in enumerate(s.values) if v is not None]
    high, low = (_describe_point(plan, *point) for point in (max(points), min(points)))
    extremes = say(language, "Highest: {high}. Lowest: {low}.", high=high, low=low)
    title = f"{plan.title} ({plan.subtitle})" if plan.subtitle else plan.title
    return shorten(" ".join([f"{names[plan.kind]}: {title}.", extremes, *plan.notes]), 1000)


def _describe_point(plan: ChartPlan, value: float, at: int, series: str) -> str:
    where = f"{series}, {plan.label(at)}" if len(plan.series) > 1 else plan.label(at)
    return f"{format_in_unit(value, plan.unit, plan.style)} ({where})"
