"""A repair may correct a filter, but never drop one to get rows: a true zero is an answer."""

from collections import defaultdict

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.checks.reading.syntax import Node, columns_in, comparisons
from agent.checks.reading.wording import loosely


def dropped_filters(before_sql: str, after_sql: str, dialect_name: str) -> list[str]:
    """The columns that the first query filters on and the second does not, or lists fewer values for."""
    try:
        before, after = (_filters(sqlglot.parse_one(sql, dialect_name)) for sql in (before_sql, after_sql))
    except SqlglotError:
        return []
    added = {value for name, values in after.items() for value in values - before.get(name, set())}
    return [name for name, values in before.items() if _is_dropped(values, after.get(name), added)]


def _is_dropped(values: set[str], kept: set[str] | None, added: set[str]) -> bool:
    if kept is None:
        # The value may have moved to the right column: Paris is a city, not a country.
        return not any(value and value in other for value in values for other in added)
    return kept < values and "" not in values


def _filters(tree: Node) -> dict[str, set[str]]:
    """For each filtered column, the texts that it must equal, with "" for any other test."""
    filters: dict[str, set[str]] = defaultdict(set)
    computed = {alias.alias.lower() for alias in tree.find_all(exp.Alias) if alias.this.find(exp.Func)}
    for predicate in tree.find_all(exp.Predicate):
        for tested, value in _tests(predicate):
            for column in [] if tested.find(exp.AggFunc) else columns_in(tested):
                filters[column.name.lower()].add(value)
    # A repair is free to rename or rework what the query computes, such as a row's rank.
    return {name: values for name, values in filters.items() if name not in computed}


def _tests(predicate: Node) -> list[tuple[Node, str]]:
    if isinstance(predicate, exp.Like | exp.ILike):
        term = loosely(predicate.expression.name).strip("%")
        return [] if predicate.expression.is_string and not term else [(predicate.this, term)]
    if isinstance(predicate, exp.Is):
        return [] if isinstance(predicate.expression, exp.Null) else [(predicate.this, "")]
    return [
        (left, loosely(right.name) if operator in (exp.EQ, exp.NEQ) and right.is_string else "")
        for left, operator, right in comparisons(predicate)
        if not columns_in(right) and not isinstance(right, exp.Subquery)
    ]
