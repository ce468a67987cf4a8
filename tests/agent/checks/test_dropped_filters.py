import pytest

from agent.checks.dropped_filters import dropped_filters

CASES = [
    ("country = 'US' AND placed_at >= '2025-01-01'", "country = 'USA'", ["placed_at"]),
    ("country = 'Japan'", "1 = 1", ["country"]),
    ("country = 'Japan'", "country IS NOT NULL", ["country"]),
    ("country = 'Japan'", "country LIKE '%'", ["country"]),
    ("country IN ('Canada', 'UK')", "country IN ('Canada')", ["country"]),
    ("country IN ('Canada', 'UK')", "country IN ('Canada', 'United Kingdom')", []),
    ("state <> 'CA'", "state IS DISTINCT FROM 'CA'", []),
    ("country = 'Paris'", "city = 'Paris'", []),
    ("city = 'Edinburgh'", "LOWER(TRIM(o.city)) LIKE 'edinburgh%'", []),
    ("placed_at BETWEEN '2025-01-01' AND '2025-01-31'", "strftime('%Y-%m', placed_at) = '2025-01'", []),
    ("strftime('%Y', placed_at) = '2025'", "placed_at >= date('now', 'start of year')", []),
    ("id NOT IN (SELECT boss FROM staff)", "NOT EXISTS (SELECT 1 FROM staff WHERE boss = o.id)", []),
]


@pytest.mark.parametrize(("before", "after", "dropped"), CASES)
def test_a_filter_may_be_corrected_but_not_dropped(before, after, dropped):
    queries = (f"SELECT COUNT(*) FROM orders o WHERE {condition}" for condition in (before, after))
    assert dropped_filters(*queries, "sqlite") == dropped


def test_a_filter_may_move_into_a_join_and_a_measure_may_be_renamed():
    before = """SELECT c.id, COUNT(*) AS n FROM c JOIN o ON o.c = c.id
        WHERE o.status = 'paid' GROUP BY 1 HAVING n < 3"""
    after = """SELECT * FROM (SELECT c.id, COUNT(o.id) AS placed FROM c
        LEFT JOIN o ON o.c = c.id AND o.status = 'paid' GROUP BY 1) WHERE placed < 3"""
    assert dropped_filters(before, after, "sqlite") == []
