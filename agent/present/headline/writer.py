"""The model's sentence if it holds up, and otherwise a plain one."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from sqlglot import exp

from agent.periods import describe_dates
from agent.present.columns import is_finite, is_full_name, title_of
from agent.present.figures import unbacked_figures
from agent.present.headline.claims import guesses_a_cause, quotes_the_wrong_rows, takes_a_side
from agent.present.headline.outputs import Outputs
from agent.present.headline.placeholders import PLACEHOLDER, Filler, Unfillable, count_rows, read_placeholders
from agent.present.headline.scope import read_scope
from agent.present.numbers import Style, format_number
from agent.present.phrases import say
from agent.present.text import one_line
from agent.warehouse.result import Result

if TYPE_CHECKING:
    from agent.checks.review import Review

TEMPLATE_LENGTH = 400
CELLS_NAMED = 4


class Headline:
    def __init__(
        self,
        result: Result,
        tree: exp.Expr,
        review: Review,
        style: Style,
        asked: str,
        evidence: Sequence[str],
    ) -> None:
        """`asked` is this question and the thread's earlier ones."""
        self.result, self.review, self.style = result, review, style
        self.asked, self.evidence = asked, evidence
        self._outputs = Outputs(result, tree)
        self._filler = Filler(self._outputs, style.for_result(result), review.additive)
        self._scope = read_scope(tree, review.dates, style.language)
        self.scope = str(self._scope)

    def write(self, template: str) -> str:
        if last := self.review.no_data_after:
            language = self.style.language
            day = describe_dates(last, last, language)
            return say(language, "There is no data for that period: the data ends on {day}.", day=day)
        caveats = [found.note for found in self.review.findings if found.is_grave]
        return " ".join([*caveats, self._sentence(one_line(template))])

    def _sentence(self, template: str) -> str:
        if fixed := self._nothing_found() or self._tie(template):
            return self._scope.add_all(fixed)
        if filled := self._from_template(template):
            return self._scope.add_missing(filled, self.asked)
        return self._scope.add_all(self._plain())

    def _nothing_found(self) -> str:
        if not self.result.rows:
            return say(self.style.language, "No rows match.")
        if all(cell is None for row in self.result.rows for cell in row):
            return say(self.style.language, "There is no value: nothing matches, or what matches is empty.")
        return ""

    def _tie(self, template: str) -> str:
        if not self.review.tie or not self._names_a_winner(template):
            return ""
        language, count = self.style.language, format_number(self.review.tie, self.style)
        sentence = say(language, "There is no single winner: {count} tie for first place.", count=count)
        return f"{sentence} {score}." if (score := self._first_score()) else sentence

    def _names_a_winner(self, template: str) -> bool:
        """It quotes a label from the first row. A bare maximum is the same whoever holds it."""
        quoted = [found.at for found in read_placeholders(template, self.result.columns) if not found.pick]
        shown = range(len(self.result.columns)) if len(self.result.rows) == 1 else quoted
        return any(at is not None and at not in self._outputs.measures for at in shown)

    def _first_score(self) -> str:
        at = self._outputs.sorted_by
        return self._named([at]) if at is not None and is_finite(self.result.rows[0][at]) else ""

    def _from_template(self, template: str) -> str:
        typed = PLACEHOLDER.sub(" ", template)
        if not self._holds_up(template, typed):
            return ""
        # A sentence that quotes nothing from a one-row result is only its title.
        if typed == template and len(self.result.rows) == 1 and len(self.result.columns) <= CELLS_NAMED:
            return self._titled(template)
        try:
            return self._filler.fill(template)
        except Unfillable:
            return ""

    def _holds_up(self, template: str, typed: str) -> bool:
        if not 0 < len(template) <= TEMPLATE_LENGTH or "{" in typed or "}" in typed:
            return False
        return not (
            takes_a_side(template, typed, " ".join([self.asked, *self._scope.filters]))
            or guesses_a_cause(typed, self.result.sql)
            or unbacked_figures(typed, [self.asked, self.result.sql, *self.evidence])
            or quotes_the_wrong_rows(typed, read_placeholders(template, self.result.columns), self._outputs)
        )

    def _titled(self, title: str) -> str:
        if unbacked_figures(title, [self.asked, *self._scope.periods]):
            return ""  # it types a figure that is in the SQL only by chance, where the result belongs
        width = len(self.result.columns)
        return f"{title.rstrip('.:。')}: {self._named(range(width)) if width > 1 else self._cell(0)}"

    def _plain(self) -> str:
        language, width = self.style.language, len(self.result.columns)
        if len(self.result.rows) == 1:
            return self._named(range(min(width, CELLS_NAMED))) + (" …" if width > CELLS_NAMED else "")
        count = count_rows(self.result, self.style)
        if (name := self._leader()) and (score := self._first_score()):
            return say(
                language, "{name} comes first of {count}. {measure}", name=name, count=count, measure=score
            )
        titles = ", ".join(map(title_of, self.result.columns[:CELLS_NAMED]))
        return say(language, "{columns}: {count} rows", columns=titles, count=count)

    def _leader(self) -> str:
        """The text that the first row starts with, if that row alone is first."""
        if self.review.tie or self._outputs.tree.args.get("offset"):
            return ""
        texts = list(takewhile(lambda cell: isinstance(cell, str), self.result.rows[0][:2]))
        joint = " " if is_full_name(self.result.columns) else " · "
        return joint.join(map(self._cell, range(len(texts))))

    def _named(self, positions: Iterable[int]) -> str:
        cells = ((self.result.columns[at], self._cell(at)) for at in positions)
        return " · ".join(cell if name == "?column?" else f"{title_of(name)}: {cell}" for name, cell in cells)

    def _cell(self, at: int) -> str:
        return self._filler.show(self.result.rows[0][at], at)
