"""Whether a join repeats the rows that an aggregate reads, also through nested blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from agent.checks.inquiry import Inquiry
from agent.checks.reading.keys import is_identity, repeaters
from agent.checks.reading.outline import Block, Outline
from agent.checks.reading.probes import copied, rows_of
from agent.checks.reading.sources import Field, Source
from agent.checks.reading.syntax import Node, outcomes
from agent.checks.reading.wording import plain_name
from agent.present.phrases import say

type Path = tuple[Source, ...]  # from a block's own source down to the one whose rows are meant


@dataclass(frozen=True, eq=False)
class Repeat:
    """The risk that one of the meant rows counts twice within a group."""

    block: Block
    aggregate: Node
    paths: tuple[Path, ...]
    keys: Sequence[Node]  # of the groups

    @property
    def source(self) -> Source:
        return self.paths[0][-1]

    @cached_property
    def culprits(self) -> list[tuple[Block, Source]]:
        """The sources that may cause it. Empty if declared keys rule it out."""
        return list(_culprits(self.block, self.paths, self.keys, unique=()))

    async def happens(self, inquiry: Inquiry) -> bool | None:
        """None if there is no telling."""
        keys = self._undeclared_keys()
        if keys and await _are_unique(keys, inquiry):
            return False
        return await inquiry.exists(*self._repeated_rows()) if inquiry.may_probe else None

    def _undeclared_keys(self) -> list[Field]:
        """Columns named as keys that would rule it out. They are cheaper to try than the join."""
        joined = (field for block, _ in self.culprits for pair in block.equalities for field in pair)
        loose = {source for _, source in self.culprits}
        keys = list(dict.fromkeys(field for field in joined if field.source in loose and is_identity(field)))
        return [] if any(_culprits(self.block, self.paths, self.keys, keys)) else keys

    def _repeated_rows(self) -> tuple[Block, str]:
        """They are found in a copy of the block, which can tell the meant rows apart."""
        old = self.block.outline
        tree, (aggregate, *keys) = copied(self.block, (self.aggregate, *self.keys))
        outline = Outline(tree, old.tables, old.default_schema, old.dialect)
        block = outline.blocks[old.blocks.index(self.block)]
        row = [key for n, path in enumerate(self.paths) for key in _expose(block, path, f"tally_row{n}")]
        rows = rows_of(block, f"{block.sql(row[0])} IS NOT NULL", *_contributing(block, aggregate))
        return block, f"{rows} GROUP BY {block.sql(*keys, *row)} HAVING COUNT(*) > 1"


def repeated_note(table_name: str, inquiry: Inquiry) -> str:
    return say(
        inquiry.language,
        "This figure may be off: it counts some rows of “{table}” more than once.",
        table=plain_name(table_name),
    )


def _culprits(
    block: Block, paths: Sequence[Path], keys: Sequence[Node], unique: Sequence[Field]
) -> Iterator[tuple[Block, Source]]:
    heads = dict.fromkeys(path[0] for path in paths)
    yield from ((block, source) for source in repeaters(block, heads, within=keys, unique=unique))
    for head in heads:
        tails = [path[1:] for path in paths if path[0] is head and path[1:]]
        if head.inner and tails:
            yield from _culprits(head.inner, tails, (), unique)


async def _are_unique(fields: Iterable[Field], inquiry: Inquiry) -> bool:
    for field in fields:
        if not (field.origin and await inquiry.is_unique(field.origin)):
            return False
    return True


def measured(block: Block, node: Node) -> Iterator[tuple[Path, Field]]:
    """The fields whose values an expression yields, with the way down to each."""
    for field in block.fields_in(*outcomes(node)):
        yield from _descend(field)


def _descend(field: Field) -> Iterator[tuple[Path, Field]]:
    source, definition = field.source, field.source.definition(field.name)
    if source.inner is None or not _keeps_rows(source) or (definition and definition.find(exp.Window)):
        yield (source,), field
    elif definition:
        yield from (((source, *path), found) for path, found in measured(source.inner, definition))
    elif below := field.below:
        yield from (((source, *path), found) for path, found in _descend(below))


def _keeps_rows(source: Source) -> bool:
    inner = source.inner
    if inner is None or source.renamed:
        return False
    return not (inner.aggregates or inner.select.args.get("group") or inner.select.args.get("distinct"))


def _contributing(block: Block, aggregate: Node) -> Iterator[str]:
    if isinstance(aggregate.parent, exp.Filter):
        yield block.sql(aggregate.parent.expression.this)
    if isinstance(aggregate.this, exp.Case | exp.If | exp.Predicate):
        yield f"({block.sql(aggregate.this)}) {'<> 0' if isinstance(aggregate, exp.Sum) else 'IS NOT NULL'}"


def _expose(block: Block, path: Path, name: str) -> list[Node]:
    """Make the identity of a path's rows readable in a block, which is changed in place."""
    source = next(source for source in block.sources if source.alias == path[0].alias)
    if not source.alias:
        source.node.set("alias", exp.TableAlias(this=exp.to_identifier(name)))
    if source.table and source.table.primary_key:
        return [Field(source, column.lower()).node() for column in source.table.primary_key]
    if source.inner and path[1:]:
        keys = {f"{name}_{n}": key for n, key in enumerate(_expose(source.inner, path[1:], name))}
        source.inner.select.select(*(exp.alias_(key, alias) for alias, key in keys.items()), copy=False)
        return [Field(source, alias).node() for alias in keys]
    number = Field(source, name).node()
    numbered = f"SELECT *, ROW_NUMBER() OVER () AS {name} FROM {block.sql(source.node)}"
    query = exp.maybe_parse(numbered, into=exp.Select, dialect=block.outline.dialect)
    source.node.replace(query.subquery(number.args["table"].copy(), copy=False))
    return [number]
