"""A join between keys that stand for different things."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.keys import identity
from agent.checks.reading.outline import Block
from agent.checks.reading.sources import Field, Origin
from agent.checks.reading.syntax import comparisons
from agent.checks.reading.wording import last_word, plain_name, stems
from agent.present.phrases import say
from agent.warehouse.catalog import ForeignKey, Table

type Links = Mapping[str, Sequence[ForeignKey]]
type Pairs = list[tuple[Origin, Origin]]


def suspects(block: Block) -> Iterator[Pairs]:
    """Every pair of columns on which two tables are matched."""
    matches: dict[frozenset, Pairs] = {}
    for a, b in (*block.equalities, *_correlations(block)):
        if (left := a.origin) and (right := b.origin):
            matches.setdefault(frozenset((a.source, b.source)), []).append((left, right))
    for pairs in (*matches.values(), *([pair] for pair in _memberships(block))):
        if not any(_plainly_match(*pair) for pair in pairs):
            yield pairs


def _correlations(block: Block) -> Iterator[tuple[Field, Field]]:
    """How a subquery's rows are matched to those of the query around it."""
    if block.outer and block.is_correlated:
        for left, operator, right in (test for part in block.where for test in comparisons(part)):
            own, outer = block.field(left), None if block.field(right) else block.outer.field(right)
            if operator is exp.EQ and own and outer:
                yield own, outer


def _memberships(block: Block) -> Iterator[tuple[Origin, Origin]]:
    for test in block.find(exp.In):
        inner = block.outline.block_of(test.args.get("query"))
        if inner and (left := block.origin(test.this)) and (right := inner.origin(inner.select.selects[0])):
            yield left, right


def _plainly_match(left: Origin, right: Origin) -> bool:
    name = left.column.name.lower()
    return left == right or (name == right.column.name.lower() and name != "id")


async def confirm(pairs: Pairs, block: Block, inquiry: Inquiry) -> Finding | None:
    links = inquiry.knowledge.joins(inquiry.access)
    if not all(_differ(left, right, links) for left, right in pairs):
        return None
    left, right = pairs[0]
    known = [*_routes(left.table, right.table, links), *_routes(right.table, left.table, links)]
    known = known or [*_routes_by_name(left, right), *_routes_by_name(right, left)]
    if not known and not (_is_declared(left) and _is_declared(right) and _both_linked(left, right, links)):
        return None
    advice = f"They are related by {' or '.join(dict.fromkeys(known))}." if known else "Join along the keys."
    note = say(
        inquiry.language,
        "This may be wrong: it matches “{left}” to “{right}” on columns that mean different things.",
        left=plain_name(left.table.name),
        right=plain_name(right.table.name),
    )
    return Finding("wrong_key", f"{left} and {right} identify different things. {advice}", note)


def _differ(left: Origin, right: Origin, links: Links) -> bool:
    these, those = _meanings(left, links), _meanings(right, links)
    return bool(these and those) and these.isdisjoint(those)


def _meanings(origin: Origin, links: Links) -> set[tuple[str, str]]:
    """The tables and keys that a column stands for: its own, and those it points to. Empty for no key."""
    start = (origin.table.key, origin.column.name.lower())
    reached, waiting = {start}, [start]
    while waiting:
        table, name = waiting.pop()
        keys = links.get(table, ())
        pairs = ((k.target, a, b) for k in keys for a, b in zip(k.columns, k.target_columns, strict=False))
        targets = {(target, b.lower()) for target, a, b in pairs if a.lower() == name} - reached
        reached |= targets
        waiting += targets
    return reached if len(reached) > 1 or identity(origin.table) == (start[1],) else set()


def _routes(table: Table, target: Table, links: Links) -> Iterator[str]:
    for key in links.get(table.key, ()):
        if key.target == target.key:
            pairs = zip(key.columns, key.target_columns, strict=False)
            yield " AND ".join(f"{table.name}.{a} = {target.name}.{b}" for a, b in pairs)


def _routes_by_name(origin: Origin, target: Origin) -> Iterator[str]:
    """`payments.id = orders.id`, although payments has an `order_id`."""
    wanted = (last_word(target.table.name), "id")
    if identity(target.table) == (target.column.name.lower(),):
        for column in origin.table.columns:
            if stems(column.name) == wanted and column != origin.column:
                yield f"{Origin(origin.table, column)} = {target}"


def _is_declared(origin: Origin) -> bool:
    table = origin.table
    return (origin.column.name,) in (table.primary_key, *(key.columns for key in table.foreign_keys))


def _both_linked(left: Origin, right: Origin, links: Links) -> bool:
    """Tables that have known relations, but none with each other, need a table between them."""
    if stems(left.table.name)[0] == stems(right.table.name)[0]:
        return False  # `users` and `user_profiles` may well share their ids
    linked = {name for table, keys in links.items() for key in keys for name in (table, key.target)}
    return {left.table.key, right.table.key} <= linked
