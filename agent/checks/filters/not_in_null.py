"""`NOT IN` a list that holds a NULL is never true."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_near
from agent.checks.reading.syntax import Node, columns_in, is_negated
from agent.present.phrases import say

REPAIR = (
    "The list after NOT IN holds a NULL, so the condition is never true. "
    "Use NOT EXISTS, or keep NULLs out of the list with IS NOT NULL."
)


def suspects(block: Block) -> Iterator[Node]:
    for test in block.find(exp.In, exp.NEQ):
        query = _list_of(test)
        if is_negated(test) and (_names_null(test) or (query and _may_hold_null(block, query))):
            yield test


def _list_of(test: Node) -> exp.Query | None:
    query = test.expression.this if isinstance(test.expression, exp.All) else test.args.get("query")
    return query if isinstance(query, exp.Query) else None


def _names_null(test: Node) -> bool:
    return any(isinstance(member, exp.Null) for member in test.expressions)


def _may_hold_null(block: Block, query: Node) -> bool:
    inner = block.outline.block_of(query)
    field = inner.field(inner.select.expressions[0]) if inner else None
    if not inner or not field or field.name not in field.source.columns or inner.select.expressions[1:]:
        return True
    return field.source.columns[field.name].nullable or any(join.side for join in inner.joins)


async def confirm(test: Node, block: Block, inquiry: Inquiry) -> Finding | None:
    if not (_names_null(test) or await _loses_rows(block, test, inquiry)):
        return None
    note = say(inquiry.language, "This may be too low: a blank in the list to leave out rules out every row.")
    return Finding("not_in_null", REPAIR, note)


async def _loses_rows(block: Block, test: Node, inquiry: Inquiry) -> bool | None:
    """Is there a row with a value, for which the test is neither true nor false?"""
    columns, inner = columns_in(test.this), block.outline.block_of(_list_of(test))
    # One list for all rows lets none through, if it holds a NULL.
    if not columns or (inner and not inner.is_correlated and inquiry.has_passed(block, test)):
        return False
    conditions = [f"({block.sql(test)}) IS NULL", *(f"{block.sql(column)} IS NOT NULL" for column in columns)]
    return await inquiry.exists(block, rows_near(block, test, columns[0], " AND ".join(conditions)))
