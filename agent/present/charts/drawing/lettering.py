"""Text measured and broken to fit. Sizes are in pixels."""

import re
from functools import lru_cache
from typing import Any

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties

from agent.present.charts.drawing.fonts import font_for
from agent.present.charts.plan import ChartPlan

DPI = 72  # so that a point is a pixel
SIZE = 24
LINE = 30
INK = "#1d2329"
MUTED = "#59636e"

_MEASURER = RendererAgg(1, 1, DPI)


class Lettering:
    def __init__(self, plan: ChartPlan, size: int = SIZE, bold: bool = False) -> None:
        self.font = font_for(plan.style.language, plan.fonts, size, bold)

    def look(self, color: str = INK) -> dict[str, Any]:
        """Arguments for any matplotlib call that draws text. A `$` stays a dollar sign."""
        return {"fontproperties": self.font, "color": color, "parse_math": False, "linespacing": 1.2}

    def width(self, text: str) -> float:
        return max(_width(line, self.font) for line in text.split("\n"))

    def wrap(self, text: str, room: float, most_lines: int = 1) -> str:
        """Broken between words where it can be, and ended with … where it must be."""
        lines: list[str] = []
        while self.width(text) > room and len(lines) < most_lines - 1:
            head = self._longest_start(text, room, "")
            at_word = re.match(r".+[ /-]", text[: len(head) + 1])
            head = at_word[0] if at_word and len(head) / 2 < len(at_word[0].rstrip()) <= len(head) else head
            lines.append(head.rstrip())
            text = text[len(head) :].lstrip()
        if self.width(text) > room:
            text = self._longest_start(text, room, "…").rstrip() + "…"
        return "\n".join([*lines, text])

    def _longest_start(self, text: str, room: float, ending: str) -> str:
        length = max(1, int(len(text) * room / self.width(text)))
        while length > 1 and self.width(text[:length] + ending) > room:
            length -= 1
        return text[:length]


def count_lines(text: str) -> int:
    return text.count("\n") + 1


@lru_cache(maxsize=4096)
def _width(line: str, font: FontProperties) -> float:
    return _MEASURER.get_text_width_height_descent(line, font, ismath=False)[0] if line else 0
