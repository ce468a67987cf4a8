"""Finds the stored columns behind an expression."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlglot import exp

from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused
from agent.warehouse.guard.relation import Field, Relation, blend
from agent.warehouse.guard.scope import Scope, Source
from agent.warehouse.guard.statement import QUERIES
from agent.warehouse.layout import Part

_TESTS = (exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.SimilarTo, exp.RegexpLike, exp.Exists)
_COMPARISONS = (exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_COUNTS = {"count", "approx_count_distinct", "count_if", "countif", "grouping"}
_AGGREGATES = {"count", "sum", "total", "avg", "min", "max", "group_concat"}


class ExpressionReader:
    def __init__(
        self,
        dialect: Dialect,
        read_query: Callable[[exp.Expr, Scope], Relation],
        read_table: Callable[[exp.Expr, list[exp.Expr], Scope], Source],
        spend: Callable[[int], None],
    ) -> None:
        self._dialect, self._query, self._table, self._spend = dialect, read_query, read_table, spend
        self.touched: set[Part] = set()
        self.unknown_columns: list[str] = []
        self.taken_for_text: list[str] = []
        self.proven: set[int | None] = set()  # where a name after a dot is surely a column
        self.is_vague = False  # some column is read without its name being matched to one
        self.bound: dict[int, tuple[exp.Column, Source]] = {}  # by id of the node

    def projections(self, nodes: list[exp.Expr], scope: Scope) -> Relation:
        relations = []
        for node in nodes:
            relations.append(self._projection(node, scope))
            if name := self._output_name(node):
                scope.outputs[name] = blend([*relations[-1].fields, scope.outputs.get(name, Field())])
        fields = tuple(field for relation in relations for field in relation.fields)
        return Relation(fields, all(relation.ordered for relation in relations))

    def read(self, root: exp.Expr, scope: Scope) -> Field:
        fields, pending = [], [(root, True)]
        while pending:
            node, is_shown = pending.pop()
            self._spend(1)
            if (field := self._leaf(node, scope)) is not None:
                fields.append(field if is_shown else Field(uses=field.uses))
                continue
            pending += [
                (child, is_shown and _shows_through(child, node)) for child in node.iter_expressions()
            ]
        result = blend(fields)
        self.touched |= result.uses
        return result

    def shared_column(self, name: str, left: Relation, right: Relation) -> Field:
        if not (left.find(name) and right.find(name)):
            self.unknown_columns.append(name)
        field = blend(left.find(name) + right.find(name))
        self.touched |= field.uses
        return field

    def _output_name(self, node: exp.Expr) -> str:
        """What later clauses may call this item of a SELECT list."""
        if isinstance(node, exp.Alias):
            return self._dialect.name_of(node.args["alias"])
        calls = node.find_all(exp.Func) if self._dialect.names_columns_after_functions else ()
        call = next((call for call in calls if not isinstance(call, exp.Cast)), None)
        return (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower() if call else ""

    def _projection(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and isinstance(node.this, exp.Star)):
            return self._star(node, scope)
        field = self.read(node, scope)
        if self._dialect.may_expand(node):
            return Relation.unknown([field])
        if isinstance(node, exp.Alias | exp.Column):
            name = self._dialect.name_of(node.args["alias"] if isinstance(node, exp.Alias) else node.this)
            return Relation((replace(field, name=name),))
        return Relation((field,))

    def _star(self, node: exp.Expr, scope: Scope) -> Relation:
        self.is_vague = True
        star, relation = node, scope.star
        if isinstance(node, exp.Column):
            star, sources = node.this, scope.called(node.table)
            fields = tuple(field for source in sources for field in source.relation.fields)
            relation = Relation(fields, len(sources) == 1 and sources[0].relation.ordered)
            if not sources:  # a struct's fields
                relation = Relation.unknown(self._named(node.parts[:-1], scope) or _fields(scope.reachable()))
            elif len(sources) == 1:
                self.bound[id(node)] = node, sources[0]
        relation = self._modified(star, relation, scope)
        self._spend(len(relation.fields))
        self.touched |= blend(relation.fields).uses
        return relation

    def _modified(self, star: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        """Apply DuckDB's EXCLUDE, REPLACE and RENAME."""
        changes = [self.read(child, scope) for child in star.iter_expressions() if child.arg_key != "except_"]
        excluded = star.args.get("except_") or []
        if changes or any(not isinstance(column, exp.Column) or column.table for column in excluded):
            return Relation.unknown([*relation.fields, *changes])
        names = {self._dialect.name_of(column.this) for column in excluded}
        self.unknown_columns += [name for name in names if not relation.find(name)]
        return Relation(tuple(f for f in relation.fields if f.name not in names), relation.ordered)

    def _leaf(self, node: exp.Expr, scope: Scope) -> Field | None:
        if node.arg_key == "field" and isinstance(node.parent, exp.In) and self._dialect.reads_table_after_in:
            if isinstance(node, exp.Column):
                self.is_vague = True
                return blend(self._table(node, list(node.parts), scope).relation.fields)
            if not isinstance(node, exp.Anonymous):
                raise QueryRefused("Put a list or a subquery in brackets after IN.")
        if isinstance(node, exp.Column):
            return blend(self._star(node, scope).fields) if node.is_star else self._column(node, scope)
        if isinstance(node, QUERIES):
            return blend(self._query(node, scope).fields)
        if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Dot):
            return Field() if _is_count(node.parent) else blend(self._star(node, scope).fields)
        if isinstance(node, exp.Columns | exp.PositionalColumn):
            self.is_vague = True
            return blend([*_fields(scope.reachable()), self.read(node.this, scope)])
        if isinstance(node, exp.Dot):
            return self._dot(node, scope)
        if isinstance(node, exp.Identifier) and self._dialect.has_lambdas and node.find_ancestor(exp.Lambda):
            # `payload -> 'key'` as an argument parses as a lambda, whose parameter is really a column.
            return blend(self._named([node], scope))
        return None

    def _dot(self, node: exp.Dot, scope: Scope) -> Field | None:
        if isinstance(node.this, exp.Literal) or isinstance(node.expression, exp.Literal):
            if isinstance(node.expression, exp.Func):
                return None
            raise QueryRefused("Single quotes are for text. Write names bare or in double quotes.")
        parts = list(node.this.flatten()) if isinstance(node.this, exp.Dot) else [node.this]
        if all(isinstance(part, exp.Identifier) for part in parts):  # DuckDB's `status.upper()`
            self.is_vague |= self._dialect.has_lambdas
            return blend([*self._named(parts, scope), self.read(node.expression, scope)])
        return None

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        # SQLite also takes a name in single quotes: `customers.'email'`.
        if not all(isinstance(part, exp.Identifier) or part.is_string for part in node.parts):
            return blend(self.read(child, scope) for child in node.iter_expressions())
        name = self._dialect.name_of(node.this)
        sources = scope.called(node.table) if node.table else scope.reachable()
        holders = [source for source in sources if source.relation.has(name)]
        fields = self._named(node.parts, scope)
        if holders:
            self.bound[id(node)] = node, holders[0]
        elif name in self._dialect.row_ids:
            fields += self._row_id(node, sources)
        if not node.table:
            self.is_vague |= not holders and not any(name in level.outputs for level in scope.chain())
        elif holders and len(holders) == len(sources):
            self.proven.add(node.this.meta.get("start"))
        else:
            self.is_vague = True
            fields += _fields(sources) if name in self._dialect.row_functions else []
        if not fields and not self._is_no_column(node, name, scope):
            self.unknown_columns.append(".".join(part.name for part in node.parts))
        return blend(fields)

    def _named(self, identifiers: Iterable[exp.Expr], scope: Scope) -> list[Field]:
        """All that `a`, `a.b` or `a.b.c` may mean: a column, a whole row, an alias or a struct's field."""
        first, *rest = [self._dialect.name_of(part) for part in identifiers]
        self._spend(len(scope.sources))
        fields = scope.find(first) if not rest or self._dialect.has_lambdas else []
        for alias, name in zip([first, *rest], rest, strict=False):
            fields += [field for source in scope.called(alias) for field in source.relation.find(name)]
        # A table's own column comes before its whole row: `SELECT city FROM city`.
        rows = [] if rest else [source for source in scope.called(first) if not source.relation.has(first)]
        self.is_vague |= bool(rows)
        return fields + _fields(rows)

    def _row_id(self, node: exp.Column, sources: list[Source]) -> list[Field]:
        stored = [source for source in sources if source.table]
        if stored:
            self.bound[id(node)] = node, stored[0]
        keys = [(s, self._dialect.fold(name)) for s in stored if s.table for name in s.table.primary_key]
        return [Field(), *(field for source, name in keys for field in source.relation.find(name))]

    def _is_no_column(self, node: exp.Column, name: str, scope: Scope) -> bool:
        """Whether the engine may take this for something else: a variable, a keyword, an alias, or text."""
        if self._dialect.has_lambdas and node.find_ancestor(exp.Comprehension, exp.Lambda):
            return True
        if node.table:  # a set operation's ORDER BY may qualify names that its result no longer does
            return any(not source.alias and source.relation.find(name) for source in scope.sources)
        if node.this.quoted and self._dialect.quotes_text and _may_be_text(node):
            self.taken_for_text.append(name)
            return True
        is_keyword = not node.this.quoted and name in self._dialect.bare_words
        names_argument = isinstance(node.parent, exp.Kwarg | exp.PropertyEQ) and node.arg_key == "this"
        return is_keyword or names_argument or _names_an_alias_early(node)


