"""`ROW_NUMBER() ... = 1` and `DISTINCT ON` pick one of several equals, in each group."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.rankings.ties import is_measure, some_tie
from agent.checks.reading.buckets import bucket_of
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import copied, standalone, with_ctes
from agent.checks.reading.syntax import Node, comparisons, integer_of


def suspects(block: Block) -> Iterator[tuple[Block, exp.Window]]:
    for left, operator, right in (test for part in block.where for test in comparisons(part)):
        if operator in (exp.EQ, exp.LTE, exp.LT) and integer_of(right):
            inner, window = block.trace(left)
            if isinstance(window, exp.Window) and isinstance(window.this, exp.RowNumber):
                order = window.args.get("order")
                if order and _leaves_ties(inner, order.expressions):
                    yield inner, window
    if block.is_root and not block.limit and (ranking := _distinct_on(block)):
        yield block, ranking


def _leaves_ties(block: Block, order: Sequence[Node]) -> bool:
    """A second figure or a date settles a tie on purpose. A name or an id only hides it."""
    first, *others = (ordered.this for ordered in order)
    return is_measure(block, first) and not any(is_measure(block, k) or bucket_of(block, k) for k in others)


def _distinct_on(block: Block) -> exp.Window | None:
    """The ranking by which DISTINCT ON picks its rows."""
    distinct, order = block.select.args.get("distinct"), block.select.args.get("order")
    groups = distinct.args["on"].expressions if distinct and distinct.args.get("on") else []
    rest = [ordered.copy() for ordered in order.expressions[len(groups) :]] if groups and order else []
    for ordered in rest:
        ordered.set("this", block.expand(ordered.this).copy())
    if not rest or not _leaves_ties(block, rest):
        return None
    keys = [block.expand(key).copy() for key in groups]
    return exp.Window(this=exp.Rank(), partition_by=keys, order=exp.Order(expressions=rest[:1]), over="OVER")


async def confirm(suspect: tuple[Block, exp.Window], block: Block, inquiry: Inquiry) -> Finding | None:
    """Run the query again with the equals kept, and see whether it gives more rows."""
    home, window = suspect
    if inquiry.result.truncated or not inquiry.may_probe:
        return None
    shown = len(inquiry.result.rows)
    sql = _with_rank(home, window) if isinstance(window.this, exp.RowNumber) else _winners(home, window)
    return some_tie(inquiry) if len(await inquiry.probe(sql, shown + 1) or ()) > shown else None


def _with_rank(block: Block, window: exp.Window) -> str:
    tree, (ranked,) = copied(block, [window])
    ranked.set("this", exp.Rank())
    ranked.args["order"].set("expressions", ranked.args["order"].expressions[:1])
    return block.sql(tree)


def _winners(block: Block, window: exp.Window) -> str:
    outputs = [*block.select.expressions, exp.alias_(window, "tally_rank")]
    ranked = standalone(block, block.select, expressions=outputs, distinct=exp.Distinct(), order=None)
    return with_ctes(block, f"SELECT 1 FROM ({ranked}) AS tally_ranked WHERE tally_rank = 1")
