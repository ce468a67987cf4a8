"""Grouping by a name that several things share, which adds them together."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.keys import identity, repeaters
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import standalone
from agent.checks.reading.sources import Field, Origin
from agent.checks.reading.syntax import Node
from agent.checks.reading.wording import plain_name, stems
from agent.present.phrases import say

MAX_GROUPS = 200
PARTS_OF_NAMES = {"first", "last", "full", "display", "given", "family", "company"}
ASKS_BY_NAME = r"(by|per|each|same|common|popular|duplicate|distinct|different)( \w+)? (sur)?(name|title)s?"


def suspects(block: Block) -> Iterator[tuple[Origin, Node]]:
    """A name that is grouped by, and its table's key."""
    if not (block.joins and block.group_keys and block.aggregates) or block.has_subtotals:
        return
    fields = block.fields_in(*block.group_keys)
    for source, field in {field.source: field for field in fields if _is_name(field)}.items():
        key = identity(field.origin.table) if field.origin else ()
        is_loose = len(key) == 1 and Field(source, key[0]) not in fields
        if field.origin and is_loose and source in repeaters(block, within=block.group_keys):
            yield field.origin, Field(source, key[0]).node()


def _is_name(field: Field) -> bool:
    """A thing's own name, unlike `city_name` on a table of shops, which is meant to repeat."""
    table = field.source.table
    if table is None or field.name not in field.source.columns:
        return False
    name = "".join(stems(field.source.columns[field.name].name))
    prefixes = {"", "sur", "".join(stems(table.name)), *stems(table.name), *PARTS_OF_NAMES}
    is_job_title = name == "title" and any("name" in column for column in field.source.columns)
    return not is_job_title and any(name in (f"{prefix}name", f"{prefix}title") for prefix in prefixes)


async def confirm(suspect: tuple[Origin, Node], block: Block, inquiry: Inquiry) -> Finding | None:
    origin, key = suspect
    # Most names are unique, and that is cheaper to learn than running the query again.
    if inquiry.says(ASKS_BY_NAME) or await inquiry.is_unique(origin):
        return None
    things = exp.Count(this=exp.Distinct(expressions=[key.copy()]))
    sql = standalone(block, block.select, expressions=[*block.select.expressions, things])
    if not any(group[-1] > 1 for group in await inquiry.rows(block, sql, MAX_GROUPS) or ()):
        return None
    repair = (
        f"Several rows of {origin.table.name} share one {origin.column.name}, and grouping by it adds them "
        f"together. Group by {origin.table.name}.{key.name} as well."
    )
    note = say(
        inquiry.language,
        "Entries of “{table}” that share a name are added together here.",
        table=plain_name(origin.table.name),
    )
    return Finding("merged_names", repair if inquiry.in_english else None, note)