def _fields(sources: list[Source]) -> list[Field]:
    return [field for source in sources for field in source.relation.fields]


def _names_an_alias_early(column: exp.Column) -> bool:
    """SQLite lets a join's condition use an alias of the SELECT list."""
    join = column.find_ancestor(exp.Join)
    select = join.parent_select if join else None
    return bool(select and any(item.alias.lower() == column.name.lower() for item in select.expressions))


def _may_be_text(node: exp.Column) -> bool:
    """SQLite reads an unknown "name" as text. Where that is surely a mistake, it would be a silent one."""
    parent = node.parent
    if isinstance(parent, exp.Anonymous):
        return not (parent.name.lower() in _AGGREGATES and node.index == 0)
    if isinstance(parent, exp.Predicate) and node.arg_key == "this":
        return not isinstance(parent.args.get("expression"), exp.Literal | exp.Null)
    if isinstance(parent, exp.Select):
        return isinstance(parent.parent, exp.SetOperation)
    return not isinstance(parent, exp.Group | exp.Ordered | exp.Distinct)


def _is_count(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Count) or (isinstance(node, exp.Anonymous) and node.name.lower() in _COUNTS)


def _shows_through(child: exp.Expr, parent: exp.Expr) -> bool:
    if not _hides_values(parent):
        return not _only_steers(child)
    # DuckDB's `* LIKE 'e%'` picks columns, and PostgreSQL reads `a ~ b || email` as `(a ~ b) || email`.
    picks_columns = isinstance(child, exp.Star | exp.Column) and child.is_star and not _is_count(parent)
    return picks_columns or (child.arg_key == "expression" and child.find(exp.DPipe) is not None)


def _hides_values(node: exp.Expr) -> bool:
    if isinstance(node, exp.EQ):  # DuckDB also names an argument this way
        return not isinstance(node.parent, exp.Anonymous) or node.parent.name.lower() in ("sum", "if", "iif")
    return isinstance(node, _TESTS + _COMPARISONS) or _is_count(node)


def _only_steers(node: exp.Expr) -> bool:
    """Whether this picks or orders the rows of a window or an aggregate, and gives none of its values."""
    return isinstance(node.parent, exp.Window | exp.Filter) and node.arg_key != "this"
