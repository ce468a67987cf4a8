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
            yield Suspect(count, labelled, is_alone)


def _named_after(block: Block, alias: str) -> Source | None:
    named = _sources_of(block, {labelled_thing(alias)}) if alias and block.joins else []
    if len(named) != 1:
        return None
    source = named[0]
    # `COUNT(*) AS tracks` may count the tracks sold, and `genre_count` beside a genre's name counts its rows.
    keys = {last_word(field.name) for field in block.fields_in(*block.group_keys) if field.source is source}
    is_grouped = any(key.endswith(("name", "title", last_word(source.table_name))) for key in keys)
    return None if is_grouped or any(is_per_unit(c.name) for c in source.columns.values()) else source


def _sources_of(block: Block, things: set[str]) -> list[Source]:
    return [source for source in block.sources if source.table and last_word(source.table.name) in things]


def _counts_every_row(block: Block, count: Node) -> bool:
    """COUNT of a table's own key is left to `fan_out`."""
    if not counts_rows(count) or count.this is None:
        return False
    if field := block.field(count.this):
        return not is_identity(field)
    return isinstance(count, exp.Sum) or isinstance(count.this, exp.Star | exp.Literal)


async def confirm(suspect: Suspect, block: Block, inquiry: Inquiry) -> Finding | None:
    things = _things_asked(inquiry) if suspect.is_alone else set()
    named = _sources_of(block, things) or ([suspect.labelled] if suspect.labelled else [])
    if len(named) == 1:
        name = named[0].table_name if await _join_repeats(block, suspect.count, named[0], inquiry) else None
    else:
        name = await _repeated_reference(block, things, inquiry) if things and not named else None
    if name is None:
        return None
    repair = (
        f"This is meant to count {name}, but it counts rows, and some of those are about the same one. "
        "Use COUNT(DISTINCT ...) on its key."
    )
    return Finding("counted_rows", repair, repeated_note(name, inquiry))


def _things_asked(inquiry: Inquiry) -> set[str]:
    """The question "how many products did we sell" asks for units, not for different products."""
    things = counted_things(inquiry.subject.question)
    return set() if things and inquiry.says("sell|sold") else things


async def _join_repeats(block: Block, count: Node, source: Source, inquiry: Inquiry) -> bool:
    if source.table is None or any(block.groups_by(Field(source, name)) for name in identity(source.table)):
        return False
    repeat = Repeat(block, count, ((source,),), block.group_keys)
    return bool(repeat.culprits and await repeat.happens(inquiry))


async def _repeated_reference(block: Block, things: set[str], inquiry: Inquiry) -> str | None:
    """The thing that repeats, when only a key such as `customer_id` stands for it."""
    for source in block.sources:
        for name, column in source.columns.items():
            thing = next((t for t in things if stems(column.name)[-2:] == (t, "id")), None)
            if thing and not block.groups_by(Field(source, name)):
                return thing if await _key_repeats(block, Field(source, name), inquiry) else None
    return None


async def _key_repeats(block: Block, field: Field, inquiry: Inquiry) -> bool | None:
    source, key = field.source, field.node()
    if {field.name} in unique_keys(source) and not repeaters(block, [source], within=block.group_keys):
        return False
    rows, keys = rows_of(block, f"{block.sql(key)} IS NOT NULL"), block.sql(*block.group_keys, key)
    return await inquiry.exists(block, f"{rows} GROUP BY {keys} HAVING COUNT(*) > 1")
