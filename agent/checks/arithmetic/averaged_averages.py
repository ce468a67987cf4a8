"""An average of averages or ratios, in which a small group weighs as much as a large one."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.syntax import Node, core
from agent.present.phrases import say


def suspects(block: Block) -> Iterator[Block]:
    for average in block.find(exp.Avg):
        inner, measure = block.trace(core(average.this))
        if inner.group_keys and _is_ratio(core(measure)):
            yield inner


def _is_ratio(node: Node) -> bool:
    return bool(node.expression.find(exp.AggFunc)) if isinstance(node, exp.Div) else isinstance(node, exp.Avg)


async def confirm(inner: Block, block: Block, inquiry: Inquiry) -> Finding | None:
    sizes = f"SELECT COUNT(*) AS n {rows_of(inner)} GROUP BY {inner.sql(*inner.group_keys)}"
    if not await inquiry.number(inner, f"SELECT MAX(n) - MIN(n) FROM ({sizes}) AS tally_sizes"):
        return None
    note = say(inquiry.language, "This is an average of averages: small groups weigh as much as large ones.")
    return Finding("averaged_averages", None, note)
