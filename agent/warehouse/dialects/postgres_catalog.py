"""Reads PostgreSQL's catalog, in the same few queries however many tables it has."""

from collections.abc import Iterator
from typing import Any, Literal

import psycopg
from psycopg.rows import namedtuple_row

from agent.warehouse.catalog import Column, ForeignKey, Table
from agent.warehouse.layout import Layout, Part, Routine, grouped, kind_of

_KINDS: dict[str, Literal["view", "materialized view"]] = {"v": "view", "m": "materialized view"}
_OURS = "c.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname !~ '^pg_|^information_schema$'"
_RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
_STAMP = """md5(concat(c.oid,
    ARRAY(SELECT attname || atttypid::text || '.' || attnum FROM pg_attribute
          WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
    CASE WHEN c.relhasrules THEN
        ARRAY(SELECT xmin::text FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid) END))"""

STAMPS = f"""
    SELECT n.nspname || '.' || c.relname, {_STAMP} FROM {_RELATIONS}
    WHERE c.relname = ANY (%s::name[]) AND n.nspname = ANY (%s::name[])
"""
_TABLES = f"""
    SELECT c.oid, n.nspname AS schema, c.relname AS name, n.nspname || '.' || c.relname AS key,
           c.relkind AS kind, coalesce(d.description, '') AS comment, c.reltuples::bigint AS estimate,
           {_STAMP} AS stamp,
           c.relispartition OR NOT c.relispopulated OR NOT has_schema_privilege(n.oid, 'USAGE')
               OR NOT has_any_column_privilege(c.oid, 'SELECT') AS unlisted,
           CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END AS sql
    FROM {_RELATIONS}
    LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, 0)
    WHERE {_OURS} ORDER BY n.nspname, c.relname
"""
_COLUMNS = f"""
    SELECT c.oid, a.attnum AS number, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS type,
           CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, NULL) END AS base_type,
           NOT a.attnotnull AS nullable, coalesce(d.description, '') AS comment, a.atttypid AS type_oid,
           has_column_privilege(c.oid, a.attnum, 'SELECT') AS readable,
           CASE WHEN a.attgenerated <> '' THEN
               (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                WHERE (adrelid, adnum) = (c.oid, a.attnum)) END AS generated
    FROM {_RELATIONS}
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_description d ON (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, a.attnum)
    WHERE {_OURS} ORDER BY c.oid, a.attnum
"""
_LABELS = "SELECT enumtypid, enumlabel FROM pg_enum ORDER BY enumsortorder"
_PARENTS = "SELECT inhrelid, inhparent FROM pg_inherits ORDER BY 1, 2"
_UNIQUE_KEYS = """
    SELECT indrelid, indisprimary, (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
    WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY indexrelid
"""
_FOREIGN_KEYS = """
    SELECT coalesce(pg_partition_root(conrelid)::oid, conrelid), conrelid, conkey, confrelid, confkey,
           coalesce(pg_partition_root(confrelid)::oid, confrelid)
    FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 ORDER BY oid
"""
_ROUTINES = """
    SELECT lower(proname), coalesce(string_agg(body, ' ' ORDER BY oid), ''),
           bool_or(body IS NULL AND provolatile <> 'i'), bool_or(own),
           bool_or(pronargs > 0 AND pronargs - pronargdefaults <= 1)
    FROM (SELECT p.*, p.oid >= 16384 AND e.objid IS NULL AS own,
                 CASE WHEN p.oid >= 16384 AND l.lanname IN ('sql', 'plpgsql')
                      THEN coalesce(nullif(p.prosrc, ''), pg_get_functiondef(p.oid)) END AS body
          FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
          LEFT JOIN pg_depend e ON (e.classid, e.objid, e.deptype) = ('pg_proc'::regclass, p.oid, 'e')) AS p
    GROUP BY 1
"""
_SERVER = """
    SELECT current_database(), current_schemas(false), current_setting('server_version_num')::int / 10000,
           ARRAY(SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')),
           ARRAY(SELECT lower(t.typname) FROM pg_type t LEFT JOIN pg_class c ON c.oid = t.typrelid
                 WHERE t.typcategory <> 'A' AND coalesce(c.relkind, 'c') = 'c')
"""


def read_layout(connection: psycopg.Connection) -> Layout:
    ((database, search_path, version, reserved, types),) = connection.execute(_SERVER)
    named = connection.cursor(row_factory=namedtuple_row)
    relations: list[Any] = named.execute(_TABLES).fetchall()
    columns: list[Any] = named.execute(_COLUMNS).fetchall()
    keys = {relation.oid: relation.key for relation in relations}
    unlisted: set[Part] = {(relation.key, None) for relation in relations if relation.unlisted}
    unlisted |= {(keys[column.oid], column.name) for column in columns if not column.readable}
    parents = connection.execute(_PARENTS).fetchall()
    return Layout(
        title=f"PostgreSQL {version}",
        tables={table.key: table for table in _tables(connection, relations, columns)},
        search_path=tuple(search_path) or ("public",),
        stamps={relation.key: relation.stamp for relation in relations},
        database=database,
        unlisted=frozenset(unlisted),
        views={relation.key: relation.sql for relation in relations if relation.sql},
        generated={(keys[c.oid], c.name): c.generated for c in columns if c.generated},
        parents=tuple((keys[child], keys[parent]) for child, parent in parents if child in keys),
        routines={name: Routine(*facts) for name, *facts in connection.execute(_ROUTINES)},
        types=frozenset(types),
        reserved_words=frozenset(reserved),
    )


def _tables(connection: psycopg.Connection, relations: list[Any], columns: list[Any]) -> Iterator[Table]:
    labels, unique, foreign = (
        grouped(connection.execute(sql).fetchall()) for sql in (_LABELS, _UNIQUE_KEYS, _FOREIGN_KEYS)
    )
    keys = {relation.oid: relation.key for relation in relations}
    names = {(column.oid, column.number): column.name for column in columns}
    own = grouped([(column.oid, _column(column, labels)) for column in columns])
    for relation in relations:
        oid = relation.oid
        unique_keys = [(is_primary, tuple(names[oid, n] for n in key)) for is_primary, key in unique[oid]]
        yield Table(
            schema=relation.schema,
            name=relation.name,
            columns=tuple(column for (column,) in own[oid]),
            kind=_KINDS.get(relation.kind, "table"),
            comment=relation.comment,
            primary_key=next((key for is_primary, key in unique_keys if is_primary), ()),
            unique_keys=tuple(key for is_primary, key in unique_keys if not is_primary),
            foreign_keys=_foreign_keys(foreign[oid], keys, names),
            row_estimate=relation.estimate if relation.estimate >= 0 and relation.kind != "v" else None,
        )


def _column(row: Any, labels: dict) -> Column:
    choices = tuple(label for (label,) in labels.get(row.type_oid, ()))
    kind = "text" if choices else kind_of(row.base_type or row.type)
    return Column(row.name, row.type, kind, row.nullable, row.comment, choices)


def _foreign_keys(rows: list[tuple], keys: dict[int, str], names: dict[tuple, str]) -> tuple[ForeignKey, ...]:
    """A key that is declared on partitions counts as their table's."""
    found = (
        ForeignKey(tuple(names[oid, n] for n in own), keys[root], tuple(names[target, n] for n in theirs))
        for oid, own, target, theirs, root in rows
        if target in keys
    )
    return tuple(dict.fromkeys(found))
