"""Reads the catalog of one MySQL or MariaDB database."""

import hashlib
from collections.abc import Callable

from agent.warehouse.catalog import ForeignKey, Table
from agent.warehouse.layout import Layout, Routine, declared_column, grouped

Fetch = Callable[[str], list[tuple]]

_HERE = "table_schema = DATABASE()"
_TABLES = f"""
    SELECT table_name, table_schema, table_type, table_comment, table_rows
    FROM information_schema.tables WHERE {_HERE} ORDER BY 1
"""
_COLUMNS = f"""
    SELECT table_name, column_name, column_type, is_nullable = 'YES', column_comment,
           generation_expression, extra
    FROM information_schema.columns WHERE {_HERE} ORDER BY 1, ordinal_position
"""
_KEYS = f"""
    SELECT table_name, concat(constraint_name, ':', referenced_table_name IS NULL), column_name,
           referenced_table_schema, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE {_HERE} ORDER BY 1, 2, ordinal_position
"""
_VIEWS = f"SELECT table_name, view_definition FROM information_schema.views WHERE {_HERE}"
# Its own LIMIT overrides the session's `sql_select_limit`.
_DEFINITIONS = f"""
    SELECT table_name, column_name, column_type FROM information_schema.columns WHERE {_HERE} {{only}}
    UNION ALL
    SELECT table_name, NULL, view_definition FROM information_schema.views WHERE {_HERE} {{only}}
    LIMIT {2**63 - 1}
"""
_RESERVED = "SELECT lower(word) FROM information_schema.keywords"
_ROUTINES = """
    SELECT lower(routine_name), routine_definition FROM information_schema.routines
    WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'
"""


def read_layout(fetch: Fetch, database: str) -> Layout:
    stamps = read_stamps(fetch)  # first, so that a change made meanwhile is noticed later
    ((version, ignores_case),) = fetch("SELECT version(), @@lower_case_table_names")
    columns, keys = grouped(fetch(_COLUMNS)), grouped(fetch(_KEYS))
    tables = {
        row[0]: _table(row, columns[row[0]], keys[row[0]]) for row in fetch(_TABLES) if row[0] in stamps
    }
    is_mariadb = "mariadb" in version.lower()
    reserved = fetch(_RESERVED + ("" if is_mariadb else " WHERE reserved"))
    return Layout(
        title=f"{'MariaDB' if is_mariadb else 'MySQL'} {'.'.join(version.split('.')[:2])}",
        tables={table.key: table for table in tables.values()},
        search_path=(next((table.schema for table in tables.values()), database),),
        stamps={table.key: stamps[name] for name, table in tables.items()},
        views={tables[name].key: sql or "" for name, sql in fetch(_VIEWS) if name in tables},
        generated={(t.key, row[0]): row[4] for name, t in tables.items() for row in columns[name] if row[4]},
        routines={name: Routine(body or "", opaque=not body, own=True) for name, body in fetch(_ROUTINES)},
        reserved_words=frozenset(word for (word,) in reserved),
        tables_keep_case=not ignores_case,
    )


def read_stamps(fetch: Fetch, only: str = "") -> dict[str, str]:
    """By table name."""
    facts = grouped(fetch(_DEFINITIONS.format(only=only)))
    return {
        name: hashlib.sha256(repr(sorted(map(repr, rows))).encode()).hexdigest()
        for name, rows in facts.items()
    }


def _table(entry: tuple, columns: list[tuple], key_rows: list[tuple]) -> Table:
    name, schema, kind, comment, estimate = entry
    keys = grouped(key_rows)
    own = {label: tuple(row[0] for row in rows) for label, rows in keys.items()}
    return Table(
        schema,
        name,
        tuple(declared_column(*row[:4]) for row in columns if "INVISIBLE" not in row[5].upper()),
        kind="view" if kind == "VIEW" else "table",
        comment="" if kind == "VIEW" else comment or "",
        primary_key=own.get("PRIMARY:1", ()),
        unique_keys=tuple(key for label, key in own.items() if label.endswith(":1") and label != "PRIMARY:1"),
        foreign_keys=tuple(
            ForeignKey(own[label], f"{schema}.{rows[0][2]}", tuple(row[3] for row in rows))
            for label, rows in keys.items()
            if rows[0][1] == schema
        ),
        row_estimate=estimate,
    )
