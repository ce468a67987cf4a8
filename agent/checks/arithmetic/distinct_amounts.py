"""SUM(DISTINCT total), a false cure for repeated rows: two orders with equal totals count as one."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.keys import identity
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.sources import Field
from agent.present.phrases import say

REPAIR = (
    "DISTINCT inside SUM or AVG takes equal amounts from different rows only once. "
    "Remove it. If a join repeats rows, aggregate before joining or filter with EXISTS."
)


def suspects(block: Block) -> Iterator[str]:
    """The rows that would prove it: different ones, in one group, with one amount."""
    for total in block.find(exp.Sum, exp.Avg):
        amount = total.this.expressions[0] if isinstance(total.this, exp.Distinct) else None
        if amount and (field := block.field(amount)) and field.source.table:
            key = identity(field.source.table)
            row = f"DISTINCT {block.sql(Field(field.source, key[0]).node())}" if len(key) == 1 else "*"
            rows = rows_of(block, f"{block.sql(amount)} IS NOT NULL")
            yield f"{rows} GROUP BY {block.sql(*block.group_keys, amount)} HAVING COUNT({row}) > 1"


async def confirm(rows: str, block: Block, inquiry: Inquiry) -> Finding | None:
    if inquiry.says("distinct|different|unique") or not await inquiry.exists(block, rows):
        return None
    note = say(inquiry.language, "This figure may be off: equal amounts are taken only once.")
    return Finding("distinct_amounts", REPAIR, note)
