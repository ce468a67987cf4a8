"""Rows counted where customers are meant, or other things that the rows repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.joins.repeats import Repeat, repeated_note
from agent.checks.reading.keys import identity, is_identity, repeaters, unique_keys
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_of
from agent.checks.reading.sources import Field, Source
from agent.checks.reading.syntax import Node, core, counts_rows
from agent.checks.reading.wording import counted_things, is_per_unit, labelled_thing, last_word, stems


@dataclass(frozen=True)
class Suspect:
    block: Block
    count: Node
    labelled: Source | None  # the table that the count is named after
    is_alone: bool  # with several counts, nothing says which of them the question's words are about


def suspects(block: Block) -> Iterator[Suspect]:
    outputs = block.select.expressions
    counts = [node for output in outputs for node in output.find_all(exp.Count)] if block.is_root else []
    labels = {id(core(output)): output.alias for output in outputs}
    for count in block.aggregates:
        labelled = _named_after(block, labels.get(id(count), ""))
        is_alone = len(counts) == 1 and counts[0] is count
        if (labelled or is_alone) and _counts_every_row(block, count):
            yield Suspect(block, count, labelled, is_alone)


def _named_after(block: Block, alias: str) -> Source | None:
    """`COUNT(*) AS tracks` may well count the tracks sold, so a table with a price is left alone."""
    named = _sources_of(block, {labelled_thing(alias)}) if alias and block.joins else []
    return named[0] if len(named) == 1 and not any(map(is_per_unit, named[0].columns)) else None


def _sources_of(block: Block, things: set[str]) -> list[Source]:
    return [source for source in block.sources if source.table and last_word(source.table.name) in things]


def _counts_every_row(block: Block, count: Node) -> bool:
    """COUNT of a table's own key is left to `fan_out`."""
    if not counts_rows(count) or count.this is None:
        return False
    if field := block.field(count.this):
        return not is_identity(field)
    return isinstance(count, exp.Sum) or isinstance(count.this, exp.Star | exp.Literal)


async def confirm(suspect: Suspect, inquiry: Inquiry) -> Finding | None:
    block = suspect.block
    # "How many products did we sell" asks for units, not for different products.
    things = counted_things(inquiry.subject.question) if suspect.is_alone else set()
    things = set() if things and inquiry.says("sell|sold") else things
    named = _sources_of(block, things) or ([suspect.labelled] if suspect.labelled else [])
    if len(named) == 1:
        name = named[0].table_name if await _join_repeats(suspect, named[0], inquiry) else None
    else:
        name = await _repeated_reference(block, things, inquiry) if things and not named else None
    if name is None:
        return None
    repair = (
        f"This is meant to count {name}, but it counts rows, and some of those are about the same one. "
        "Use COUNT(DISTINCT ...) on its key."
    )
    return Finding("counted_rows", repair, repeated_note(name, inquiry))


async def _join_repeats(suspect: Suspect, source: Source, inquiry: Inquiry) -> bool:
    block = suspect.block
    if source.table is None or any(block.groups_by(Field(source, name)) for name in identity(source.table)):
        return False
    repeat = Repeat(block, suspect.count, ((source,),), block.group_keys)
    return bool(repeat.culprits and await repeat.happens(inquiry))


async def _repeated_reference(block: Block, things: set[str], inquiry: Inquiry) -> str | None:
    """The thing that repeats, when only a key such as `customer_id` stands for it."""
    for source in block.sources:
        for name, column in source.columns.items():
            *_, thing, last = "", "", *stems(column.name)
            if last == "id" and thing in things and not block.groups_by(Field(source, name)):
                return thing if await _key_repeats(block, Field(source, name), inquiry) else None
    return None


async def _key_repeats(block: Block, field: Field, inquiry: Inquiry) -> bool | None:
    source, key = field.source, field.source.column_node(field.name)
    if {field.name} in unique_keys(source) and not repeaters(block, [source], within=block.group_keys):
        return False
    rows = rows_of(block, f"{block.sql(key)} IS NOT NULL")
    return await inquiry.exists(
        block, f"{rows} GROUP BY {block.sql(*block.group_keys, key)} HAVING COUNT(*) > 1"
    )
