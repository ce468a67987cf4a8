"""COUNT(*) after a LEFT JOIN, which gives 1 to whatever has none."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.keys import repeaters
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.sources import Field
from agent.present.phrases import say


def suspects(block: Block) -> Iterator[Field]:
    """The optional source's key, which is NULL where nothing matched."""
    if not (block.joins and block.joins[-1].side == "LEFT" and block.group_keys):
        return
    counts = [node for node in block.aggregates if isinstance(node, exp.Count)]
    if len(counts) == 1 and isinstance(counts[0].this, exp.Star) and not block.find(exp.Is, exp.Filter):
        optional, loose = block.sources[-1], repeaters(block, within=block.group_keys)
        key = next((field for pair in block.equalities for field in pair if field.source is optional), None)
        # Only if each group is one row of the first table, and so the count is of what was joined to it.
        if key and optional in loose and block.sources[0] not in loose:
            yield key


async def confirm(key: Field, block: Block, inquiry: Inquiry) -> Finding | None:
    if not await inquiry.exists(block, rows_of(block, f"{block.sql(key.node())} IS NULL")):
        return None
    repair = f"After a LEFT JOIN, COUNT(*) gives 1 for no match. Count a column of {key.source.alias}."
    return Finding("counted_blanks", repair, say(inquiry.language, "Some counts shown as 1 are really 0."))
