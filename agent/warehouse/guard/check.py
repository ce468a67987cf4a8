"""The guard's steps in order, and the `Query` that has passed them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from rapidfuzz import process
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token

from agent.warehouse.access import Access
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused, UnknownName
from agent.warehouse.functions import words_in
from agent.warehouse.guard.lineage import Lineage
from agent.warehouse.guard.relation import Field, Relation
from agent.warehouse.guard.rewrite import Rewriter, Rewritten
from agent.warehouse.guard.statement import Statement, check_joins, check_reads_only, check_tokens, parse
from agent.warehouse.layout import Part


@dataclass(frozen=True, eq=False)
class Query:
    """SQL that has passed the guard."""

    sql: str  # as it was written
    tables: frozenset[str]
    groups: frozenset[str]  # whose rights it draws on
    personal: bool  # it touches a personal column somewhere
    tokens: list[Token] = field(repr=False)
    rewritten: Rewritten = field(repr=False)
    output: Relation = field(repr=False)
    access: Access = field(repr=False)
    dialect: Dialect = field(repr=False)

    @cached_property
    def tree(self) -> exp.Expr:
        """The query as written, with sqlglot's own nodes for known functions. Do not change it."""
        with suppress(SqlglotError, ValueError, IndexError):  # it is stricter about arguments than engines
            if tree := self.dialect.grammar.parser().parse(self.tokens, self.sql)[0]:
                return tree
        return parse(self.sql, self.dialect).tree

    @property
    def errors_may_quote_values(self) -> bool:
        # An engine may test a condition on rows that a view would have left out.
        tables = self.access.catalog.tables
        restricted = any(
            key in self.access.hidden_columns or tables[key].kind == "view" for key in self.tables
        )
        return not (self.access.strict or self.personal or self.groups or restricted)

    def column_names(self, reported: Sequence[str]) -> tuple[str, ...]:
        """Engines name a column after its expression, which may now hold a row filter."""
        names = map(self.rewritten.as_written, reported)
        return tuple("subquery" if self.rewritten.shows_in(name) else name for name in names)

    def personal_positions(self, columns: Sequence[str]) -> frozenset[int]:
        if not self.personal:
            return frozenset()
        fields = self.output.aligned([self.dialect.fold(name) for name in columns])
        return frozenset(i for i, f in enumerate(fields) if not f.shows.isdisjoint(self.access.personal))

    def withheld_positions(self, columns: Sequence[str]) -> frozenset[int]:
        return frozenset(range(len(columns))) if self.access.strict else self.personal_positions(columns)


def check_query(sql: str, access: Access, dialect: Dialect) -> Query:
    try:
        return _check(sql, access, dialect)
    except RecursionError as error:
        raise QueryRefused("The query nests too deeply. Flatten it with WITH.") from error


def _check(sql: str, access: Access, dialect: Dialect) -> Query:
    statement = parse(sql, dialect)
    check_reads_only(statement)
    check_tokens(statement, dialect)
    check_joins(statement, dialect)
    dialect.check(statement.tokens, statement.nodes, sql)
    _check_calls(statement, access, dialect)
    lineage = Lineage(statement.tree, access.names, dialect)
    _check_all_tables_were_seen(statement, lineage, dialect)
    _check_attributes(statement, lineage, access, dialect)
    _check_names(lineage, access, dialect)
    tables = lineage.table_keys
    touched: set[Part] = lineage.reader.touched | {(key, None) for key in tables}
    output = lineage.output
    if returned := _personal_in_own_functions(statement, access, dialect):
        touched |= returned
        output = Relation.unknown([Field(None, returned, returned)])
    return Query(
        sql=sql,
        tables=tables,
        groups=frozenset(group for part in touched for group in access.granted_by.get(part, ())),
        personal=not touched.isdisjoint(access.personal),
        tokens=statement.tokens,
        rewritten=Rewriter(statement, lineage, access, dialect).rewrite(),
        output=output,
        access=access,
        dialect=dialect,
    )


def _check_calls(statement: Statement, access: Access, dialect: Dialect) -> None:
    for qualifier, name in statement.calls():
        if not access.functions.allows(name, qualifier):
            written = f"{qualifier}.{name}" if qualifier else name
            raise QueryRefused(
                f"The function {written} is not allowed, or does not exist in {dialect.title}. Use its"
                " ordinary functions on the tables. A team allows its own under `functions` in tally.toml."
            )


def _check_attributes(statement: Statement, lineage: Lineage, access: Access, dialect: Dialect) -> None:
    """PostgreSQL reads `x.name` as `name(x)` if x has no such column."""
    for name, start in statement.dotted_names():
        routine = dialect.layout.routines.get(name)
        may_be_call = routine and routine.unary and start not in lineage.reader.proven
        if may_be_call and not access.functions.allows(name):
            raise UnknownName(f"There is no column {name}.")


def _personal_in_own_functions(statement: Statement, access: Access, dialect: Dialect) -> frozenset[Part]:
    """The personal columns that the source of a function called here mentions."""
    routines = (dialect.layout.routines.get(name) for _, name in statement.calls())
    words = words_in(" ".join(routine.body for routine in routines if routine))
    if not words:
        return frozenset()
    return frozenset(part for part in access.personal if str(part[1]).lower() in words)


def _check_all_tables_were_seen(statement: Statement, lineage: Lineage, dialect: Dialect) -> None:
    for node in statement.nodes:
        if not isinstance(node, exp.Table) or isinstance(node.this, exp.Func) or node.args.get("rows_from"):
            continue
        is_seen = id(node) in lineage.tables or id(node) in lineage.cte_uses or node.arg_key == "indexed"
        if not (is_seen or lineage.unknown_tables or dialect.is_no_table(node.this)):
            raise QueryRefused("A table stands where it cannot be checked. Select from it in a plain FROM.")


def _check_names(lineage: Lineage, access: Access, dialect: Dialect) -> None:
    """The lineage knows only what the asker may see, so hidden and missing names fail alike."""
    for parts in lineage.unknown_tables:
        tables = {dialect.table_sql(table): table.name for table in access.catalog.tables.values()}
        raise UnknownName(f"There is no table {'.'.join(parts)}.{_did_you_mean(parts[-1], tables, 80)}")
    for name in lineage.reader.unknown_columns:
        columns = {
            f"{source.alias}.{dialect.quote(column.name)}": column.name
            for _, source in lineage.tables.values()
            for column in (source.table.columns if source.table else ())
        }
        raise UnknownName(f"There is no column {name}.{_did_you_mean(name.rpartition('.')[2], columns, 75)}")


def _did_you_mean(name: str, names_by_sql: dict[str, str], least_score: int) -> str:
    near = process.extract(name, names_by_sql, processor=str.lower, limit=3, score_cutoff=least_score)
    return f" Did you mean {' or '.join(sql for _, _, sql in near)}?" if near else ""
