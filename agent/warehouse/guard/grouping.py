"""Grouping by a primary key lets a query select the table's other columns. A subquery has no key."""

from sqlglot import exp

from agent.warehouse.dialects.base import Dialect
from agent.warehouse.guard.scope import Source


def implied_by_key(
    node: exp.Expr, source: Source, uses: list[exp.Column], dialect: Dialect
) -> tuple[exp.Expr, list[str]] | None:
    """The GROUP BY item that names the table's key, and the columns to group by beside it."""
    select, table = node.parent_select, source.table
    if not (select and select.args.get("group") and table and table.primary_key):
        return None
    names = [column.name for column in table.columns]
    own = {id(use): names if use.is_star else [dialect.name_of(use.this)] for use in uses}
    if select.args["from_"].this is node:
        own |= {id(item): names for item in select.expressions if isinstance(item, exp.Star)}
    items = (item for written in select.args["group"].expressions for item in _without_brackets(written))
    grouped = {_grouped_name(item, select, own): item for item in items}
    if not grouped.keys() >= set(table.primary_key):
        return None
    used = {name for use in uses if _is_after_grouping(use, select) for name in own[id(use)]}
    if any(isinstance(item, exp.Star) for item in select.expressions):
        used = set(names)
    implied = [
        c.name for c in table.columns if c.name in used - grouped.keys() and c.type not in ("json", "xml")
    ]
    alias = dialect.name_of(node.args["alias"].this) if node.alias else table.name
    return grouped[table.primary_key[0]], [
        f"{dialect.quoted(alias)}.{dialect.quoted(name)}" for name in implied
    ]


def _without_brackets(item: exp.Expr) -> list[exp.Expr]:
    return item.expressions if isinstance(item, exp.Tuple) else [item.unnest()]


def _grouped_name(item: exp.Expr, select: exp.Select, own: dict[int, list[str]]) -> str | None:
    """The table's column that a GROUP BY item means: by name, by alias or by position."""
    if item.is_int:
        outputs = [name for output in select.expressions for name in own.get(id(output.unalias()), [""])]
        return next(iter(outputs[int(item.name) - 1 :]), None)
    if id(item) not in own and isinstance(item, exp.Column) and not item.table:
        item = next((output.this for output in select.expressions if output.alias == item.name), item)
    return own[id(item)][0] if id(item) in own else None


def _is_after_grouping(node: exp.Expr, select: exp.Select) -> bool:
    while node.parent and node.parent is not select:
        node = node.parent
    return node.arg_key not in ("where", "joins", "from_")
