from agent.present.charts import chart_kinds, plan_chart  # noqa: F401
