"""A plan as a figure, and a figure as a PNG image."""

from io import BytesIO

from matplotlib.figure import Figure

from agent.present.charts.drawing.bars import bar_ends, draw_rows, name_bars
from agent.present.charts.drawing.lettering import MUTED, Lettering
from agent.present.charts.drawing.page import COLORS, INNER_WIDTH, MARGIN, OTHER, WIDTH, Page
from agent.present.charts.drawing.upright import draw_columns, draw_line, draw_scatter
from agent.present.charts.plan import ChartPlan
from agent.present.numbers import format_number

_PIE_SIZE = 540
_PIE_ROW = 94
_PIE_LETTERS = 32


def draw_png(plan: ChartPlan) -> bytes:
    image = BytesIO()
    draw_figure(plan).canvas.print_png(image, pil_kwargs={"compress_level": 2})  # type: ignore[attr-defined]
    return image.getvalue()


def draw_figure(plan: ChartPlan) -> Figure:
    match plan.kind:
        case "line":
            return draw_line(plan).figure
        case "scatter":
            return draw_scatter(plan).figure
        case "pie":
            return _draw_pie(plan).figure
    return (draw_columns if plan.positions or _suits_columns(plan) else draw_rows)(plan).figure


def _suits_columns(plan: ChartPlan) -> bool:
    """Labels are never turned or skipped: where they lack room side by side, the bars lie down."""
    room = (INNER_WIDTH - 220) / (len(plan.labels) + 0.2) - 20
    widest = max(map(Lettering(plan).width, plan.labels))
    return len(plan.labels) <= 12 and widest <= min(room, 300)


def _draw_pie(plan: ChartPlan) -> Page:
    """Names and shares stand in a list beside the pie, where thin slices cannot crowd them."""
    page = Page(plan, _PIE_SIZE + 20)
    values = [value or 0 for value in plan.series[0].values]
    colors = [*COLORS[: len(values) - 1], OTHER if plan.series[0].is_other else COLORS[len(values) - 1]]
    axes = page.add_axes(0, 10, INNER_WIDTH - _PIE_SIZE, 10)
    shares = [value / sum(values) for value in values]
    axes.pie(shares, colors=colors, startangle=90, counterclock=False, wedgeprops={"ec": "white", "lw": 3})
    axes.set(xlim=(-1.01, 1.01), ylim=(-1.01, 1.01))
    amounts = name_bars(plan, bar_ends(plan, range(len(values)), 1))
    page.letters = Lettering(plan, _PIE_LETTERS)
    x = MARGIN + _PIE_SIZE + 92
    for at, (label, share, amount) in enumerate(zip(plan.labels, shares, amounts, strict=True)):
        y = (page.top + page.bottom) / 2 + _PIE_ROW * ((len(values) - 1) / 2 - at) + 20
        page.swatch(x - 42, y, colors[at], 28)
        page.write(x, y, page.letters.wrap(label, WIDTH - MARGIN - x))
        page.write(x, y - 41, f"{_percent(share, plan)} · {amount}", MUTED)
    return page


def _percent(share: float, plan: ChartPlan) -> str:
    shown = min(max(round(share * 100, 1), 0.1), 99.9) if 0 < share < 1 else share * 100
    sign = "<" if 0 < share < 0.0005 else ">" if 0.9995 < share < 1 else ""
    return f"{sign}{format_number(shown, plan.style, places=1)}%"
