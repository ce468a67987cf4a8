from datetime import date, datetime, timedelta

import pytest

from agent.present.charts.plan import chart_kinds, plan_chart
from agent.present.numbers import Style
from tests.agent.present.results import months, part_of

STYLE = Style("en", "USD")
COUNTRIES = [("Chile", 10), ("Peru", 30), ("Cuba", 20)]
SHOPS = [(month, f"Shop {n}", 1000 / n**2) for month in months(6) for n in range(1, 41)]


def plan(columns, rows, kind=None, **fields):
    return plan_chart(part_of(columns, rows, **fields), STYLE, kind)


@pytest.mark.parametrize(
    ("columns", "rows", "kind"),
    [
        ("month revenue", [(month, month.month) for month in months(12)], "line"),
        ("year revenue", [(2023, 5), (2024, 6)], "bar"),
        ("country orders", COUNTRIES, "bar"),
        ("stars reviews", [(1, 40), (2, 9), (3, 70)], "bar"),
        ("length price", [(n * 7 % 11, n / 2) for n in range(30)], "scatter"),
        ("revenue", [[5]], None),
        ("month refunds", [(month, 0) for month in months(12)], None),
        ("month revenue", [], None),
        ("month revenue", [(date(2024, 1, 1), 5)], None),
        ("name customer_id", COUNTRIES, None),
        ("title release_year", [("A", 1999), ("B", 2004)], None),
        ("country total", [("Chile", 3), ("Chile", 1), ("Peru", 2)], None),
        ("name city email age", [(f"n{n}", f"c{n}", f"e{n}", n * 7 % 5) for n in range(9)], None),
    ],
)
def test_the_shape_chooses_the_chart(columns, rows, kind):
    assert getattr(plan(columns, rows), "kind", None) == kind


def test_a_suggestion_is_followed_only_if_it_fits():
    assert plan("country orders", COUNTRIES, chart="pie", additive=[1]).kind == "pie"
    assert plan("country orders", COUNTRIES, chart="line").kind == "bar"
    assert plan("country orders", COUNTRIES, chart="none") is None
    assert plan("country orders", COUNTRIES, "bar", chart="none").kind == "bar"


@pytest.mark.parametrize(
    "part",
    [
        part_of("country average", COUNTRIES),
        part_of("country orders", COUNTRIES, additive=[1], truncated=True),
        part_of("country orders", COUNTRIES, additive=[1], sql="SELECT ... LIMIT 3"),
        part_of("country profit", [*COUNTRIES, ("Fiji", -1)], additive=[1]),
        part_of("country orders", [(f"c{n}", 10 + n) for n in range(30)], additive=[1]),
    ],
)
def test_a_pie_needs_a_few_parts_of_a_whole(part):
    assert chart_kinds(part) == ("bar",)


def test_series_fold_into_other_where_they_add_up():
    chart = plan("month shop revenue", SHOPS, "stacked", additive=[2])
    assert chart.series[-1].name == "Other (35)"
    assert sum(series.values[0] for series in chart.series) == pytest.approx(
        sum(row[2] for row in SHOPS[:40])
    )


def test_averages_are_neither_folded_nor_stacked():
    chart = plan("month shop average", SHOPS, "stacked")
    assert (chart.kind, chart.notes) == ("line", ("Showing the largest 6 of 40 series.",))
    assert [series.name for series in chart.series] == [f"Shop {n}" for n in range(1, 7)]


@pytest.mark.parametrize(
    ("columns", "later", "earlier", "label"),
    [
        ("month", ["2024-03"], ["2023-12"], "Mar 2024"),
        ("quarter", ["2024-Q1"], ["2023-Q4"], "Q1 2024"),
        ("month", ["2024-03-01 00:00:00"], ["2023-12-01 00:00:00"], "Mar 2024"),
        ("year", ["2024"], ["2023"], "2024"),
        ("day", [date(2024, 3, 2)], [date(2024, 3, 1)], "Mar 2, 2024"),
        ("at", [datetime(2024, 3, 2, 9)], [datetime(2024, 3, 2, 8)], "Mar 2, 2024 09:00"),
        ("year month", [2024, 3], [2023, 12], "Mar 2024"),
        ("year quarter", [2024, 1], [2023, 4], "Q1 2024"),
    ],
)
def test_dates_run_forwards_however_they_are_spelt(columns, later, earlier, label):
    chart = plan(f"{columns} orders", [(*later, 9), (*earlier, 5)])
    assert (chart.series[0].values, chart.label(-1)) == ((5, 9), label)


