"""Follows a query from the tables that it names to the columns that it returns."""

from dataclasses import replace

from sqlglot import exp

from agent.warehouse.catalog import Table
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused
from agent.warehouse.guard.expressions import ExpressionReader
from agent.warehouse.guard.relation import Field, Relation, blend
from agent.warehouse.guard.scope import Cte, Scope, Source
from agent.warehouse.guard.statement import QUERIES
from agent.warehouse.layout import Part
from agent.warehouse.names import TableNames

MAX_STEPS = 300_000
_SOURCE_PARTS = {"this", "db", "catalog", "alias", "joins", "pivots", "indexed", "hints"}


class Lineage:
    """Reads one query. Unknown names are recorded, for the caller to judge."""

    def __init__(self, tree: exp.Expr, names: TableNames, dialect: Dialect) -> None:
        self._names, self._dialect, self._steps = names, dialect, 0
        self.tables: dict[int, tuple[exp.Expr, Source]] = {}  # by id of the node that names each
        self.cte_uses: dict[int, tuple[exp.Expr, exp.CTE]] = {}
        self.unknown_tables: list[list[str]] = []
        self.steering: set[Part] = set()  # what decides which rows come back, and in what order
        self.reader = ExpressionReader(dialect, self.query, self._table, self._spend)
        self._conditions: dict[Scope, list[exp.Expr]] = {}
        self.output = self.query(tree, Scope())

    @property
    def table_keys(self) -> frozenset[str]:
        return frozenset(source.table.key for _, source in self.tables.values() if source.table)

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        scope = Scope(self._with(node, outer))
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Pivot):
            return self._pivot(node, self._from(node.this, scope), scope)
        if isinstance(node, exp.Subquery):
            relation = self.query(node.this, scope)
            self._steer(node, Scope(scope, sources=[Source("", relation)]), _SOURCE_PARTS | {"with_"})
            return relation
        raise QueryRefused("A table stands where a query should. Write SELECT ... FROM it.")

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise QueryRefused("The query is too complex to check. Write a simpler one.")

    def _with(self, node: exp.Expr, outer: Scope) -> Scope:
        if not (clause := node.args.get("with_")):
            return outer
        sees_all = clause.args.get("recursive") or self._dialect.ctes_see_each_other
        scope, ctes = Scope(outer), []
        for definition in clause.expressions:
            ctes.append(Cte(definition, scope if sees_all else Scope(outer, dict(scope.ctes))))
            scope.ctes[self._dialect.name_of(definition.args["alias"].this)] = ctes[-1]
        for cte in ctes:
            self._cte(cte)
        return scope

    def _cte(self, cte: Cte) -> Relation:
        if cte.is_being_read:
            cte.reads_itself = True
            return cte.relation or self._anchor(cte)
        if not cte.relation:
            cte.is_being_read = True
            # A recursive CTE passes values from column to column: read it until nothing more moves.
            while (relation := self._cte_body(cte, cte.node.this)) != cte.relation:
                cte.relation = relation
                if not cte.reads_itself:
                    break
            cte.is_being_read = False
        assert cte.relation
        return cte.relation

    def _anchor(self, cte: Cte) -> Relation:
        cte.relation, body = Relation.unknown([]), cte.node.this.unnest()
        if isinstance(body, exp.SetOperation):
            scope = self._with(body, cte.scope)
            cte.relation = self._cte_body(replace(cte, scope=scope), body.this)
        return cte.relation

    def _cte_body(self, cte: Cte, body: exp.Expr) -> Relation:
        relation = self.query(body, cte.scope).renamed(self._alias_columns(cte.node))
        if any(cte.node.find_ancestor(exp.With).args.get(k) for k in ("search", "cycle")):  # type: ignore[union-attr]
            return Relation((*relation.fields, blend(relation.fields)), ordered=False)
        return relation

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        if source := node.args.get("from_"):
            scope.star = self._joins(node, self._from(source.this, scope), scope)
        for condition in self._conditions.pop(scope, []):
            self.steering |= self.reader.read(condition, scope).uses
        relation = self.reader.projections(node.expressions, scope)
        done = {"with_", "from_", "expressions", *(["joins"] if source else [])}
        self._steer(node, scope, done, relation)
        return relation

    def _steer(self, node: exp.Expr, scope: Scope, done: set[str], output: Relation | None = None) -> None:
        for clause in node.iter_expressions():
            if clause.arg_key not in done:
                self.steering |= self.reader.read(clause, scope).uses
                if output and _picks_outputs(clause):
                    self.steering |= blend(output.fields).uses

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        # A long chain of UNIONs leans left, and is walked without recursion.
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        relation = self.query(chain[-1].this, scope)
        for link in reversed(chain):
            right = self.query(link.expression, scope)
            if not isinstance(link, exp.Union):
                self.steering |= blend(relation.fields + right.fields).uses
            by_name = link.args.get("by_name")
            relation = Relation(relation.fields + right.fields, False) if by_name else relation.stacked(right)
            # SQLite lets ORDER BY name a column of any branch.
            ordering = Scope(scope, sources=[Source("", Relation.unknown(relation.fields))])
            self._steer(link, ordering, {"this", "expression", "with_"})
        return relation

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        relation, *others = [Relation(tuple(self.reader.read(cell, scope) for cell in row)) for row in rows]
        for other in others:
            relation = relation.stacked(other)
        self._steer(
            node, Scope(scope, sources=[Source("", relation)]), _SOURCE_PARTS | {"expressions", "with_"}
        )
        # MySQL's ROW(1, 2) is one node and two columns.
        return relation if isinstance(node.expressions[0], exp.Tuple) else Relation.unknown(relation.fields)

    def _from(self, node: exp.Expr, scope: Scope) -> Relation:
        """Add a FROM item to the scope, and return what `*` means for it."""
        relation = self._source(node, scope)
        for pivot in node.args.get("pivots") or []:
            relation = self._pivot(pivot, relation, scope)
            scope.sources.append(Source(pivot.alias, relation))
        return self._joins(node, relation, scope)

    def _source(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            source = self._table(node, node.parts, scope)
            self._steer(node, scope, _SOURCE_PARTS)
        else:
            source = Source(_function_name(node), self._derived(node, scope))
        if (alias := node.args.get("alias")) and alias.this:
            source.alias = alias.name
        source.relation = source.relation.renamed(self._alias_columns(node))
        scope.sources.append(source)
        return source.relation

    def _derived(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Subquery) and _is_bracketed_join(node.this):
            self._steer(node, scope, _SOURCE_PARTS)
            scope.merges_columns = True
            return self._from(node.this, scope)
        if isinstance(node, exp.Lateral) and isinstance(node.this, QUERIES):
            return self.query(node.this, scope)
        if isinstance(node, QUERIES):
            return self.query(node, scope)
        if self._dialect.functions_see_later_tables:
            scope = self._with_later_tables(node, scope)
        arguments = (c for c in node.iter_expressions() if c.arg_key not in ("alias", "joins", "pivots"))
        relation = Relation.unknown(self.reader.read(argument, scope) for argument in arguments)
        self.steering |= relation.fields[0].uses
        return relation

    def _with_later_tables(self, function: exp.Expr, outer: Scope) -> Scope:
        scope, select = Scope(outer), function.parent_select
        for join in (select.args.get("joins") or []) if select else []:
            if not isinstance(join.this.this, exp.Func) and not any(n is function for n in join.walk()):
                self._from(join.this, scope)
        return scope

    def _table(self, node: exp.Expr, identifiers: list[exp.Expr], scope: Scope) -> Source:
        if not all(isinstance(part, exp.Identifier) and "start" in part.meta for part in identifiers):
            raise QueryRefused("Name the table plainly, as schema.table.")
        parts = [self._dialect.name_of(part, of_table=True) for part in identifiers]
        if len(parts) == 1 and (cte := scope.cte(self._dialect.name_of(identifiers[0]))):
            self.cte_uses[id(node)] = node, cte.node
            return Source(parts[0], self._cte(cte))
        if len(parts) == 1 and self._dialect.is_no_table(identifiers[0]):
            return Source("", Relation(()))
        if not (table := self._names.find(parts)):
            self.unknown_tables.append(parts)
            return Source(parts[-1], Relation.unknown([]))
        self._spend(len(table.columns))
        source = Source(parts[-1], self._stored(table), table)
        self.tables[id(node)] = node, source
        return source

    def _stored(self, table: Table) -> Relation:
        parts = [(column.name, frozenset[Part]({(table.key, column.name)})) for column in table.columns]
        return Relation(tuple(Field(self._dialect.fold(name), part, part) for name, part in parts))

    def _joins(self, node: exp.Expr, left: Relation, scope: Scope) -> Relation:
        for join in node.args.get("joins") or []:
            right = self._from(join.this, scope)
            shared = [self._dialect.name_of(name) for name in join.args.get("using") or []]
            if join.method == "NATURAL":
                shared = [f.name for f in left.fields if f.name and right.has(f.name)]
            scope.merges_columns |= bool(shared) or join.method == "NATURAL" or join.kind in ("SEMI", "ANTI")
            for name in shared:
                self.steering |= self.reader.shared_column(name, left, right).uses
            clauses = (c for c in join.iter_expressions() if c.arg_key not in ("this", "using"))
            self._conditions.setdefault(scope, []).extend(clauses)
            keeps_order = not shared and join.method != "NATURAL" and join.kind not in ("SEMI", "ANTI")
            left = Relation(left.fields + right.fields, left.ordered and right.ordered and keeps_order)
            self._spend(len(left.fields) // 10)
        return left

    def _pivot(self, node: exp.Pivot, source: Relation, scope: Scope) -> Relation:
        inner = Scope(scope, sources=[Source("", Relation.unknown([]))], star=source)
        clauses = [
            c for c in node.iter_expressions() if c.arg_key not in ("this", "alias", "with_", "columns")
        ]
        fields = [self.reader.read(clause, inner) for clause in clauses]
        everything = blend([*source.fields, *fields])
        self.steering |= everything.uses
        self.reader.touched |= everything.uses
        return Relation.unknown([everything])

    def _alias_columns(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else []
        return [self._dialect.name_of(c.this if isinstance(c, exp.ColumnDef) else c) for c in columns]


def _is_bracketed_join(node: exp.Expr) -> bool:
    while isinstance(node, exp.Subquery) and not node.args.get("joins") and not node.alias:
        node = node.this
    if isinstance(node, exp.Values):
        return bool(node.alias or node.args.get("joins"))
    return not isinstance(node, exp.Select | exp.SetOperation | exp.Pivot)


def _function_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Unnest):
        return "unnest"
    return node.this.name if isinstance(node.this, exp.Anonymous) else ""


def _picks_outputs(clause: exp.Expr) -> bool:
    """Whether ORDER BY names columns by position."""
    return isinstance(clause, exp.Order) and any(item.this.is_int for item in clause.expressions)
