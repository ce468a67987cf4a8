"""Probe SQL, made from pieces of the query under review."""

from collections.abc import Iterable

from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.syntax import Node, is_within


def with_ctes(block: Block, sql: str) -> str:
    """Put in front of a probe those of the block's CTEs that it needs."""
    needed: list[str] = []
    mentioned = sql.lower()
    for cte in reversed(block.ctes):
        if cte.alias.lower() in mentioned:
            needed.insert(0, block.sql(cte))
            mentioned += needed[0].lower()
    if not needed:
        return sql
    is_recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in block.ctes)
    return f"WITH {'RECURSIVE ' * is_recursive}{', '.join(needed)} {sql}"


@once_per_block
def _clauses(block: Block) -> tuple[str, list[str]]:
    sources = " ".join(block.sql(clause) for clause in (block.select.args["from_"], *block.joins))
    return sources, [block.sql(part) for part in block.where]


def rows_of(block: Block, *conditions: str, without: Node | None = None) -> str:
    """A block's FROM and WHERE, with more conditions, and less the one that holds `without`."""
    sources, parts = _clauses(block)
    kept = [text for part, text in zip(block.where, parts, strict=True) if not _overlap(without, part)]
    where = " AND ".join(f"({condition})" for condition in (*kept, *conditions))
    return f"{sources} WHERE {where}" if where else sources


def _overlap(node: Node | None, part: Node) -> bool:
    return node is not None and (is_within(node, part) or is_within(part, node))


def rows_near(block: Block, test: Node, column: Node, condition: str) -> str:
    """The rows that would reach a test; failing that, all those of its column's source."""
    field = block.field(column)
    is_in_join = any(is_within(test, join) for join in block.joins)
    if field and (is_in_join or block.is_correlated):
        return f"FROM {block.sql(field.source.node)} WHERE {condition}"
    return rows_of(block, condition, without=test)


def standalone(block: Block, query: Node, **clauses: object) -> str:
    """A SELECT or UNION as text, without its CTEs, and with some clauses replaced or (by None) removed."""
    kept = {name: part for name, part in (query.args | clauses).items() if name != "with_" and part}
    copies = {name: _copy(part) for name, part in kept.items()}
    return type(query)(**copies).sql(block.outline.dialect, copy=False, comments=False)


def _copy(part: object) -> object:
    if isinstance(part, list):
        return [_copy(item) for item in part]
    return part.copy() if isinstance(part, Node) else part


def copied(block: Block, nodes: Iterable[Node]) -> tuple[Node, list[Node]]:
    """A copy of the whole query that a check may change, and the given nodes in it."""
    tree = block.outline.tree.copy()
    return tree, [_counterpart(node, tree) for node in nodes]


def _counterpart(node: Node, copied_root: Node) -> Node:
    if node.parent is None or node.arg_key is None:
        return copied_root
    held = _counterpart(node.parent, copied_root).args[node.arg_key]
    return held[node.index] if isinstance(held, list) and node.index is not None else held
