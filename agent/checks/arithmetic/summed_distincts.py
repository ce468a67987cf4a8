"""Distinct counts added up across groups, so that whatever is in two groups counts twice."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.syntax import Node, core, counted_distinct, window_of
from agent.present.phrases import say

REPAIR = (
    "This adds up COUNT(DISTINCT ...) across groups, and some values are in several groups, so they count "
    "more than once. Take one COUNT(DISTINCT ...) over all the rows."
)


def suspects(block: Block) -> Iterator[tuple[Block, list[Node]]]:
    """The block that counts, with what it counts and those of its keys that the sum keeps apart."""
    for total in block.find(exp.Sum):
        inner, count = block.trace(core(total.this))
        if (counted := counted_distinct(core(count))) and inner.group_keys:
            window = window_of(total)
            keys = window.args.get("partition_by") or [] if window else block.group_keys
            kept = [block.trace(key) for key in keys]
            if all(home is inner for home, _ in kept):
                yield inner, [counted, *(key for _, key in kept)]


async def confirm(suspect: tuple[Block, list[Node]], block: Block, inquiry: Inquiry) -> Finding | None:
    inner, shared = suspect
    names = [f"tally_{number}" for number in range(len(shared))]
    outputs = ", ".join(f"{inner.sql(node)} AS {name}" for node, name in zip(shared, names, strict=True))
    memberships = f"SELECT {outputs} {rows_of(inner)} GROUP BY {inner.sql(*shared, *inner.group_keys)}"
    twice = f"WHERE tally_0 IS NOT NULL GROUP BY {', '.join(names)} HAVING COUNT(*) > 1"
    if not await inquiry.exists(inner, f"FROM ({memberships}) AS tally_groups {twice}"):
        return None
    note = say(inquiry.language, "The total may be too high: whatever is in several groups counts in each.")
    return Finding("summed_distincts", REPAIR, note)
