"""A ranking whose first place is shared, or whose LIMIT cuts through equals."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import takewhile

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.rankings.ranking import Ranking, is_measure, ranking_of, some_tie
from agent.checks.reading.outline import Block
from agent.present.phrases import say
from agent.warehouse.result import Row

MAX_TIED = 2000  # rows past the limit, beyond which they are not counted
FLOAT_TOLERANCE = 1e-12  # sums of floats differ in their last digits by the order of adding


def suspects(block: Block) -> Iterator[Ranking]:
    ranking = ranking_of(block)
    if ranking and not block.select.args.get("offset") and is_measure(block, ranking.key):
        is_cut = block.limit and not block.is_correlated
        # If only the figure is shown, it is the same whichever row is picked.
        shows_more = ranking.position is None or len(block.select.expressions) > 1
        if shows_more and (is_cut or block.is_root):
            yield ranking


async def confirm(ranking: Ranking, inquiry: Inquiry) -> Finding | None:
    block, rows = ranking.block, inquiry.result.rows
    if block.is_root and ranking.position is not None:
        inquiry.tie = _winners(rows, ranking.position)
    if not block.limit or (block.is_root and len(rows) < block.limit):
        return None
    return await _cut(ranking, block.limit, inquiry)


async def _cut(ranking: Ranking, limit: int, inquiry: Inquiry) -> Finding | None:
    rows = await ranking.leaders(inquiry)
    if len(rows) <= limit or not _equal(rows[limit - 1][-1], rows[limit][-1]):
        return None
    figure = rows[limit][-1]
    if len(rows) == limit + Ranking.SPARE_ROWS and _equal(rows[-1][-1], figure):
        rows = await ranking.leaders(inquiry, spare=MAX_TIED) or rows
    tied = [row for row in rows if _equal(row[-1], figure)]
    if not _differ(tied):
        return None
    if len(rows) - limit in (Ranking.SPARE_ROWS, MAX_TIED) and tied[-1] is rows[-1]:
        inquiry.tie = None if tied[0] is rows[0] else inquiry.tie
        return some_tie(inquiry)
    if ranking.block.is_root or (limit == 1 and len(inquiry.result.rows) == 1):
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


def _note(tied: int, is_first: bool, inquiry: Inquiry) -> str:
    count = inquiry.figure(tied)
    if is_first:
        return say(inquiry.language, "{count} tie for first place; not all are shown.", count=count)
    return say(inquiry.language, "{count} tie for the last place shown; not all are listed.", count=count)
