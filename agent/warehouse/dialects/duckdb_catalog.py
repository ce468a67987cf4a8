"""Reads the catalog of one DuckDB file."""

from dataclasses import replace

import duckdb

from agent.warehouse.catalog import Column, ForeignKey, Table
from agent.warehouse.dialects.sqlite_catalog import view_query
from agent.warehouse.layout import Layout, Routine, enum_labels, grouped, kind_of

_OURS = "database_name = current_database() AND NOT internal"
_TABLES = f"""
    SELECT schema_name, table_name, 'table', comment, estimated_size, sql FROM duckdb_tables()
    WHERE {_OURS}
    UNION ALL
    SELECT schema_name, view_name, 'view', comment, NULL, sql FROM duckdb_views()
    WHERE {_OURS} ORDER BY 1, 2
"""
_COLUMNS = f"""
    SELECT schema_name || '.' || table_name, column_name, data_type, is_nullable, comment, column_default
    FROM duckdb_columns() WHERE {_OURS} ORDER BY 1, column_index
"""
_KEYS = """
    SELECT schema_name || '.' || table_name, constraint_type, constraint_column_names,
           referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE database_name = current_database() ORDER BY 1, constraint_index
"""
_RESERVED = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category ~ 'reserved|type_function'"
_MACROS = f"""
    SELECT lower(function_name), string_agg(macro_definition, ' ' ORDER BY macro_definition)
    FROM duckdb_functions() WHERE {_OURS} GROUP BY 1
"""


def read_layout(database: duckdb.DuckDBPyConnection, stamp: str) -> Layout:
    def rows(sql: str) -> list[tuple]:
        return database.execute(sql).fetchall()

    entries, columns, keys = rows(_TABLES), grouped(rows(_COLUMNS)), grouped(rows(_KEYS))
    tables = {}
    for schema, name, kind, comment, estimate, _ in entries:
        own = tuple(_column(*row[:4]) for row in columns[f"{schema}.{name}"])
        table = Table(schema, name, own, kind, comment or "", row_estimate=estimate)
        tables[table.key] = _with_keys(table, keys[table.key])
    return Layout(
        title=f"DuckDB {duckdb.__version__}",
        tables=_with_targets_as_stored(tables),
        search_path=("main",),
        stamps=dict.fromkeys(tables, stamp),
        database=rows("SELECT current_database()")[0][0],
        views={f"{row[0]}.{row[1]}": view_query(row[5]) for row in entries if row[2] == "view"},
        # A generated column's expression is reported as its default.
        generated={(key, row[0]): row[4] for key in tables for row in columns[key] if row[4]},
        routines={name: Routine(body or "", own=True) for name, body in rows(_MACROS)},
        reserved_words=frozenset(w for (w,) in rows(_RESERVED)),
    )


def _with_targets_as_stored(tables: dict[str, Table]) -> dict[str, Table]:
    """A foreign key keeps its target in the letter case that was typed."""
    spelling = {key.lower(): key for key in tables}

    def keys_of(table: Table) -> tuple[ForeignKey, ...]:
        known = (key for key in table.foreign_keys if key.target.lower() in spelling)
        return tuple(replace(key, target=spelling[key.target.lower()]) for key in known)

    return {key: replace(table, foreign_keys=keys_of(table)) for key, table in tables.items()}


def _column(name: str, type_name: str, nullable: bool, comment: str | None) -> Column:
    choices = enum_labels(type_name)
    return Column(
        name, "ENUM" if choices else type_name, kind_of(type_name), nullable, comment or "", choices
    )


def _with_keys(table: Table, rows: list[tuple]) -> Table:
    return replace(
        table,
        primary_key=next((tuple(row[1]) for row in rows if row[0] == "PRIMARY KEY"), ()),
        unique_keys=tuple(tuple(row[1]) for row in rows if row[0] == "UNIQUE"),
        foreign_keys=tuple(
            ForeignKey(tuple(own), f"{table.schema}.{target}", tuple(theirs))
            for kind, own, target, theirs in rows
            if kind == "FOREIGN KEY"
        ),
    )
