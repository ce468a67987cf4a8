"""The headline. The model wrote it before the result existed, so code has the last word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from sqlglot import exp

from agent.periods import describe_dates
from agent.present.columns import currency_of, is_finite, title_of
from agent.present.figures import unbacked_figures
from agent.present.headline.placeholders import PLACEHOLDER, Filler, Unfillable, count_rows
from agent.present.numbers import Style, format_number, format_value
from agent.present.phrases import say
from agent.present.text import one_line, shorten
from agent.warehouse.result import Result

if TYPE_CHECKING:
    from agent.checks.review import Review

LENGTH = 400
CELLS_NAMED = 4
FILTERS_NAMED = 4
MOVES = r"rose|fell|grew|shrank|dropped|climbed|jumped|declined|increased|decreased|上升|下降|增长|减少"
# "Revenue fell {change}" takes a side before the result is in, whatever the question says.
TAKES_A_SIDE = re.compile(
    rf"(?:(?<!signed )\bup(?! to)|\bdown|{MOVES})了?\s*(?:(?:by|to|from)\s+)?\W?\{{"
    r"|\}%? (?:higher|lower|more than|less than|increase|decrease)\b|^(?:yes|no)[,.:]"
    r"|\b(?:is|are|was|were|went) (?:up|down|higher|lower)\b|\b(?:because|due to|caused by)\b",
    re.I,
)
# Under these a comparison does not say which rows the result is about.
NOT_A_PLAIN_FILTER = (exp.Not, exp.Or, exp.Case, exp.Filter, exp.Exists, exp.In, exp.Except, exp.Predicate)


@dataclass(frozen=True)
class Headline:
    result: Result
    tree: exp.Expr
    review: "Review"
    style: Style
    asked: str  # this question and the thread's earlier ones
    evidence: Sequence[str]

    def write(self, template: str) -> str:
        """The model's sentence if it holds up, else a plain one. Both name the period and the filters."""
        if self.review.no_data_after:
            return self._no_data(self.review.no_data_after)
        sentence = self._nothing_found() or self._tie(template)
        filled = "" if sentence else self._from_template(one_line(template))
        scoped = self._with_scope(filled or sentence or self._plain(), every_filter=not filled)
        caveats = [found.note for found in self.review.findings if found.is_grave]
        return " ".join([*caveats, scoped])

    @property
    def scope(self) -> str:
        return " · ".join(dict.fromkeys([*self._dates(), *(label for _, label in self._filters())]))

    @property
    def _filler(self) -> Filler:
        return Filler(self.result, self.style, self.review.additive, bool(self.tree.args.get("order")))

    def _no_data(self, last_day: date) -> str:
        language = self.style.language
        day = describe_dates(last_day, last_day, language)
        return say(language, "There is no data for that period: the data ends on {day}.", day=day)

    def _nothing_found(self) -> str:
        if not self.result.rows:
            return say(self.style.language, "No rows match.")
        if all(cell is None for row in self.result.rows for cell in row):
            return say(self.style.language, "There is no value: nothing matches, or what matches is empty.")
        return ""

    def _tie(self, template: str) -> str:
        if not self.review.tie or (len(self.result.rows) > 1 and not self._filler.names_a_winner(template)):
            return ""
        first = zip(self.result.columns, self.result.rows[0], strict=True)
        if all(is_finite(cell) for _, cell in first):
            return ""  # a bare maximum is the same whoever holds it
        count = format_number(self.review.tie, self.style)
        sentence = say(
            self.style.language, "There is no single winner: {count} tie for first place.", count=count
        )
        measures = [at for at in self._ranked_by() if is_finite(self.result.rows[0][at])]
        return f"{sentence} {self._cells(measures)}." if measures else sentence

    def _ranked_by(self) -> list[int]:
        order = self.tree.args.get("order")
        if not order or not isinstance(self.tree, exp.Select) or self.tree.is_star:
            return []
        key = order.expressions[0].this
        return [
            at
            for at, output in enumerate(self.tree.selects)
            if key == output.unalias() or key.name in (output.alias or None, str(at + 1))
        ][:1]

    def _from_template(self, template: str) -> str:
        typed = PLACEHOLDER.sub(" ", template)
        moves = [move for move in re.findall(MOVES, typed, re.I) if move.lower() not in self.asked.lower()]
        if not template or len(template) > LENGTH or moves or TAKES_A_SIDE.search(template):
            return ""
        if (
            "{" in typed
            or "}" in typed
            or unbacked_figures(typed, [self.asked, self.result.sql, *self.evidence])
        ):
            return ""
        try:
            filled = self._filler.fill(template).replace("%%", "%")
        except Unfillable:
            return ""
        # A sentence that quotes nothing from a one-row result is only its title.
        if typed == template and len(self.result.rows) == 1 and len(self.result.columns) <= CELLS_NAMED:
            return self._titled(filled)
        return filled

    def _titled(self, title: str) -> str:
        if unbacked_figures(title, [self.asked, *self._dates()]):
            return ""  # it types a figure that is in the SQL only by chance, where the result belongs
        width = len(self.result.columns)
        return f"{title.rstrip('.:。')}: {self._cells(range(width), named=width > 1)}"

    def _dates(self) -> list[str]:
        return [describe_dates(first, last, self.style.language) for first, last in self.review.dates]

    def _plain(self) -> str:
        language, width = self.style.language, len(self.result.columns)
        if len(self.result.rows) == 1:
            return self._cells(range(min(width, CELLS_NAMED))) + (" …" if width > CELLS_NAMED else "")
        count, first = count_rows(self.result, self.style), self.result.rows[0]
        ranked = [at for at in self._ranked_by() if at and is_finite(first[at])]
        if ranked and isinstance(first[0], str) and not self.review.tie:
            name, measure = self._cells([0], named=False), self._cells(ranked)
            return say(
                language, "{name} comes first of {count}. {measure}", name=name, count=count, measure=measure
            )
        titles = shorten(", ".join(map(title_of, self.result.columns[:CELLS_NAMED])), 160)
        return say(language, "{columns}: {count} rows", columns=titles, count=count)

    def _cells(self, positions: Sequence[int], named: bool = True) -> str:
        style = Style(self.style.language, currency_of(self.result.columns, self.style.currency))
        cells = []
        for at in positions:
            column = self.result.columns[at]
            value = shorten(format_value(self.result.rows[0][at], column, style), 100)
            cells.append(
                f"{shorten(title_of(column), 60)}: {value}" if named and column != "?column?" else value
            )
        return " · ".join(cells)

    def _with_scope(self, sentence: str, every_filter: bool) -> str:
        """People screenshot the headline, so it must not pass for the figure of everything."""
        missing = [
            label
            for value, label in self._filters()
            if not _mentions(sentence, value)
            and (every_filter or _mentions(self.asked.lower(), value.lower()))
        ][:FILTERS_NAMED]
        years = {str(day.year) for span in self.review.dates for day in span if day}
        if every_filter or not any(year in sentence for year in years):
            missing += self._dates()[:2]
        if not missing:
            return sentence
        stop = sentence[-1] if sentence[-1] in ".。" else ""
        return f"{sentence.removesuffix(stop)} ({'; '.join(dict.fromkeys(missing))}){stop}"

    def _filters(self) -> Iterator[tuple[str, str]]:
        for test in self.tree.find_all(exp.EQ, exp.NEQ, exp.In):
            if not test.find_ancestor(exp.Where) or test.find_ancestor(*NOT_A_PLAIN_FILTER):
                continue
            for literal in test.expressions or [test.expression]:
                value = one_line(literal.name) if literal and literal.is_string else ""
                if 1 < len(value) <= 40 and not value[0].isdigit():
                    excluded = say(self.style.language, "excluding {value}", value=value)
                    yield value, excluded if isinstance(test, exp.NEQ) else value


def _mentions(text: str, value: str) -> bool:
    """Whole, or "customers" would name the country US. A code must keep its case, or "de" would name DE."""
    flags = re.A if len(value) <= 3 and value.isupper() else re.A | re.I
    return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, flags))
