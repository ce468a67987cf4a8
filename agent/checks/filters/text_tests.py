"""Conditions that compare a text column with a literal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from sqlglot import exp

from agent.checks.inquiry import Inquiry
from agent.checks.reading.buckets import is_date
from agent.checks.reading.days import day_of
from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, bare, columns_in, comparisons, text_of
from agent.checks.reading.wording import label, loosely

_TIDYING: dict[type, Callable[[str], str]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.Trim: lambda value: value.strip(" "),
    **dict.fromkeys((exp.Collate, exp.Paren, exp.Cast, exp.Coalesce), str),
}
_JOINING = (exp.DPipe, exp.Concat, exp.ConcatWs)  # as of a first and a last name


@dataclass(frozen=True, eq=False)
class TextTest:
    block: Block
    predicate: Node
    tested: Node
    subject: Node  # what is tested, without LOWER, TRIM and the like: a column, or several joined
    origins: tuple[Origin, ...]  # all of one table
    text: str

    def __str__(self) -> str:
        return " + ".join(map(str, self.origins))

    @property
    def origin(self) -> Origin:
        return self.origins[0]

    @property
    def label(self) -> str:
        return " + ".join(map(label, self.origins))

    @property
    def is_pattern(self) -> bool:
        return isinstance(self.predicate, exp.Like | exp.ILike)

    @property
    def term(self) -> str:
        return self.text.strip("%") if self.is_pattern else self.text

    @cached_property
    def condition(self) -> str:
        """The test in its positive form, to run on the column's own table."""
        operator = type(self.predicate) if self.is_pattern else exp.EQ
        test = operator(this=self._stored(self.tested), expression=exp.Literal.string(self.text))
        return self.block.sql(test)

    @cached_property
    def subject_sql(self) -> str:
        return self.block.sql(self._stored(self.subject))

    def _stored(self, node: Node) -> Node:
        stored = iter([origin.node() for origin in self.origins])
        return node.transform(lambda part: next(stored) if isinstance(part, exp.Column) else part)

    def passes(self, value: str) -> bool:
        """Whether a stored value is sure to match. Engines differ on the case of letters beyond ASCII."""
        if self.tested is not self.subject and not value.isascii():
            return False
        value, term = tidied(self.tested, value), self.term
        if isinstance(self.predicate, exp.ILike) and value.isascii():
            value, term = value.lower(), term.lower()
        if self.term == self.text:
            return value == term
        starts = self.text.startswith("%") or value.startswith(term)
        ends = self.text.endswith("%") or value.endswith(term)
        return starts and ends and term in value

    def indexed(self, inquiry: Inquiry) -> tuple[str, ...] | None:
        """All the column's values, if the index holds them and the model may see them."""
        if not isinstance(self.subject, exp.Column):
            return None
        return inquiry.knowledge.stored_values(self.origin.table.key, self.origin.column.name, inquiry.access)

    def resembled_by(self, values: dict[str, list[str]]) -> list[str]:
        """Of values grouped by `by_loose_form`, those that would match but for case, accents or spaces."""
        term = loosely(self.term)
        forms = [form for form in values if term in form] if self.term != self.text else [term]
        return [value for form in forms for value in values.get(form, ())]


@lru_cache(maxsize=64)
def by_loose_form(values: Sequence[str]) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for value in values:
        forms.setdefault(loosely(value), []).append(value)
    return forms


def tidied(node: Node, value: str) -> str:
    """A stored value as LOWER, TRIM and the like leave it."""
    return _TIDYING[type(node)](tidied(node.this, value)) if type(node) in _TIDYING else value


@once_per_block
def text_tests(block: Block) -> list[TextTest]:
    return [
        test
        for predicate, tested, value in _comparisons(block)
        if (text := _literal(block, value)) and (test := _test(block, predicate, tested, text))
    ]


def _comparisons(block: Block) -> Iterator[tuple[Node, Node, Node]]:
    for predicate in block.predicates:
        if isinstance(predicate, exp.Like | exp.ILike) and not isinstance(predicate.parent, exp.Escape):
            yield predicate, bare(predicate.this), predicate.expression
        for left, operator, right in comparisons(predicate):
            if operator in (exp.EQ, exp.NEQ):
                yield predicate, left, right
    for case in block.find(exp.Case):
        # CASE status WHEN 'paid'. In ORDER BY it only arranges the rows.
        if case.this and not isinstance(case.parent, exp.Ordered):
            yield from ((branch, bare(case.this), branch.this) for branch in case.args["ifs"])


def _test(block: Block, predicate: Node, tested: Node, text: str) -> TextTest | None:
    subject = tested
    while type(subject) in _TIDYING:
        if isinstance(subject, exp.Cast) and not subject.to.is_type(*exp.DataType.TEXT_TYPES):
            return None
        defaults = subject.expressions if isinstance(subject, exp.Coalesce) else []
        if any(default.name.lower() == text.lower() for default in defaults):
            return None  # it looks for the default
        subject = subject.this
    if not isinstance(subject, (exp.Column, *_JOINING)) or tested.find(exp.Select, exp.AggFunc):
        return None
    columns, fields = columns_in(tested), block.fields_in(subject)
    origins = tuple(field.origin for field in fields if field.origin and _holds_words(field.origin, text))
    is_of_one_row = len({field.source for field in fields}) == len({o.table.key for o in origins}) == 1
    if not is_of_one_row or len(origins) != len(columns):
        return None
    return TextTest(block, predicate, tested, subject, origins, text)


def _literal(block: Block, node: Node) -> str | None:
    if isinstance(node, exp.Column) and node.this.args.get("quoted") and not node.table:
        # SQLite reads a double-quoted name that is no column as text.
        is_text = block.outline.dialect == "sqlite" and not any(b.field(node) for b in block.outline.blocks)
        return node.name if is_text else None
    if isinstance(node, exp.Lower | exp.Upper) and (text := text_of(node.this)):
        return _TIDYING[type(node)](text)
    return text_of(node)


def _holds_words(origin: Origin, text: str) -> bool:
    is_text = origin.column.kind == "text" or not origin.column.type
    return is_text and not (is_date(origin) and day_of(text.rstrip("%-")))
