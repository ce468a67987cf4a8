"""What identifies a row, and so which joins can repeat it."""

from collections.abc import Iterable

from sqlglot import exp

from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.sources import Field, Source
from agent.checks.reading.syntax import Node, comparisons
from agent.checks.reading.wording import last_word, stems
from agent.warehouse.catalog import Table


def identity(table: Table) -> tuple[str, ...]:
    """The primary key, or else the column whose name says that it is one. In lower case."""
    if table.primary_key:
        return tuple(name.lower() for name in table.primary_key)
    own = last_word(table.name)
    names = {"id", f"{own}id", f"{own}key", f"{''.join(stems(table.name))}id"}
    return tuple(c.name.lower() for c in table.columns if c.name.lower().replace("_", "") in names)[:1]


def is_identity(field: Field) -> bool:
    return field.source.table is not None and identity(field.source.table) == (field.name,)


def unique_keys(source: Source) -> list[set[str]]:
    """Sets of columns that are sure to tell a source's rows apart."""
    if source.table:
        keys = (source.table.primary_key, *source.table.unique_keys)
        return [{name.lower() for name in key} for key in keys if key]
    inner = source.inner
    if inner is None:
        return []
    names = source.renamed or [output.alias_or_name.lower() for output in inner.select.expressions]
    if inner.limit == 1 or is_one_row(inner):
        return [set()]
    if inner.group_keys:
        positions = [inner.position(key) for key in inner.group_keys]
        return [] if None in positions else [{names[p] for p in positions if p is not None}]
    return [set(names)] if inner.select.args.get("distinct") else []


def is_one_row(block: Block) -> bool:
    return not block.select.args.get("group") and bool(block.aggregates or not block.sources)


def repeaters(
    block: Block, fixed: Iterable[Source] = (), within: Iterable[Node] = (), unique: Iterable[Field] = ()
) -> list[Source]:
    """The sources that may have several rows for one row of those `fixed`, `within` a group of these keys.

    `unique` are fields that have proved to be keys, although they are not declared so.
    """
    settled, unique = set(fixed), set(unique)
    known = _constant_fields(block) | {field for key in within if (field := block.field(key))}
    while True:
        before = len(settled), len(known)
        for pair in block.equalities:
            if any(field in known or field.source in settled for field in pair):
                known.update(pair)
        settled.update(field.source for field in known & unique)
        loose = [source for source in block.sources if source not in settled]
        settled.update(source for source in loose if _is_pinned(source, known))
        if not loose or before == (len(settled), len(known)):
            return loose


def _is_pinned(source: Source, known: set[Field]) -> bool:
    names = {field.name for field in known if field.source is source}
    return any(key <= names for key in unique_keys(source))


@once_per_block
def _constant_fields(block: Block) -> set[Field]:
    tests = [test for part in block.where if isinstance(part, exp.EQ) for test in comparisons(part)]
    return {f for left, _, right in tests if isinstance(right, exp.Literal) and (f := block.field(left))}
