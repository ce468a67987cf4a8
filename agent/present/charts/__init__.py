"""Charts. A result is read (shape.py), given a kind (kinds.py), planned (plan.py) and drawn (drawing/).

A new kind needs its name in `ChartKind`, its rule in kinds.py and its drawing in drawing/figure.py.
"""

from agent.present.charts.plan import ChartPlan, chart_kinds, plan_chart
from agent.present.charts.process import draw_chart

__all__ = ["ChartPlan", "chart_kinds", "draw_chart", "plan_chart"]
