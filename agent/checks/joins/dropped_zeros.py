"""A join that drops whatever had no activity, where the question is about the least active."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.sources import Source
from agent.checks.reading.syntax import Node, columns_in, comparisons, core, integer_of, is_sum_or_count
from agent.checks.reading.wording import plain_name
from agent.present.phrases import say

ASKS_FOR_ZEROS = r"including (those|ones|any|\w+ (with|that|who))|even (if|those)|zeros?|none"
ASKS_FOR_ACTIVE = r"at least (one|once|1)"


def suspects(block: Block) -> Iterator[bool]:
    """Whether a zero is sure to qualify, as in "fewer than 3"."""
    keys = block.fields_in(*block.group_keys)
    if len({field.source for field in keys}) != 1 or not keys[0].source.table or block.has_subtotals:
        return
    has_ceiling = any(_admits_zero(b, block) for b in (block, *block.readers))
    wants_lowest = any(_ranks_lowest(b, block) for b in (block, *block.readers))
    undone = _undoes_outer_join(block, keys[0].source)
    if has_ceiling or wants_lowest or undone:
        yield has_ceiling or (wants_lowest and undone)


def _is_activity(reader: Block, node: Node, block: Block) -> bool:
    home, measure = reader.trace(core(reader.expand(node) if isinstance(node, exp.Column) else node))
    return home is block and is_sum_or_count(measure)


def _admits_zero(reader: Block, block: Block) -> bool:
    parts = block.having if reader is block else reader.where
    tests = [t for part in parts for t in comparisons(part) if _is_activity(reader, t[0], block)]
    return bool(tests) and all(_holds_for_zero(operator, value) for _, operator, value in tests)


def _holds_for_zero(operator: type, value: Node) -> bool:
    if integer_of(value) == 0:
        return operator in (exp.EQ, exp.LTE, exp.GTE)
    return operator in (exp.LT, exp.LTE) and isinstance(value, exp.Literal)


def _ranks_lowest(reader: Block, block: Block) -> bool:
    if not reader.ranking or not reader.limit or block.having:
        return False
    key, descends = reader.ranking
    return not descends and _is_activity(reader, key, block)


def _undoes_outer_join(block: Block, grouped: Source) -> bool:
    """A WHERE condition on the optional side of a LEFT JOIN makes it an inner join."""
    optional = [s for join, s in zip(block.joins, block.sources[1:], strict=True) if join.side == "LEFT"]
    is_top_list = bool(block.having or (block.ranking and block.ranking[1] and block.limit))
    if not optional or grouped in optional or is_top_list:
        return False
    strict = [part for part in block.where if not part.find(exp.Is, exp.Coalesce, exp.Or)]
    return any(field.source in optional for field in block.fields_in(*strict))


async def confirm(zero_qualifies: bool, block: Block, inquiry: Inquiry) -> Finding | None:
    everyone = None if inquiry.says(ASKS_FOR_ACTIVE) else _everyone(block, inquiry)
    if everyone is None:
        return None
    name, candidates = everyone
    present = f"SELECT 1 AS n {rows_of(block)} GROUP BY {block.sql(*block.group_keys)}"
    counts = [f"(SELECT COUNT(*) FROM ({rows}) AS tally_rows)" for rows in (candidates, present)]
    missing = await inquiry.number(block, f"SELECT {' - '.join(counts)}")
    if missing <= 0:
        return None
    repair = (
        f"Rows of {name} with no matching activity drop out, although their total of zero qualifies. "
        f"LEFT JOIN from {name}, move conditions on the joined tables into ON or a subquery, "
        "and COALESCE sums to 0."
    )
    note = say(
        inquiry.language,
        "Entries of “{table}” with no activity at all are left out ({count} of them).",
        table=plain_name(name),
        count=inquiry.figure(missing),
    )
    is_wrong = zero_qualifies or inquiry.says(ASKS_FOR_ZEROS)
    return Finding("dropped_zeros", repair if is_wrong else None, note)


def _everyone(block: Block, inquiry: Inquiry) -> tuple[str, str] | None:
    """The table of the things grouped, and a query with a row for each that might have been a group."""
    fields = block.fields_in(*block.group_keys)
    source = fields[0].source
    if source.table is None:
        return None
    own = [part for part in block.where if _reads_only(block, part, source)]
    names = tuple(field.name for field in fields)
    for key in inquiry.knowledge.joins(inquiry.access).get(source.table.key, ()):
        target = inquiry.access.catalog.tables.get(key.target)
        if target and names == tuple(name.lower() for name in key.columns):
            is_joined = any(other.table is target and other is not source for other in block.sources)
            everything = f"SELECT 1 AS n FROM {inquiry.warehouse.dialect.table_sql(target)}"
            return None if is_joined and len(own) < len(block.where) else (target.name, everything)
    if len(block.sources) == 1:
        return None
    where = " AND ".join(f"({block.sql(part)})" for part in own) or "1 = 1"
    rows = f"FROM {block.sql(source.node)} WHERE {where}"
    return source.table.name, f"SELECT 1 AS n {rows} GROUP BY {block.sql(*block.group_keys)}"


def _reads_only(block: Block, condition: Node, source: Source) -> bool:
    return all((field := block.field(column)) and field.source is source for column in columns_in(condition))
