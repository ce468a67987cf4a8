"""`a OR b AND c`, where `c` was meant for both."""

from collections.abc import Iterator, Sequence
from itertools import product

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.bounds import date_bounds
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import rows_near
from agent.checks.reading.syntax import Node, columns_in, operands, text_of
from agent.checks.reading.wording import plain_name
from agent.present.phrases import say


def suspects(block: Block) -> Iterator[tuple[Node, Sequence[Node]]]:
    """An alternative, and the conditions that it escapes."""
    for node in block.find(exp.Or):
        branches = [] if isinstance(node.parent, exp.Or) else list(node.flatten(unnest=False))
        # Of a hundred alternatives on the same columns, one stands for all.
        stricts = {_tested(block, branch): branch for branch in branches if isinstance(branch, exp.And)}
        for strict, loose in product(stricts.values(), branches):
            if escaped := _escaped(block, strict, loose):
                yield loose, escaped


def _tested(block: Block, node: Node) -> frozenset[object]:
    return frozenset(block.field(column) or column.name for column in columns_in(node))


def _escaped(block: Block, strict: Node, loose: Node) -> tuple[Node, ...]:
    """The conditions of one alternative that its sibling lacks, if they look meant for both."""
    tested = _tested(block, loose)
    extras = tuple(part for part in operands(strict) if _tested(block, part).isdisjoint(tested))
    if not tested.isdisjoint(_tested(block, strict)):
        is_pairing = not tested <= _tested(block, strict) and _same_shape(strict, loose)
        return () if is_pairing else extras
    if any(_is_same_search(part, loose) for part in extras):
        return tuple(part for part in extras if not _is_same_search(part, loose))
    dated = {id(bound.predicate) for bound in date_bounds(block)}
    is_dated = any(id(part) in dated for part in operands(loose))
    return () if is_dated else tuple(part for part in extras if id(part) in dated)


def _is_same_search(one: Node, other: Node) -> bool:
    """As in `origin = 'JFK' OR destination = 'JFK'`, or `title LIKE '%a%' OR summary LIKE '%b%'`."""
    texts = [text_of(test.expression) or "" for test in (one, other)]
    if type(one) is not type(other) or not isinstance(one, exp.EQ | exp.Like | exp.ILike) or not all(texts):
        return False
    return texts[0] == texts[1] or all(text.startswith("%") for text in texts)


def _same_shape(strict: Node, loose: Node) -> bool:
    """`kind = 1 AND a > 5 OR kind = 2 AND b > 5` gives each kind its own test, on purpose."""
    is_same_test = isinstance(loose, exp.And) and loose.this.key == strict.this.key
    return is_same_test and columns_in(strict.this) == columns_in(loose.this)


async def confirm(suspect: tuple[Node, Sequence[Node]], block: Block, inquiry: Inquiry) -> Finding | None:
    loose, escaped = suspect
    columns = [column for part in escaped for column in columns_in(part)]
    meant = " AND ".join(f"({block.sql(part)})" for part in escaped)
    slips = f"({block.sql(loose)}) AND ({meant}) IS NOT TRUE"
    if not (columns and await inquiry.exists(block, rows_near(block, loose, columns[0], slips))):
        return None
    name = columns[0].name
    repair = (
        f"AND binds tighter than OR, so the filter on {name} applies to only some of the alternatives. "
        "Put parentheses around the alternatives, or use IN."
    )
    note = say(
        inquiry.language,
        "The filter on {column} applies to only part of what is included here.",
        column=plain_name(name),
    )
    return Finding("precedence", repair, note)
