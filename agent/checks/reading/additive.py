"""Which columns of a result may be added up."""

from sqlglot import exp

from agent.checks.reading.keys import is_identity, repeaters
from agent.checks.reading.outline import Block, Outline
from agent.checks.reading.syntax import Node, core, counted_distinct, is_sum_or_count
from agent.checks.reading.wording import AMOUNTS, last_word


def additive_columns(outline: Outline) -> frozenset[int]:
    block = outline.root
    while block and block.only_passes_on:
        block = block.sources[0].inner
    if block is None or block.select.is_star:
        return frozenset()
    return frozenset(i for i, output in enumerate(block.select.expressions) if _is_additive(block, output))


def _is_additive(block: Block, node: Node) -> bool:
    node = core(node)
    if block.has_subtotals:
        return False
    if isinstance(node, exp.Add | exp.Sub):
        return _is_additive(block, node.this) and _is_additive(block, node.expression)
    if isinstance(node, exp.Mul) and not block.aggregates:  # a line's quantity times its price
        return _is_additive(block, node.this) != _is_additive(block, node.expression)
    if counted := counted_distinct(node):
        return _is_in_one_group(block, counted)
    return is_sum_or_count(node) or (not block.group_keys and _is_listed_amount(block, node))


def _is_listed_amount(block: Block, node: Node) -> bool:
    field = block.field(node)
    if field is None:
        return False
    inner, definition = field.source.inner, field.source.definition(field.name)
    if inner and definition:
        is_amount = _is_additive(inner, definition)
    else:
        origin = field.origin
        is_amount = origin is not None and origin.is_number and last_word(origin.column.name) in AMOUNTS
    return is_amount and not repeaters(block, [field.source])


def _is_in_one_group(block: Block, counted: Node) -> bool:
    """Orders counted by month do add up, since each order has one month."""
    field = block.field(counted)
    if not (field and field.source.table and field.source.table.primary_key and is_identity(field)):
        return False
    loose = repeaters(block, [field.source])
    grouped = [block.field(column) for key in block.group_keys for column in key.find_all(exp.Column)]
    return all(key and key.source not in loose for key in grouped)
