"""Small questions about a syntax tree that need no catalog."""

import re
from collections.abc import Iterator

from sqlglot import exp

Node = exp.Expr
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_PLAIN: dict[type, type] = {exp.NullSafeEQ: exp.EQ, exp.NullSafeNEQ: exp.NEQ}
_MIRRORED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE}
_TOTAL = re.compile(r"\btotal\s*\(", re.IGNORECASE)
_DRESSING = (exp.Paren, exp.Alias, exp.Round, exp.Cast, exp.Coalesce, exp.Nullif, exp.Filter)


def bare(node: Node) -> Node:
    while isinstance(node, (exp.Paren, exp.Alias)):
        node = node.this
    return node


def core(node: Node) -> Node:
    """The measure itself, without rounding, casts, defaults or a constant factor."""
    if isinstance(node, _DRESSING):
        return core(node.this)
    if isinstance(node, exp.Mul | exp.Div) and isinstance(bare(node.expression), exp.Literal):
        return core(node.this)
    if isinstance(node, exp.Mul) and isinstance(bare(node.this), exp.Literal):
        return core(node.expression)
    return node


def operands(node: Node | None, connector: type[exp.Connector] = exp.And) -> list[Node]:
    if node is None:
        return []
    node = bare(node)
    if isinstance(node, connector):
        return [bare(part) for side in node.flatten() for part in operands(side, connector)]
    return [node]


def outcomes(node: Node) -> list[Node]:
    """The values that an expression may yield. The conditions of a CASE only choose among them."""
    node = bare(node)
    if isinstance(node, exp.Case):
        branches = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        branches = [node.args["true"], node.args.get("false")]
    else:
        return [] if isinstance(node, exp.Predicate | exp.Connector) else [node]
    return [value for branch in branches if branch for value in outcomes(branch)]


def columns_in(root: Node) -> list[exp.Column]:
    """Without those of the queries nested in it."""
    if isinstance(root, exp.Column):
        return [root]
    ends = (exp.Column, exp.Select, exp.With)
    nodes = root.dfs(prune=lambda node: node is not root and isinstance(node, ends))
    return [node for node in nodes if isinstance(node, exp.Column)]


def is_within(node: Node | None, ancestor: Node | None) -> bool:
    while node is not None and node is not ancestor:
        node = node.parent
    return node is not None


def enclosing(node: Node) -> Node | None:
    """What a node is an operand of, whatever the parentheses."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def is_negated(node: Node) -> bool:
    is_negative = bool(node.args.get("negate")) or isinstance(node, (exp.NEQ, exp.NullSafeNEQ))
    return isinstance(enclosing(node), exp.Not) != is_negative


def window_of(aggregate: Node) -> exp.Window | None:
    call = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
    return call.parent if isinstance(call.parent, exp.Window) and call.arg_key == "this" else None


def with_sums(tree: Node, sql: str) -> Node:
    """SQLite's TOTAL is a sum, but sqlglot takes it for an unknown function."""
    if not _TOTAL.search(sql):
        return tree
    tree = tree.copy()
    for call in list(tree.find_all(exp.Anonymous)):
        if call.name.lower() == "total" and len(call.expressions) == 1:
            call.replace(exp.Sum(this=call.expressions[0]))
    return tree


def counted_distinct(node: Node) -> Node | None:
    """The x of COUNT(DISTINCT x)."""
    is_so = isinstance(node, exp.Count) and isinstance(node.this, exp.Distinct)
    return node.this.expressions[0] if is_so else None


def counts_rows(node: Node) -> bool:
    """A COUNT, or a SUM of ones and zeros."""
    if isinstance(node, exp.Sum):
        return all(integer_of(value) in (0, 1) for value in outcomes(node.this))
    return isinstance(node, exp.Count)


def limit_of(query: Node) -> int | None:
    clause = query.args.get("limit")
    options = clause.args.get("limit_options") if clause else None
    if not clause or (options and (options.args.get("with_ties") or options.args.get("percent"))):
        return None
    return integer_of(clause.args.get("count") or clause.args.get("expression"))


def is_sum_or_count(node: Node) -> bool:
    """A measure that comes to zero where there are no rows."""
    return isinstance(core(node), exp.Sum | exp.Count)


def text_of(node: Node | None) -> str | None:
    node = node and bare(node)
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES):
        return text_of(node.this)
    return node.name if isinstance(node, exp.Literal) and node.is_string else None


def integer_of(node: Node | None) -> int | None:
    node = node and bare(node)
    return int(node.name) if isinstance(node, exp.Literal) and node.name.isdecimal() else None


def comparisons(node: Node) -> Iterator[tuple[Node, type, Node]]:
    """A condition as (left, operator, right), read both ways round. BETWEEN and IN give several."""
    if isinstance(node, exp.Between):
        yield bare(node.this), exp.GTE, bare(node.args["low"])
        yield bare(node.this), exp.LTE, bare(node.args["high"])
    elif isinstance(node, exp.In):
        yield from ((bare(node.this), exp.EQ, bare(member)) for member in node.expressions)
    elif isinstance(node, _COMPARISONS):
        left, operator, right = bare(node.this), _PLAIN.get(type(node), type(node)), bare(node.expression)
        if isinstance(right, exp.Any | exp.All) and isinstance(array := bare(right.this), exp.Array):
            yield from ((left, operator, member) for member in array.expressions)
        else:
            yield left, operator, right
            yield right, _MIRRORED.get(operator, operator), left
