import pytest

from agent.present.charts.plan import plan_chart
from agent.present.numbers import Style
from tests.model_server import call
from tests.small_shop import BY_COUNTRY, REVENUE, ask

IN_2024 = f"{REVENUE} WHERE placed_on >= '2024-01-01' AND placed_on < '2025-01-01'"
JOINED = "FROM orders o JOIN customers c ON c.id = o.customer_id"
CANADA = f"SELECT SUM(total) AS revenue {JOINED} WHERE c.country = 'Canada'"
AVERAGES = "SELECT region, AVG(total) AS mean FROM orders GROUP BY region ORDER BY region"
MOST_ORDERS = f"SELECT c.name, COUNT(*) AS orders {JOINED} GROUP BY c.id ORDER BY orders DESC LIMIT 1"
BY_NAME = BY_COUNTRY.replace("revenue DESC", "c.country")
YEARS = "SELECT strftime('%Y', placed_on) AS year, SUM(total) AS revenue FROM orders GROUP BY 1 ORDER BY 1"
NORTH = "SELECT {} * SUM(region = 'north') / COUNT(*) AS share FROM orders"
IN_TWO = "SELECT 'EUR' AS currency, SUM(total) AS revenue FROM orders UNION ALL SELECT 'JPY', 9"
DECLINED = "SELECT COUNT(*) AS n FROM (SELECT 'declined' AS status) WHERE status = 'declined'"

CASES = [
    ("revenue", REVENUE, "Revenue was {revenue:money}.", "Revenue was $1,665.50."),
    (
        "by country",
        BY_COUNTRY,
        "{country} led {rows} with {revenue} of {revenue:sum}.",
        "USA led 3 with $1,200 of $1,665.50.",
    ),
    ("cents", BY_COUNTRY, "{revenue:money} of {revenue:sum:money}.", "$1,200.00 of $1,665.50."),
    ("no headline", BY_COUNTRY, "", "USA comes first of 3. Revenue: $1,200"),
    ("totals", BY_COUNTRY.replace("SUM", "TOTAL"), "In all, {revenue:sum}.", "In all, $1,665.50."),
    ("countries", BY_COUNTRY, "We sell in {country:list}.", "We sell in USA, Canada, France."),
    ("change", "SELECT -26.95 AS change", "Revenue is {change:change}.", "Revenue is down 26.95."),
    ("a typed figure", REVENUE, "Revenue was 9,999.", "Revenue: $1,665.50"),
    ("is it up or down", "SELECT -5 AS change", "Revenue is up {change}.", "Change: -5"),
    ("a trend", REVENUE, "Revenue grew, reaching {revenue}.", "Revenue: $1,665.50"),
    ("a wrong name", REVENUE, "Revenue was {sales}.", "Revenue: $1,665.50"),
    ("no placeholder", REVENUE, "All revenue.", "All revenue: $1,665.50"),
    ("summed averages", AVERAGES, "The mean is {mean:sum}.", "Region, Mean: 2 rows"),
    ("unordered rows", "SELECT name FROM customers", "It is {name}.", "Name: 3 rows"),
    ("revenue for canada", CANADA, "Revenue was {revenue}.", "Revenue was $350.50 (Canada)."),
    ("in 2024", IN_2024, "Revenue was {revenue}.", "Revenue was $290.50 (1 Jan – 31 Dec 2024)."),
    ("none", "SELECT id FROM orders WHERE total < 0", "Order {id} is negative.", "No rows match."),
    (
        "null",
        f"{REVENUE} WHERE total < 0",
        "It is {revenue}.",
        "There is no value: nothing matches, or what matches is empty.",
    ),
    (
        "who ordered the most",
        MOST_ORDERS,
        "{name} did.",
        "There is no single winner: 2 tie for first place. Orders: 2.",
    ),
    ("braces", "SELECT '{revenue}' AS label", "It is {label}.", "It is {revenue}."),
    ("a fraction", NORTH.format("1.0"), "North has {share:percent}.", "Share: 0.6"),
    ("a fraction with a sign", NORTH.format("1.0"), "North has {share}%.", "Share: 0.6"),
    ("a share", NORTH.format("100.0"), "North has {share:percent} percent.", "North has 60%."),
    ("a small share", "SELECT 100.0 * 1 / 200 AS share", "It has {share:percent}.", "It has 0.5%."),
    ("a typed dollar", REVENUE, "It was ${revenue}.", "It was $1,665.50."),
    ("a typed euro", "SELECT -5.5 AS revenue", "It was €{revenue:money}.", "It was -€5.50."),
    ("euros", "SELECT 5 AS revenue_eur", "It was {revenue_eur:money}.", "It was 5."),
    ("in cents", "SELECT 1530 AS price_cents", "It was {price_cents:money}.", "Price cents: 1,530"),
    ("two currencies", IN_TWO, "The most was {revenue:max:money}.", "Currency, Revenue: 2 rows"),
    ("first by name", BY_NAME, "{country} led with {revenue}.", "Country, Revenue: 3 rows"),
    ("last by name", BY_NAME, "{country:last} led with {revenue:last}.", "USA led with $1,200."),
    ("a peak", YEARS, "It peaked in {year} at {revenue:max}.", "Year, Revenue: 3 rows"),
    ("a span", YEARS, "{year} to {year:last} peaked at {revenue:max}.", "2023 to 2025 peaked at $1,200."),
    ("both ends", BY_COUNTRY, "{country}: {revenue}, not {revenue:min}.", "USA: $1,200, not $115."),
    ("a part for the whole", YEARS, "Revenue was {revenue}.", "Year, Revenue: 3 rows"),
    ("the first of many", BY_COUNTRY, "The best market took {revenue}.", "The best market took $1,200."),
    (
        "a number as a label",
        "SELECT total, COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY 1",
        "{total} occurs {n} time.",
        "40 occurs 1 time.",
    ),
    ("a counted count", "SELECT COUNT(*) AS buyers FROM customers", "We have {rows}.", "Buyers: 3"),
    ("nobody", "SELECT name FROM customers", "No customers are left.", "Name: 3 rows"),
    ("a move in German", "SELECT -5 AS change", "Der Umsatz stieg um {change}.", "Change: -5"),
    ("a winner", "SELECT 1 AS us, 5 AS them", "We ({us}) outsold them ({them}).", "Us: 1 · Them: 5"),
    ("moved by", "SELECT 5 AS change", "It changed by {change:change}.", "It changed by +5."),
    ("a renamed id", "SELECT id AS best FROM (SELECT 12345 AS id)", "It is {best}.", "It is 12345."),
    (
        "a tie of ids",
        MOST_ORDERS.replace("c.name", "c.id"),
        "Customer {id} did.",
        "There is no single winner: 2 tie for first place. Orders: 2.",
    ),
    (
        "revenue but for canada",
        CANADA.replace("= 'Canada'", "NOT IN ('Canada')"),
        "Revenue was {revenue}.",
        "Revenue was $1,315 (excluding Canada).",
    ),
    ("either", f"{CANADA} OR c.country = 'France'", "", "Revenue: $465.50 (Canada; France)"),
    ("an idiom", REVENUE, "Orders make up {revenue}.", "Orders make up $1,665.50."),
    ("a status", DECLINED, "{n} were declined.", "1 were declined."),
    ("a guessed cause", REVENUE, "It is {revenue} due to prices.", "Revenue: $1,665.50"),
    ("a stored cause", "SELECT 'damage' AS reason", "It was due to {reason}.", "It was due to damage."),
    (
        "a guessed winner",
        BY_COUNTRY,
        "France is top with {revenue}.",
        "USA comes first of 3. Revenue: $1,200",
    ),
    ("names in order", BY_NAME, "Canada {revenue}, USA {revenue:last}.", "Canada $350.50, USA $1,200."),
    ("one name", BY_NAME, "Canada {revenue}, last {revenue:last}.", "Canada $350.50, last $1,200."),
    ("names swapped", BY_NAME, "USA {revenue}, Canada {revenue:last}.", "Country, Revenue: 3 rows"),
    ("least", f"{BY_COUNTRY} LIMIT 1", "{country} was lowest.", "Country: USA · Revenue: $1,200"),
    ("most", f"{BY_COUNTRY} LIMIT 1", "{country} was highest.", "USA was highest."),
    ("cheap", BY_COUNTRY.removesuffix("DESC"), "{country} is most affordable.", "France is most affordable."),
    ("top 2", f"{BY_COUNTRY} LIMIT 2", "We took {revenue:sum}.", "USA comes first of 2. Revenue: $1,200"),
    ("best 2", f"{BY_COUNTRY} LIMIT 2", "These two took {revenue:sum}.", "These two took $1,550.50."),
    ("commas", "SELECT 'a, b' AS title UNION ALL SELECT 'c'", "We have {title:list}.", "We have a, b; c."),
    ("one column's filter", f"SELECT ({CANADA}) AS part, 9 AS whole", "", "Part: 350.5 · Whole: 9"),
]