def test_two_years_stand_side_by_side_for_each_category():
    chart = plan(
        "year shop orders", [(year, f"Shop {n}", year - n) for year in (2025, 2024) for n in range(8)]
    )
    assert (chart.kind, len(chart.labels), [s.name for s in chart.series]) == ("bar", 8, ["2024", "2025"])


def test_week_numbers_are_not_read_as_months():
    assert plan("week orders", [("2024-01", 5), ("2024-02", 9)]).labels == ("2024-01", "2024-02")


@pytest.mark.parametrize(
    ("column", "given", "drawn"),
    [
        ("weekday", "Friday Monday Saturday Tuesday", "Monday Tuesday Friday Saturday"),
        ("weekday", "Sun Mon Tue Wed", "Sun Mon Tue Wed"),
        ("month", "Apr Feb Jan Mar", "Jan Feb Mar Apr"),
        ("month", "November December January February", "November December January February"),
    ],
)
def test_named_days_and_months_follow_the_calendar(column, given, drawn):
    rows = list(zip(given.split(), [5, 9, 2, 7], strict=True))
    assert plan(f"{column} orders", rows).labels == tuple(drawn.split())


def test_a_date_that_stands_for_unknown_does_not_squeeze_the_line():
    chart = plan("month orders", [(date(1970, 1, 1), 4), *((month, month.month) for month in months(8))])
    assert (chart.label(0), chart.notes) == ("Jan 2024", ("Rows without a date are not drawn.",))
    assert plan("year orders", [(1970, 4), (1980, 9), (1990, 5)]).label(0) == "1970"
    assert plan("year orders", [(1970, 4), (2020, 9)]).label(0) == "1970"


def test_no_line_joins_the_best_months():
    rows = [("2024-07", 9), ("2023-01", 8), ("2024-02", 7)]
    assert chart_kinds(part_of("month orders", rows, sql="SELECT ... ORDER BY 2 DESC LIMIT 3")) == ("bar",)


def test_measures_share_an_axis_only_if_they_are_alike():
    rows = [(month, 900 + month.month, 700, 850) for month in months(8)]
    chart = plan("month revenue cost orders", rows)
    assert [series.name for series in chart.series] == ["Revenue", "Cost"]
    assert plan("month revenue cost orders", rows, headline="{orders:sum}").title == "Orders by month"


def test_people_are_labelled_by_name_and_namesakes_stay_apart():
    rows = [(1, "Ana", "Li", 9), (2, "Ana", "Li", 8), (3, "Bo", "Ek", 7), (4, "Cy", "Ng", 6)]
    assert plan("id first_name last_name spend", rows).labels == ("Ana Li", "Ana Li", "Bo Ek", "Cy Ng")


def test_a_large_loss_is_among_the_bars_that_are_kept():
    chart = plan("team profit", [*((f"team {n}", n) for n in range(50)), ("worst", -900)])
    assert (chart.labels[-1], chart.notes) == ("worst", ("Showing the largest 20 of 51.",))


def test_intervals_are_drawn_in_a_named_unit():
    chart = plan("team wait", [("a", timedelta(hours=6)), ("b", timedelta(minutes=90))])
    assert (chart.title, chart.series[0].values) == ("Wait (h) by team", (6, 1.5))


def test_a_truncated_result_says_so_on_the_chart():
    assert "cut" in plan("country orders", COUNTRIES, truncated=True).notes[0]


def test_alt_text_gives_the_extremes_and_the_incomplete_period():
    chart = plan("month revenue", [(m, 1000 * m.month) for m in months(6)], last_period_incomplete=True)
    assert chart.last_incomplete
    assert chart.alt_text == (
        "Line chart: Revenue by month. Highest: $6,000 (Jun 2024). Lowest: $1,000 (Jan 2024). "
        "The last period (Jun 2024) is not complete."
    )
