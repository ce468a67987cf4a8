"""The stretches of time to which a query's conditions confine a date column."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, time
from functools import reduce

from sqlglot import exp

from agent.checks.reading.bounds import Bound, date_bounds
from agent.checks.reading.days import is_week_number, moment_of, next_start, number_in_year, start_of
from agent.checks.reading.outline import Block, Outline, once_per_block
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, operands

type Window = tuple[date, date]  # the end is exclusive
ALWAYS: Window = (date.min, date.max)
type Values = Mapping[Bound, object]
MAX_YEARS = 50  # that a test of the month's number is spelt out over
_OPERATORS: dict[type, Callable[[int, int], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}


@dataclass(frozen=True, eq=False)
class DateFilter:
    """Conditions that hold together: a WHERE clause, or that and the condition of one CASE or FILTER."""

    block: Block
    origin: Origin
    conditions: tuple[Node, ...]
    bounds: Mapping[int, list[Bound]]  # by the id of a predicate
    is_where: bool

    def windows(self, values: Values) -> list[Window]:
        """Empty if the conditions cannot be read as stretches of time."""
        found = self._all_of(list(self.conditions), values)
        return [] if found == [ALWAYS] else found

    def _all_of(self, conditions: list[Node], values: Values) -> list[Window]:
        windows = reduce(_intersect, (self._one(part, values) for part in conditions), [ALWAYS])
        for condition in conditions:
            bounds = self.bounds.get(id(condition), [])
            if bounds and bounds[0].bucket.is_numbered:
                windows = _within_years(windows, bounds, values)
        return windows

    def _one(self, condition: Node, values: Values) -> list[Window]:
        if isinstance(condition, exp.Or):
            branches = operands(condition, exp.Or)
            return _merge([w for branch in branches for w in self._all_of(operands(branch), values)])
        bounds = self.bounds.get(id(condition), [])
        windows = [_window(bound, values.get(bound)) for bound in bounds]
        if windows and _is_list(bounds):
            return _merge(windows)
        return reduce(_intersect, ([window] for window in windows), [ALWAYS])


def _is_list(bounds: list[Bound]) -> bool:
    """Of one predicate's bounds: IN and ANY need one of them to hold, and BETWEEN both."""
    return bounds[0].operator is exp.EQ


@once_per_block
def date_filters(block: Block) -> list[DateFilter]:
    by_origin: dict[Origin, dict[int, list[Bound]]] = {}
    for bound in date_bounds(block):
        by_origin.setdefault(bound.bucket.origin, {}).setdefault(id(bound.predicate), []).append(bound)
    return [found for origin, bounds in by_origin.items() for found in _filters(block, origin, bounds)]


def measured_filters(outline: Outline) -> list[DateFilter]:
    """The periods that figures are for. Where CASE picks several, the WHERE clause only spans them."""
    return [found for block in outline.blocks for found in date_filters(block) if not _only_spans(found)]


def _only_spans(found: DateFilter) -> bool:
    if not found.is_where:
        return False
    return sum(not other.is_where and other.origin == found.origin for other in date_filters(found.block)) > 1


def _filters(block: Block, origin: Origin, bounds: dict[int, list[Bound]]) -> list[DateFilter]:
    def is_dated(parts: list[Node]) -> bool:
        return any(id(node) in bounds for part in parts for node in part.walk())

    shared = tuple(block.conditions)
    own = [parts for branch in _branches(block) if is_dated(parts := operands(branch))]
    found = [DateFilter(block, origin, (*shared, *parts), bounds, is_where=False) for parts in own]
    whole = DateFilter(block, origin, shared, bounds, is_where=True)
    return [whole, *found] if is_dated(block.conditions) else found


def _branches(block: Block) -> list[Node]:
    """The conditions of CASE, of FILTER, and of a sum such as SUM(day > x)."""
    return [
        *(branch.this for branch in block.find(exp.If)),
        *(clause.expression.this for clause in block.find(exp.Filter)),
        *(total.this for total in block.find(exp.Sum) if not total.find(exp.If)),
    ]


def _window(bound: Bound, value: object) -> Window:
    moment, unit = moment_of(value), bound.bucket.unit
    if moment is None or bound.bucket.is_numbered or is_week_number(unit, value):
        return ALWAYS
    period = "day" if unit == "instant" else unit
    start = start_of(moment.date(), period, moment.weekday())
    end = next_start(start, period)
    is_inside = moment.date() > start or (moment.time() > time.min and bound.operator is exp.LT)
    has_times = unit == "instant" and bound.bucket.origin.column.kind == "timestamp"
    windows: dict[type, Window] = {
        exp.EQ: (start, end),
        exp.GTE: (end if is_inside else start, date.max),
        exp.GT: (start if has_times and not str(value).count("23:59") else end, date.max),
        exp.LT: (date.min, end if is_inside else start),
        exp.LTE: (date.min, end),
    }
    return windows.get(bound.operator, ALWAYS)


def _within_years(windows: list[Window], bounds: list[Bound], values: Values) -> list[Window]:
    """Narrow whole years to the months or quarters that a test such as `month = 3` keeps."""
    numbers = [str(values.get(bound)).partition(".")[0] for bound in bounds]
    is_endless = any(end.year - start.year > MAX_YEARS for start, end in windows)
    if is_endless or not all(map(str.isdecimal, numbers)):
        return windows
    unit, holds = bounds[0].bucket.period, any if _is_list(bounds) else all
    tests = [(_OPERATORS[bound.operator], int(number)) for bound, number in zip(bounds, numbers, strict=True)]
    kept = [
        (start, next_start(start, unit))
        for window in windows
        for start in starts_in(window, unit)
        if holds(compare(number_in_year(start, unit), number) for compare, number in tests)
    ]
    return _intersect(windows, _merge(kept))


def starts_in(window: Window, unit: str, week_start: int = 0) -> list[date]:
    """The first day of each period that a window touches."""
    starts, start = [], start_of(window[0], unit, week_start)
    while start < window[1]:
        starts.append(start)
        start = next_start(start, unit)
    return starts


def _intersect(these: list[Window], those: list[Window]) -> list[Window]:
    pairs = ((max(a[0], b[0]), min(a[1], b[1])) for a in these for b in those)
    return [(start, end) for start, end in pairs if start < end]


def _merge(windows: list[Window]) -> list[Window]:
    merged: list[Window] = []
    for start, end in sorted(windows):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
