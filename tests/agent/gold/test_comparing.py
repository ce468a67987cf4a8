import random
from datetime import date, datetime
from decimal import Decimal

import pytest

from agent.gold.comparing import match_rows
from agent.warehouse.result import Result


def result(rows):
    return Result(
        "", tuple("abcdefghijklmnopqrst"[: len(rows[0])]) if rows else ("a",), tuple(map(tuple, rows))
    )


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (1, 1.0),
        (True, 1),
        (Decimal("0.3"), 0.1 + 0.2),
        (3.14159, 3.14),
        ("2024", 2024),
        (date(2024, 1, 1), datetime(2024, 1, 1)),
        (date(2024, 1, 1), "2024-01-01"),
        (None, None),
        (float("nan"), Decimal("NaN")),
    ],
)
def test_the_same_value_in_another_form_matches(expected, actual):
    assert match_rows(result([[expected]]), result([[actual]]), ordered=False)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (3.14159, 3.1),
        (3.4, 3),
        (10_000_000, 10_000_001),
        (2**60, 2**60 + 1),
        (0.004, 0),
        (None, 0),
        ("a", "A"),
    ],
)
def test_other_values_do_not(expected, actual):
    assert not match_rows(result([[expected]]), result([[actual]]), ordered=False)


def test_columns_must_make_the_same_rows_as_often():
    expected = result([["a", 1], ["b", 2], ["b", 2]])
    assert not match_rows(expected, result([["a", 2], ["b", 1], ["b", 2]]), ordered=False)
    assert not match_rows(expected, result([["a", 1], ["a", 1], ["b", 2]]), ordered=False)
    assert not match_rows(result([[1, 1]]), result([[1, 2]]), ordered=False)
    assert not match_rows(expected, result([["a"], ["b"], ["b"]]), ordered=False)


def test_order_counts_only_between_rows_that_do_not_tie():
    expected = result([["a", 9], ["b", 5], ["c", 5]])
    assert match_rows(expected, result([["a", 9], ["c", 5], ["b", 5]]), ordered=True, ties=[1])
    assert not match_rows(expected, result([["b", 5], ["a", 9], ["c", 5]]), ordered=True, ties=[1])


def test_shuffled_rows_and_columns_match_until_a_cell_changes():
    draw = random.Random(3)
    for _ in range(300):
        width, height = draw.randint(1, 5), draw.randint(1, 8)
        rows = [[draw.choice([None, 0, 1, 2.5, "x", "y"]) for _ in range(width)] for _ in range(height)]
        order = draw.sample(range(width), width)
        shuffled = [[row[i] for i in order] + ["extra"] for row in draw.sample(rows, height)]
        assert match_rows(result(rows), result(shuffled), ordered=False)
        draw.choice(shuffled)[draw.randrange(width)] = "changed"
        assert not match_rows(result(rows), result(shuffled), ordered=False)
