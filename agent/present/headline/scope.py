"""The period and the filters. A screenshot of a headline must not pass for the figure of everything."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from agent.periods import describe_dates
from agent.present.phrases import say
from agent.present.text import one_line

MOST_FILTERS = 4
MOST_PERIODS = 2
VALUE_LENGTH = 40


@dataclass(frozen=True)
class Scope:
    periods: tuple[str, ...]
    years: frozenset[str]  # in which the periods start or end
    filters: dict[str, str]  # the words for each text value that is filtered on

    def __str__(self) -> str:
        return " · ".join(dict.fromkeys([*self.periods, *self.filters.values()]))

    def add_all(self, sentence: str) -> str:
        return _in_brackets(sentence, self._unnamed(sentence, self.filters), self.periods)

    def add_missing(self, sentence: str, asked: str) -> str:
        """The model may put a filter in other words, so only those that were asked for are added."""
        values = [value for value in self.filters if _mentions(asked.lower(), value.lower())]
        periods = () if any(year in sentence for year in self.years) else self.periods
        return _in_brackets(sentence, self._unnamed(sentence, values), periods)

    def _unnamed(self, sentence: str, values: Iterable[str]) -> list[str]:
        return [self.filters[value] for value in values if not _mentions(sentence, value)]


def read_scope(tree: exp.Expr, dates: Sequence[tuple[date | None, date | None]], language: str) -> Scope:
    return Scope(
        periods=tuple(describe_dates(first, last, language) for first, last in dates),
        years=frozenset(str(day.year) for span in dates for day in span if day),
        filters={
            value: say(language, "excluding {value}", value=value) if excluded else value
            for where in _row_filters(tree)
            for value, excluded in _values(where.this)
        },
    )


def _row_filters(tree: exp.Expr) -> Iterator[exp.Where]:
    """Not those inside a condition or a single column, which do not say what the whole result is about."""
    inner = (exp.Where, exp.Predicate, exp.Func, exp.Filter, exp.Except, exp.Alias, exp.Column)
    return (
        node for node in tree.walk(prune=lambda node: isinstance(node, inner)) if isinstance(node, exp.Where)
    )


def _values(test: exp.Expr, excluded: bool = False) -> Iterator[tuple[str, bool]]:
    test = test.unnest()
    if isinstance(test, exp.Not):
        yield from _values(test.this, not excluded)
    elif (isinstance(test, exp.And) and not excluded) or _is_a_list(test):
        yield from (found for side in test.flatten() for found in _values(side, excluded))
    elif isinstance(test, exp.EQ | exp.NEQ | exp.In):
        for literal in test.expressions or [test.expression]:
            value = one_line(literal.name) if literal and literal.is_string else ""
            if 1 < len(value) <= VALUE_LENGTH and not value[0].isdigit():
                yield value, excluded != isinstance(test, exp.NEQ)


def _is_a_list(test: exp.Expr) -> bool:
    """As `country = 'Chile' OR country = 'Peru'` is."""
    sides = list(test.flatten()) if isinstance(test, exp.Or) else []
    return bool(sides) and all(isinstance(side, exp.EQ) and side.this == sides[0].this for side in sides)


def _in_brackets(sentence: str, filters: Sequence[str], periods: Sequence[str]) -> str:
    missing = [*_at_most(filters, MOST_FILTERS), *_at_most(periods, MOST_PERIODS)]
    if not missing:
        return sentence
    stop = sentence[-1] if sentence[-1] in ".。" else ""
    return f"{sentence.removesuffix(stop)} ({'; '.join(missing)}){stop}"


def _at_most(texts: Sequence[str], count: int) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    return distinct if len(distinct) <= count else [*distinct[:count], "…"]


def _mentions(text: str, value: str) -> bool:
    """Whole, or "customers" would name the country US. A code must keep its case, or "de" would name DE."""
    flags = re.A if len(value) <= 3 and value.isupper() else re.A | re.I
    return value.lower() in text.lower() and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, flags))
