"""What every chart has around its plot: title, legend and notes. In pixels, from the bottom left."""

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from agent.present.charts.drawing.lettering import DPI, INK, LINE, MUTED, Lettering, count_lines
from agent.present.charts.plan import ChartPlan

WIDTH = 1200
MARGIN = 44
INNER_WIDTH = WIDTH - 2 * MARGIN
GRID = "#e3e7eb"
# Okabe and Ito's palette, which stays distinct in the common kinds of colour blindness.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
OTHER = "#b4bac1"

_TITLE_LINE = 42
_LEGEND_LINE = 38
_SWATCH = 20


class Page:
    """A figure just tall enough for its title, legend and notes around a plot of the given height."""

    def __init__(self, plan: ChartPlan, plot_height: float) -> None:
        self.letters = Lettering(plan)
        self.colors = [OTHER if series.is_other else COLORS[at] for at, series in enumerate(plan.series)]
        heading = Lettering(plan, 32, bold=True)
        title = heading.wrap(plan.title, INNER_WIDTH, 2)
        subtitle = self.letters.wrap(plan.subtitle, INNER_WIDTH, 2)
        notes = self.letters.wrap(" ".join(plan.notes), INNER_WIDTH, 4)
        legend = self._flow([series.name for series in plan.series] if len(plan.series) > 1 else [])
        legend_height = _LEGEND_LINE * (legend[-1][2] + 1) if legend else 0
        self.bottom = MARGIN - 10 + (LINE * count_lines(notes) + 18 if notes else 0)
        self.top = self.bottom + plot_height
        under_title = self.top + 28 + legend_height + (LINE * count_lines(subtitle) + 6 if subtitle else 0)
        height = under_title + _TITLE_LINE * count_lines(title) + MARGIN - 6
        self.figure = Figure((WIDTH / DPI, round(height) / DPI), DPI, facecolor="white")
        FigureCanvasAgg(self.figure)
        self.figure.text(MARGIN, height - MARGIN + 6, title, va="top", transform=None, **heading.look())
        self.write(MARGIN, under_title - 2, subtitle, MUTED, va="top")
        self.write(MARGIN, MARGIN - 14, notes, MUTED, va="bottom")
        for (name, x, row), color in zip(legend, self.colors, strict=False):
            y = self.top + legend_height - _LEGEND_LINE * row
            self.swatch(x, y, color)
            self.write(x + _SWATCH + 10, y, name)

    def write(
        self, x: float, y: float, text: str, color: str = INK, ha: str = "left", va: str = "center"
    ) -> None:
        if text:
            self.figure.text(x, y, text, ha=ha, va=va, transform=None, **self.letters.look(color))

    def swatch(self, x: float, y: float, color: str, size: int = _SWATCH) -> None:
        self.figure.add_artist(Rectangle((x, y - size / 2), size, size, color=color, transform=None))

    def add_axes(self, left: float, below: float, right: float, above: float = 0) -> Axes:
        """A bare plot, with so much room on each side for its labels."""
        height = self.figure.bbox.height
        size = (INNER_WIDTH - left - right) / WIDTH, (self.top - self.bottom - below - above) / height
        axes = self.figure.add_axes(((MARGIN + left) / WIDTH, (self.bottom + below) / height, *size))
        # Labels are measured and placed by Tally. Matplotlib's own ticks would take longer than all the rest.
        axes.set_axis_off()
        return axes

    def _flow(self, names: list[str]) -> list[tuple[str, float, int]]:
        """Each name of the legend with its left edge and its row."""
        placed, x, row = [], 0.0, 0
        for name in names:
            text = self.letters.wrap(name, INNER_WIDTH - _SWATCH - 10)
            width = _SWATCH + 10 + self.letters.width(text)
            if x and x + width > INNER_WIDTH:
                x, row = 0, row + 1
            placed.append((text, MARGIN + x, row))
            x += width + 30
        return placed
