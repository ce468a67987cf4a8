"""How tables join: keys that are declared, taught, learnt from verified queries or inferred from names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, product

import sqlglot
from sqlglot import exp

from agent.knowledge.tables.prefixes import ROLES, column_prefix, table_prefixes, without
from agent.knowledge.words import stem, words
from agent.warehouse.catalog import ForeignKey, Table

Joins = Mapping[str, tuple[ForeignKey, ...]]
End = tuple[str, str, str]  # schema (often empty), table and column, in lower case
Equality = tuple[End, End]
Scope = tuple[str, str]  # a schema, and the prefix of some of its tables or none

KEY_WORDS = ("id", "key", "code", "uuid", "no", "number", "sk", "fk")
MAX_QUERIES_TO_LEARN_FROM = 300
_GLUED_KEY = re.compile("(.+)(id|key)")
_JOIN_CLAUSE = re.compile(r"\b(?:from|join)\s+\S+|[\w\"`]\.\S+\s*=\s*\S+\.\S+|\busing\s*\(\w+", re.IGNORECASE)


def find_joins(
    tables: Mapping[str, Table], taught: Mapping[str, Sequence[ForeignKey]], equalities: Iterable[Equality]
) -> Joins:
    """Only between the given tables and columns, so that no hint leads to anything hidden."""
    names = _Names(tables.values())
    learnt = defaultdict(list)
    for source, key in filter(None, map(names.key_between, sorted(equalities))):
        learnt[source].append(key)
    joins = {}
    for name, table in tables.items():
        added = [key for key in [*taught.get(name, ()), *learnt[name]] if _exists(table, key, tables)]
        known = [*table.foreign_keys, *added]
        keyed = {column for key in known for column in key.columns}
        inferred = (names.infer(table, column.name) for column in table.columns if column.name not in keyed)
        joins[name] = tuple(dict.fromkeys([*known, *filter(None, inferred)]))
    return joins


def equalities_in(queries: Iterable[str], dialect: str) -> frozenset[Equality]:
    """The columns that queries join on. Of those that join alike, one is parsed."""
    distinct = {clauses: sql for sql in queries if len(clauses := tuple(_JOIN_CLAUSE.findall(sql))) > 1}
    chosen = list(distinct.values())[:MAX_QUERIES_TO_LEARN_FROM]
    return frozenset(equality for sql in chosen for equality in _equalities(sql, dialect))


def is_key_name(column: str) -> bool:
    return column.lower() not in KEY_WORDS and _key_parts(column)[-1] in KEY_WORDS


class _Names:
    def __init__(self, tables: Collection[Table]) -> None:
        self._prefixes = table_prefixes(tables)
        self._column_prefixes = {table.key: column_prefix(table) for table in tables}
        self._by_name: dict[str, list[Table]] = defaultdict(list)
        self._by_entity: dict[tuple[Scope, str], list[Table]] = defaultdict(list)
        self._by_primary_key: dict[tuple[Scope, str], list[Table]] = defaultdict(list)
        for table in tables:
            self._by_name[table.name.lower()].append(table)
            for scope in self._scopes(table):
                self._add(table, scope)

    def infer(self, table: Table, column: str) -> ForeignKey | None:
        if not is_key_name(column):
            return None
        for target, target_column in chain(self._named_in(table, column), self._keyed_by(table, column)):
            if target is table:
                return None
            if _kind(target, target_column) == _kind(table, column):
                return ForeignKey((column,), target.key, (target_column,))
        return None

    def key_between(self, equality: Equality) -> tuple[str, ForeignKey] | None:
        ends = [end for end in map(self._resolve, equality) if end]
        if len(ends) < 2 or ends[0] == ends[1]:
            return None
        (source, column), (target, target_column) = sorted(ends, key=_how_much_a_target)
        return source.key, ForeignKey((column,), target.key, (target_column,))

    def _scopes(self, table: Table) -> list[Scope]:
        """Where to look for what it refers to: among the tables with its prefix, then in all its schema."""
        return [(table.schema, prefix) for prefix in dict.fromkeys([self._prefixes[table.key], ""])]

    def _add(self, table: Table, scope: Scope) -> None:
        self._by_entity[scope, _entity(without(scope[1], table.name))].append(table)
        if len(table.primary_key) == 1:
            key = table.primary_key[0]
            for name in {*self._key_names(table, key), *self._key_names(table, without(scope[1], key))}:
                self._by_primary_key[scope, name.lower()].append(table)

    def _key_names(self, table: Table, column: str) -> list[str]:
        """`o_custkey` goes by `custkey` too."""
        names = dict.fromkeys([column, without(self._column_prefixes[table.key], column)])
        return list(filter(is_key_name, names))

    def _named_in(self, table: Table, column: str) -> Iterator[tuple[Table, str]]:
        """customer_id leads to customers, and so does billing_customer_id."""
        for scope, name in product(self._scopes(table), self._key_names(table, column)):
            *parts, suffix = _key_parts(name)
            for entity in ("".join(parts[start:]) for start in range(len(parts))):
                named = self._by_entity.get((scope, stem(entity)), [])
                if table in named:
                    yield table, column
                elif len(named) == 1 and (found := self._column_called(named[0], (entity + suffix, suffix))):
                    yield named[0], found

    def _keyed_by(self, table: Table, column: str) -> Iterator[tuple[Table, str]]:
        for scope, name in product(self._scopes(table), self._key_names(table, column)):
            owners = self._by_primary_key.get((scope, name.lower()), [])
            if len(owners) == 1:
                yield owners[0], owners[0].primary_key[0]

    def _column_called(self, table: Table, wanted: Sequence[str]) -> str | None:
        prefix = self._column_prefixes[table.key]
        names = ((name, c.name) for c in table.columns for name in (without(prefix, c.name), c.name))
        by_name = {"".join(words(name)): column for name, column in names}
        return next((by_name[name] for name in wanted if name in by_name), None)

    def _resolve(self, end: End) -> tuple[Table, str] | None:
        schema, name, column = end
        tables = (table for table in self._by_name.get(name, ()) if schema in ("", table.schema.lower()))
        found = [(table, c.name) for table in tables for c in table.columns if c.name.lower() == column]
        return found[0] if len(found) == 1 else None


@lru_cache(maxsize=2 * MAX_QUERIES_TO_LEARN_FROM)
def _equalities(sql: str, dialect: str) -> tuple[Equality, ...]:
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
    except sqlglot.errors.SqlglotError, RecursionError:
        return ()
    found = []
    for select in tree.find_all(exp.Select):
        own = (table for table in select.find_all(exp.Table) if table.parent_select is select)
        sources = {table.alias_or_name.lower(): table for table in own}
        for equal in (equal for equal in select.find_all(exp.EQ) if equal.parent_select is select):
            sides = [side for side in (equal.left, equal.right) if isinstance(side, exp.Column)]
            ends = [_end(sources[s.table.lower()], s.name) for s in sides if s.table.lower() in sources]
            if len(ends) == 2 and sides[0].table != sides[1].table:
                found.append((ends[0], ends[1]))
    return tuple(found)


def _end(table: exp.Table, column: str) -> End:
    return table.db.lower(), table.name.lower(), column.lower()


def _how_much_a_target(end: tuple[Table, str]) -> tuple[bool, bool, str]:
    table, column = end
    unique = (column,) in (table.primary_key, *table.unique_keys)
    named_so = column.lower() == "id" or stem("".join(_key_parts(column)[:-1])) == _entity(table.name)
    return unique, named_so, table.key


def _exists(table: Table, key: ForeignKey, tables: Mapping[str, Table]) -> bool:
    target = tables.get(key.target)
    return target is not None and _has(table, key.columns) and _has(target, key.target_columns)


def _has(table: Table, columns: Sequence[str]) -> bool:
    return {column.name for column in table.columns}.issuperset(columns)


def _key_parts(column: str) -> list[str]:
    *parts, last = words(column) or [column]
    glued = _GLUED_KEY.fullmatch(last)
    return [*parts, *glued.groups()] if glued and last not in KEY_WORDS else [*parts, last]


def _entity(table_name: str) -> str:
    parts = words(table_name)
    return stem("".join(parts[1:] if len(parts) > 1 and parts[0] in ROLES else parts))


def _kind(table: Table, name: str) -> str:
    kind = next(column.kind for column in table.columns if column.name == name)
    return "integer" if kind == "decimal" else kind
