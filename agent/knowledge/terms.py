"""A glossary term, and its SQL as checked against a schema."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from sqlglot import exp

from agent.errors import TallyError
from agent.knowledge.words import fold
from agent.warehouse.catalog import Catalog, Table

MAX_NAME = 200
MAX_TEXT = 4000


class BadTerm(TallyError):
    """The term cannot go into the glossary as it is."""


@dataclass(frozen=True)
class Term:
    name: str
    definition: str
    synonyms: tuple[str, ...] = ()
    sql: str = ""  # a query, an expression or a condition
    line: int = field(default=0, compare=False, repr=False)  # in the file that it came from

    @property
    def key(self) -> str:
        return " ".join(fold(self.name).split())

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "definition": self.definition,
            "synonyms": list(self.synonyms),
            "sql": self.sql,
        }


@dataclass(frozen=True)
class Resolved:
    query: str  # the term's SQL as a whole query
    tables: frozenset[str]  # all that it may mean


class Resolver:
    def __init__(self, catalog: Catalog, dialect: str) -> None:
        self._dialect = dialect
        self._named: dict[str, list[Table]] = defaultdict(list)
        self._with_column: dict[str, set[str]] = defaultdict(set)
        self._tables = catalog.tables
        for table in sorted(
            catalog.tables.values(), key=lambda table: table.schema != catalog.default_schema
        ):
            self._named[table.name.lower()].append(table)
            self._named[table.key.lower()].append(table)
            for column in table.columns:
                self._with_column[column.name.lower()].add(table.key)

    def named(self, name: str) -> list[Table]:
        """The tables that a name may mean, that of the default schema first."""
        return self._named.get(name.lower(), [])

    def resolve(self, sql: str) -> Resolved:
        """Raises BadTerm if the SQL does not parse, or names what the catalog lacks."""
        query, tree = self._parse(sql)
        own_names = {cte.alias.lower() for cte in tree.find_all(exp.CTE)} | {""}
        read = [table for table in tree.find_all(exp.Table) if table.name.lower() not in own_names]
        tables = {found.key for table in read for found in self._find(table.db, table.name)}
        if not tree.args.get("from_") and isinstance(tree, exp.Select):
            sources, meant = self._sources_of(tree)
            query += f"\nFROM {', '.join(map(self._sql_of, sources))}" if sources else ""
            tables |= meant
        self._check_columns(tree, tables)
        return Resolved(query, frozenset(tables))

    def _parse(self, sql: str) -> tuple[str, exp.Expr]:
        sql = re.sub(r"^\s*(where|having)\b", "", sql, flags=re.IGNORECASE).strip().rstrip(";")
        query = sql if re.match(r"(\s|--.*\n)*+(select|with)\b", sql, re.IGNORECASE) else f"SELECT {sql}"
        try:
            return query, sqlglot.parse_one(query, read=self._dialect)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise BadTerm("its SQL is not a query, an expression or a condition.") from error

    def _find(self, schema: str, name: str) -> list[Table]:
        written = f"{schema}.{name}" if schema else name
        if not self.named(written):
            raise BadTerm(f"its SQL names the table “{written}”, which the warehouse does not have.")
        return self.named(written)

    def _sources_of(self, fragment: exp.Select) -> tuple[list[Table], set[str]]:
        """Tables with which a fragment makes a query, and every table that it may be meant for."""
        columns = [column for column in fragment.find_all(exp.Column) if column.parent_select is fragment]
        found = [self._find(column.db, column.table) for column in columns if column.table]
        sources = {tables[0].key for tables in found}
        meant = {table.key for tables in found for table in tables}
        bare = (self._with_column.get(column.name.lower(), set()) for column in columns if not column.table)
        homeless = [homes for homes in bare if homes and not homes & sources]
        for homes in [shared] if homeless and (shared := set.intersection(*homeless)) else homeless:
            sources.add(min(homes))
            meant |= homes
        return [self._tables[key] for key in sorted(sources)], meant

    def _check_columns(self, tree: exp.Expr, tables: set[str]) -> None:
        aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)} | {"*"}
        aliases |= {
            n.name.lower() for alias in tree.find_all(exp.TableAlias) for n in [alias, *alias.columns]
        }
        for column in tree.find_all(exp.Column):
            name = column.name.lower()
            named = {table.key for table in self.named(column.table)}
            homes = tables if column.table.lower() in aliases or not named else named
            is_string = self._dialect == "sqlite" and column.this.args.get("quoted") and not column.table
            if name not in aliases and not is_string and homes.isdisjoint(self._with_column.get(name, ())):
                written = ".".join(filter(None, [column.table, column.name]))
                raise BadTerm(f"its SQL names the column “{written}”, which the warehouse does not have.")

    def _sql_of(self, table: Table) -> str:
        return exp.table_(table.name, table.schema, quoted=True).sql(self._dialect)


def check_text(term: Term) -> None:
    if not re.search(r"\w", term.name):
        raise BadTerm("it has no name.")
    if not term.definition.strip() and not term.sql.strip():
        raise BadTerm("it has no definition.")
    if max(map(len, (term.name, *term.synonyms))) > MAX_NAME:
        raise BadTerm(f"a name or synonym is longer than {MAX_NAME} characters.")
    if max(len(term.definition), len(term.sql), len("".join(term.synonyms))) > MAX_TEXT:
        raise BadTerm(f"its definition, synonyms or SQL are longer than {MAX_TEXT:,} characters.")
    if re.search(
        "[\0-\x08\x0e-\x1f\ud800-\udfff]", "".join((term.name, term.definition, term.sql, *term.synonyms))
    ):
        raise BadTerm("it holds a character that is not text.")
