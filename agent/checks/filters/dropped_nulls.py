"""`<>`, `NOT IN` and `NOT LIKE` leave out the rows that have no value at all."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_near
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, columns_in, is_negated, is_within
from agent.checks.reading.wording import label
from agent.present.phrases import say

BLANKS = {"", "0", "null", "n/a", "none", "unknown"}  # whoever leaves these out wants no NULLs either


def suspects(block: Block) -> Iterator[tuple[Node, Origin]]:
    for test in filter(_excludes_values, block.find(exp.NEQ, exp.EQ, exp.In, exp.Like, exp.ILike, exp.Or)):
        columns = columns_in(test)
        origin = block.origin(columns[0]) if len({block.field(column) for column in columns}) == 1 else None
        if origin and origin.column.nullable and not _is_handled(block, test, columns[0]):
            yield test, origin


def _excludes_values(test: Node) -> bool:
    if not is_negated(test):
        return False
    if test.find(exp.Select):
        return isinstance(test, exp.NEQ) and isinstance(test.expression, exp.Subquery)
    values = {literal.name.lower() for literal in test.find_all(exp.Literal)}
    return bool(values - BLANKS or test.find(exp.Boolean))


def _is_handled(block: Block, test: Node, column: Node) -> bool:
    is_alternative = isinstance(test.find_ancestor(exp.Or, exp.Select), exp.Or)
    if is_alternative or any(is_within(test, part) for part in block.having):
        return True
    return block.field(column) in block.fields_in(*(node.this for node in block.find(exp.Is, exp.Coalesce)))


async def confirm(suspect: tuple[Node, Origin], block: Block, inquiry: Inquiry) -> Finding | None:
    test, origin = suspect
    column = columns_in(test)[0]
    rows = rows_near(block, test, column, f"{block.sql(column)} IS NULL")
    count = await inquiry.number(block, f"SELECT COUNT(*) {rows}")
    if not count:
        return None
    note = say(
        inquiry.language,
        "Records with no {column} are left out ({count} of them).",
        column=label(origin),
        count=inquiry.figure(count),
    )
    return Finding("dropped_nulls", None, note)
