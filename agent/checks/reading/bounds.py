"""Conditions that compare a date column with one value."""

from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from agent.checks.reading.buckets import Bucket, bucket_of
from agent.checks.reading.keys import is_one_row
from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.syntax import Node, bare, columns_in, comparisons, is_negated, text_of

_PREFIX_UNITS = {len("2025"): "year", len("2025-01"): "month", len("2025-01-01"): "day"}


@dataclass(frozen=True, eq=False)
class Bound:
    block: Block
    predicate: Node
    tested: Node
    bucket: Bucket
    operator: type
    value: Node

    @cached_property
    def literal(self) -> str | None:
        """Its value, if that can be read without the warehouse."""
        node = self.value
        while isinstance(node, exp.Cast | exp.Date | exp.TsOrDsToDate) and node.this:
            node = bare(node.this)
        is_plain = isinstance(node, exp.Literal) and (node is self.value or node.name[:1].isdecimal())
        return node.name if is_plain else None

    @cached_property
    def reads_data(self) -> bool:
        return self.value.find(exp.Column, exp.Select) is not None

    @cached_property
    def sql(self) -> str:
        return self.block.sql(self.value)


@once_per_block
def date_bounds(block: Block) -> list[Bound]:
    return [bound for test in block.predicates if not is_negated(test) for bound in _bounds(block, test)]


def _bounds(block: Block, predicate: Node) -> list[Bound]:
    if isinstance(predicate, exp.Like):
        return _prefix_bounds(block, predicate)
    tests = [test for test in comparisons(predicate) if not isinstance(test[0], exp.Literal)]
    return [
        Bound(block, predicate, tested, bucket, operator, value)
        for tested, operator, value in tests
        if (bucket := bucket_of(block, tested)) and _is_constant(block, value)
    ]


def _is_constant(block: Block, node: Node) -> bool:
    """Whether it has one value for the whole query, as a date taken from a one-row CTE has."""
    fields = [block.field(column) for column in columns_in(node)]
    return all(field and field.source.inner and is_one_row(field.source.inner) for field in fields)


def _prefix_bounds(block: Block, like: exp.Like) -> list[Bound]:
    pattern, bucket = text_of(like.expression) or "", bucket_of(block, like.this)
    prefix = pattern.rstrip("%- ")
    if not (bucket and pattern.endswith("%") and len(prefix) in _PREFIX_UNITS):
        return []
    period = Bucket(bucket.origin, _PREFIX_UNITS[len(prefix)])
    return [Bound(block, like, like.this, period, exp.EQ, exp.Literal.string(prefix))]