async def test_code_has_the_last_word_on_the_headline(open_shop, model):
    shop = await open_shop({"currency": "USD"}, questions_per_minute=len(CASES))
    written = []
    for question, sql, template, _ in CASES:
        model.script(call("answer", sql=sql, headline=template))
        written.append((await ask(shop, question)).text)
    assert written == [case[-1] for case in CASES]


async def test_a_chart_names_the_period_and_the_filters(shop, model):
    only = "c.country <> 'USA' AND placed_on >= '2024-01-01' AND placed_on < '2025-01-01'"
    model.script(call("answer", sql=f"SELECT c.name, SUM(total) AS revenue {JOINED} WHERE {only} GROUP BY 1"))
    chart = plan_chart((await ask(shop, "revenue by customer")).parts[0], Style())
    assert chart.subtitle == "1 Jan – 31 Dec 2024 · excluding USA" and chart.subtitle in chart.alt_text


async def test_a_period_after_the_data_ends_is_not_reported_as_zero(shop, model):
    sql = "SELECT COUNT(*) AS n FROM orders WHERE placed_on >= '2026-01-01' AND placed_on < '2026-02-01'"
    model.script(call("answer", sql=sql, headline="There were {n} orders."))
    answer = await ask(shop, "orders in January 2026")
    assert "the data ends on 20 Jan 2025" in answer.text
    assert answer.suggestions == ("orders in December 2024",)
    model.script(
        call("answer", sql=sql.replace("AS n", "AS n, 3 AS customers"), headline="{n} of {customers}.")
    )
    assert (await ask(shop, "active in January 2026")).text.startswith("There is no data after 20 Jan 2025.")


@pytest.mark.parametrize("pick", ["sum", "last", "max"])
async def test_a_cut_result_gives_no_total(shop, model, pick):
    sql = "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r LIMIT 9000) SELECT n FROM r ORDER BY n"
    model.script(call("answer", sql=sql, headline=f"It is {{n:{pick}}}."))
    assert (await ask(shop, "count up")).text == "N: 5,000+ rows"
