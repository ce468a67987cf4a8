"""Whether two results say the same, whatever their columns are called and however they are ordered."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from math import isclose, isfinite

from agent.warehouse.result import Result

RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9
FEWEST_DECIMALS = 2  # 3.14 passes for 3.14159, and 3.1 does not
MAX_PAIRINGS = 2000
NUMERAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?")

Cell = float | str | None
Cells = Sequence[Cell]


def same_rows(one: Result, other: Result) -> bool:
    is_as_wide = len(other.columns) <= len(one.columns)
    return is_as_wide and not one.truncated and match_rows(one, other, ordered=True)


def match_rows(expected: Result, actual: Result, *, ordered: bool, ties: Sequence[int] = ()) -> bool:
    """Find a column of `actual` for each of `expected`, such that the rows agree.

    If rows are ordered by the expected columns at `ties`, those that are equal there may come in any order.
    """
    if len(expected.rows) != len(actual.rows):
        return False
    wanted, given = _columns(expected), _columns(actual)
    in_order = set(ties or range(len(wanted))) if ordered else set()
    choices = [_candidates(column, given, i in in_order) for i, column in enumerate(wanted)]
    pairings = islice(_pairings(choices), MAX_PAIRINGS) if all(choices) else ()
    return any(_same_bag(wanted, [given[position] for position in pairing]) for pairing in pairings)


def _columns(result: Result) -> list[Cells]:
    return [[_plain(cell) for cell in column] for column in zip(*result.rows, strict=True)]


def _plain(value: object) -> Cell:
    if isinstance(value, bool | int | float | Decimal):
        fits_a_float = isfinite(value) and (isinstance(value, float) or abs(float(value)) < 2**53)
        return float(value) if fits_a_float else str(value).lower()
    if isinstance(value, timedelta):
        return value.total_seconds() / 86400
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(moment.date() if moment.time() == time() else moment)
    if value is None or isinstance(value, date):
        return str(value) if value else None
    text = str(value).rstrip()
    if NUMERAL.fullmatch(text):  # '2024' from strftime, 2024 from EXTRACT
        return float(text)
    return match[1] if (match := MIDNIGHT.fullmatch(text)) else text


def _candidates(column: Cells, given: Sequence[Cells], ordered: bool) -> list[int]:
    arrange = list if ordered else lambda cells: sorted(cells, key=_order)
    wanted = arrange(column)
    return [i for i, other in enumerate(given) if all(map(_equal, wanted, arrange(other), strict=True))]


def _pairings(choices: Sequence[Sequence[int]], taken: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    rest = choices[len(taken) :]
    if not rest:
        yield taken
    elif len({i for options in rest for i in options}.difference(taken)) >= len(rest):
        for position in rest[0]:
            if position not in taken:
                yield from _pairings(choices, (*taken, position))


def _same_bag(wanted: Sequence[Cells], given: Sequence[Cells]) -> bool:
    """Each pair of columns holds the same values. Do they also make the same rows?"""
    ranked = [_ranks(one, other) for one, other in zip(wanted, given, strict=True)]
    ones, others = [one for one, _ in ranked], [other for _, other in ranked]
    return sorted(zip(*ones, strict=True)) == sorted(zip(*others, strict=True))


def _ranks(one: Cells, other: Cells) -> tuple[list[int], list[int]]:
    """Number the values so that those which match get the same number, however they were rounded."""
    ranks: tuple[dict[Cell, int], dict[Cell, int]] = ({}, {})
    for position, pair in enumerate(zip(sorted(one, key=_order), sorted(other, key=_order), strict=True)):
        rank = ranks[0].get(pair[0], ranks[1].get(pair[1], position))
        ranks[0][pair[0]] = ranks[1][pair[1]] = rank
    return [ranks[0][cell] for cell in one], [ranks[1][cell] for cell in other]


def _order(cell: Cell) -> tuple[int, float, str]:
    return (1, cell, "") if isinstance(cell, float) else (0 if cell is None else 2, 0, cell or "")


def _equal(one: Cell, other: Cell) -> bool:
    if not (isinstance(one, float) and isinstance(other, float)) or one % 1 == other % 1 == 0:
        return one == other
    close = isclose(one, other, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return close or _is_rounding_of(one, other) or _is_rounding_of(other, one)


def _is_rounding_of(short: float, long: float) -> bool:
    places = next((n for n in range(FEWEST_DECIMALS, 7) if round(short, n) == short), None)
    return places is not None and short != 0 and abs(short - long) <= 0.5000001 * 10**-places
