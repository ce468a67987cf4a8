"""A ranking whose first place is shared, or whose LIMIT cuts through equals."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import takewhile

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.buckets import bucket_of
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import standalone
from agent.checks.reading.syntax import Node
from agent.checks.reading.wording import last_word
from agent.present.phrases import say
from agent.warehouse.result import Row

SPARE_ROWS = 20  # enough to count most ties without running the query a third time
MAX_TIED = 2000  # rows past the limit, beyond which they are not counted
FLOAT_TOLERANCE = 1e-12  # sums of floats differ in their last digits by the order of adding


def suspects(block: Block) -> Iterator[Node]:
    """The first sort key."""
    if block.ranking and not block.select.args.get("offset") and is_measure(block, key := block.ranking[0]):
        is_cut = block.limit and not block.is_correlated
        # If only the figure is shown, it is the same whichever row is picked.
        shows_more = block.position(key) is None or len(block.select.expressions) > 1
        if shows_more and (is_cut or block.is_root):
            yield key


def is_measure(block: Block, key: Node) -> bool:
    """Rows sorted by a name, an id or a date are listed, not ranked."""
    block, key = block.trace(key)
    if origin := block.origin(key):
        return origin.is_number and last_word(origin.column.name) not in ("id", "year", "month")
    if isinstance(key, exp.TimeToStr | exp.Lower | exp.Upper | exp.DPipe | exp.Concat | exp.Rand | exp.Case):
        return False
    return not bucket_of(block, key) and key not in block.group_keys


async def confirm(key: Node, block: Block, inquiry: Inquiry) -> Finding | None:
    rows, position = inquiry.result.rows, block.position(key)
    if block.is_root and position is not None:
        inquiry.tie = _winners(rows, position)
    if not block.limit or (block.is_root and len(rows) < block.limit):
        return None
    return await _cut(block, key, block.limit, inquiry)


async def leaders(block: Block, key: Node, inquiry: Inquiry, spare: int = SPARE_ROWS) -> tuple[Row, ...]:
    """The rows up to the limit and a few more, each with its sort key at the end."""
    count, outputs = (block.limit or 0) + spare, [*block.select.expressions, exp.alias_(key, "tally_key")]
    limit = exp.Limit(expression=exp.Literal.number(count))
    sql = standalone(block, block.select, expressions=outputs, limit=limit)
    return await inquiry.rows(block, sql, count) or ()


async def _cut(block: Block, key: Node, limit: int, inquiry: Inquiry) -> Finding | None:
    rows = await leaders(block, key, inquiry)
    if len(rows) <= limit or not _equal(rows[limit - 1][-1], rows[limit][-1]):
        return None
    figure = rows[limit][-1]
    if len(rows) == limit + SPARE_ROWS and _equal(rows[-1][-1], figure):
        rows = await leaders(block, key, inquiry, spare=MAX_TIED) or rows
    tied = [row for row in rows if _equal(row[-1], figure)]
    if not _differ(tied):
        return None
    if len(rows) - limit in (SPARE_ROWS, MAX_TIED) and tied[-1] is rows[-1]:
        inquiry.tie = None if tied[0] is rows[0] else inquiry.tie
        return some_tie(inquiry)
    if block.is_root or (limit == 1 and len(inquiry.result.rows) == 1):
        inquiry.tie = _winners(rows, -1)
    return Finding("ties", None, _note(len(tied), tied[0] is rows[0], inquiry))


def _winners(rows: Sequence[Row], position: int) -> int | None:
    """How many rows share first place, if several do."""
    tied = list(takewhile(lambda row: _equal(row[position], rows[0][position]), rows))
    return len(tied) if _differ(tied) else None


def _differ(rows: Sequence[Row]) -> bool:
    return any(row != rows[0] for row in rows)


def _equal(a: object, b: object) -> bool:
    numbers = int | float | Decimal
    return isinstance(a, numbers) and isinstance(b, numbers) and math.isclose(a, b, rel_tol=FLOAT_TOLERANCE)


def some_tie(inquiry: Inquiry) -> Finding:
    return Finding("ties", None, say(inquiry.language, "Others tie with those shown, and are left out."))


def _note(tied: int, is_first: bool, inquiry: Inquiry) -> str:
    count = inquiry.figure(tied)
    if is_first:
        return say(inquiry.language, "{count} tie for first place; not all are shown.", count=count)
    return say(inquiry.language, "{count} tie for the last place shown; not all are listed.", count=count)
