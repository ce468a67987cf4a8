"""A sum, average or count that a join multiplies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.joins.repeats import Repeat, measured, repeated_note
from agent.checks.reading.keys import is_identity, repeaters
from agent.checks.reading.outline import Block
from agent.checks.reading.sources import Field, Source
from agent.checks.reading.syntax import Node, bare, core, window_of
from agent.checks.reading.wording import AMOUNTS, counted_things, is_per_unit, last_word, stems

ASKS_ABOUT_SALES = r"revenue|sales?|sold|selling|spen[dt]|paid|profit|margin|cost of goods"
CHARGES = AMOUNTS | {"freight", "shipping", "tax"}


@dataclass(frozen=True)
class Suspect:
    repeat: Repeat
    fields: tuple[Field, ...]
    is_across_groups: bool = False  # a row counts once in each of two groups, rather than twice in one


def suspects(block: Block) -> Iterator[Suspect]:
    for aggregate in block.find(exp.Sum, exp.Avg, exp.Count):
        window = window_of(aggregate)
        if aggregate.this is None or isinstance(aggregate.this, exp.Distinct):
            continue
        if window and (block.aggregates or block.group_keys or isinstance(aggregate, exp.Count)):
            continue  # it reads groups, or only numbers the rows
        keys = (window.args.get("partition_by") or []) if window else block.group_keys
        for value in (aggregate.this, *_added_charges(aggregate)):
            if suspect := _suspect(block, aggregate, value, keys):
                yield suspect
                break


def _added_charges(aggregate: Node) -> list[Node]:
    """In SUM(quantity * price + freight), the freight is repeated although the lines are not."""
    terms = _terms(aggregate.this) if isinstance(aggregate, exp.Sum) else []
    columns = [term for term in map(core, terms) if isinstance(term, exp.Column)]
    return [term for term in columns if len(terms) > 1 and last_word(term.name) in CHARGES]


def _terms(node: Node) -> list[Node]:
    node = bare(node)
    return [*_terms(node.this), *_terms(node.expression)] if isinstance(node, exp.Add | exp.Sub) else [node]


def _suspect(block: Block, aggregate: Node, value: Node, keys: Sequence[Node]) -> Suspect | None:
    found = list(measured(block, value))
    fields, paths = tuple(field for _, field in found), tuple(dict.fromkeys(path for path, _ in found))
    repeat = Repeat(block, aggregate, paths, keys)
    if not found or (isinstance(aggregate, exp.Count) and not _counts_entities(block, fields)):
        return None
    if repeat.culprits:
        return None if _averages_one_row(repeat) else Suspect(repeat, fields)
    # An order's total by product: each product is in an order once, but gets the whole of it.
    is_total = len(fields) == 1 and "total" in stems(fields[0].name) and isinstance(aggregate, exp.Sum)
    if is_total and block.group_keys and (ungrouped := replace(repeat, keys=())).culprits:
        return Suspect(ungrouped, fields, is_across_groups=True)
    return None


def _counts_entities(block: Block, fields: tuple[Field, ...]) -> bool:
    """COUNT(c.id) counts customers, unless it is grouped by customer: then it counts what was joined."""
    return len(fields) == 1 and is_identity(fields[0]) and not block.groups_by(fields[0])


def _averages_one_row(repeat: Repeat) -> bool:
    """However often one value is repeated, it is its own average."""
    if not isinstance(repeat.aggregate, exp.Avg):
        return False
    return {path[0] for path in repeat.paths}.isdisjoint(repeaters(repeat.block, within=repeat.keys))


async def confirm(suspect: Suspect, block: Block, inquiry: Inquiry) -> Finding | None:
    repeat = suspect.repeat
    if isinstance(repeat.aggregate, exp.Count) and _asks_for_joined_rows(repeat, inquiry):
        return None
    is_price = all(field.source.table and is_per_unit(field.name) for field in suspect.fields)
    if is_price and inquiry.says(ASKS_ABOUT_SALES):
        return None
    happens = await repeat.happens(inquiry)
    if not (_joins_children(repeat, inquiry) if happens is None else happens):
        return None
    repair = None if is_price or suspect.is_across_groups else _repair(repeat)
    return Finding("fan_out", repair, repeated_note(repeat.source.table_name, inquiry))


def _asks_for_joined_rows(repeat: Repeat, inquiry: Inquiry) -> bool:
    label = repeat.aggregate.parent.alias if isinstance(repeat.aggregate.parent, exp.Alias) else ""
    things = counted_things(inquiry.asked) | set(stems(label))
    if last_word(repeat.source.table_name) in things:
        return False
    return any(last_word(source.table_name) in things for _, source in repeat.culprits)


def _joins_children(repeat: Repeat, inquiry: Inquiry) -> bool:
    """With no probe to go by: is a larger table joined on a key by which its rows point to one of another?"""
    links = inquiry.knowledge.joins(inquiry.access)
    for block, source in repeat.culprits:
        pairs = [*block.equalities, *(pair[::-1] for pair in block.equalities)]
        joined = {(a.name, b.origin.table.key) for a, b in pairs if a.source is source and b.origin}
        keys = links.get(source.table.key, ()) if source.table else ()
        is_child = any((key.columns[0].lower(), key.target) in joined for key in keys)
        if is_child and _may_be_larger(source, repeat.source):
            return True
    return False


def _may_be_larger(child: Source, parent: Source) -> bool:
    rows, parents = (source.table.row_estimate if source.table else None for source in (child, parent))
    return not rows or not parents or rows > parents


def _repair(repeat: Repeat) -> str:
    name = repeat.source.table_name
    joined = ", ".join(dict.fromkeys(source.table_name for _, source in repeat.culprits))
    problem = f"The join to {joined} repeats rows of {name}, so {repeat.aggregate.key.upper()} over {name}"
    if isinstance(repeat.aggregate, exp.Count):
        return f"{problem} counts them more than once. Use COUNT(DISTINCT ...) on its key."
    return (
        f"{problem} takes them more than once. Aggregate each table before joining, filter with EXISTS, "
        "or use the finer table's own amounts. SUM(DISTINCT ...) is not a fix."
    )
