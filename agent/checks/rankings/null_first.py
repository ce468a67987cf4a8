"""A ranking won by a row with no value, since databases sort NULL to one end."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.rankings.ties import leaders
from agent.checks.reading.outline import Block
from agent.checks.reading.syntax import Node, is_sum_or_count
from agent.present.phrases import say

REPAIR = (
    "The first row has NULL as its sort key, so it is not the best or worst. Sort NULLs last, or omit them."
)


def suspects(block: Block) -> Iterator[Node]:
    if not (block.is_root and block.limit and block.ranking):
        return
    key, descends = block.ranking
    first, origin = block.select.args["order"].expressions[0], block.origin(key)
    is_never_null = origin and not origin.column.nullable and not any(join.side for join in block.joins)
    # What sold nothing does come first among the worst.
    is_zero = is_sum_or_count(key) and not descends
    if first.args.get("nulls_first") and not (is_never_null or is_zero or isinstance(key, exp.Count)):
        yield key


async def confirm(key: Node, block: Block, inquiry: Inquiry) -> Finding | None:
    rows, position = inquiry.result.rows, block.position(key)
    if rows and position is None:
        rows, position = await leaders(block, key, inquiry), -1
    if not rows or position is None or rows[0][position] is not None:
        return None
    note = say(inquiry.language, "The first row comes first only because it has no value to rank by.")
    return Finding("null_first", REPAIR, note)
