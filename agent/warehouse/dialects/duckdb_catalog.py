"""Reads the catalog of one DuckDB file."""

import duckdb

from agent.warehouse.catalog import ForeignKey, Table
from agent.warehouse.dialects.sqlite_catalog import view_query
from agent.warehouse.layout import Layout, Routine, declared_column, grouped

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
# A foreign key keeps its target in the letter case that was typed, so the join finds the stored one.
_KEYS = """
    SELECT k.schema_name || '.' || k.table_name, constraint_type, constraint_column_names,
           t.schema_name || '.' || t.table_name, referenced_column_names
    FROM duckdb_constraints() k
    LEFT JOIN duckdb_tables() t
      ON t.schema_oid = k.schema_oid AND lower(t.table_name) = lower(referenced_table)
    WHERE k.database_name = current_database() ORDER BY 1, constraint_index
"""
_RESERVED = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category ~ 'reserved|type_function'"
_MACROS = f"""
    SELECT lower(function_name), string_agg(macro_definition, ' ' ORDER BY macro_definition)
    FROM duckdb_functions() WHERE {_OURS} GROUP BY 1
"""


def read_layout(database: duckdb.DuckDBPyConnection, stamp: str) -> Layout:
    def rows(sql: str) -> list[tuple]:
        return database.execute(sql).fetchall()

    entries = {f"{row[0]}.{row[1]}": row for row in rows(_TABLES)}
    columns, keys = grouped(rows(_COLUMNS)), grouped(rows(_KEYS))
    tables = {key: _table(entry, columns[key], keys[key]) for key, entry in entries.items()}
    return Layout(
        title=f"DuckDB {duckdb.__version__}",
        tables=tables,
        search_path=("main",),
        stamps=dict.fromkeys(tables, stamp),
        database=rows("SELECT current_database()")[0][0],
        views={key: view_query(row[5]) for key, row in entries.items() if row[2] == "view"},
        # A generated column's expression is reported as its default.
        generated={(key, row[0]): row[4] for key in tables for row in columns[key] if row[4]},
        routines={name: Routine(body or "", own=True) for name, body in rows(_MACROS)},
        reserved_words=frozenset(w for (w,) in rows(_RESERVED)),
    )


def _table(entry: tuple, columns: list[tuple], keys: list[tuple]) -> Table:
    schema, name, kind, comment, estimate, _ = entry
    return Table(
        schema,
        name,
        tuple(declared_column(*row[:4]) for row in columns),
        kind=kind,
        comment=comment or "",
        primary_key=next((tuple(own) for sort, own, *_ in keys if sort == "PRIMARY KEY"), ()),
        unique_keys=tuple(tuple(own) for sort, own, *_ in keys if sort == "UNIQUE"),
        foreign_keys=tuple(
            ForeignKey(tuple(own), target, tuple(theirs)) for _, own, target, theirs in keys if target
        ),
        row_estimate=estimate,
    )
