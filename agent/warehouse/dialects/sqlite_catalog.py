"""Reads SQLite's catalog. Comments come from the text of CREATE TABLE, since SQLite has no others."""

import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent.warehouse.catalog import Column, ForeignKey, Table
from agent.warehouse.layout import Layout, Part, grouped, kind_of

SCHEMA = "main"
MOST_COUNTED = 100_000
_PIECE = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[\w$]+|\n|\S""", re.DOTALL
)
_SHADOW = re.compile(r"(.+)_(content|data|idx|docsize|config|segments|segdir|stat|node|parent|rowid)")
_STORED = "m.type = 'table' AND m.rootpage > 0"
_COLUMN = """p.name, p.type, p."notnull", p.pk, p.hidden"""
_ENTRIES = (
    "SELECT name, type, sql, rootpage > 0 FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY 1"
)
_COLUMNS = f"SELECT m.name, {_COLUMN} FROM sqlite_master m, pragma_table_xinfo(m.name) p WHERE {_STORED}"
_UNIQUE_KEYS = f"""
    SELECT m.name, i.name, c.name
    FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_info(i.name) c
    WHERE {_STORED} AND i."unique" AND NOT i.partial AND i.origin <> 'pk' ORDER BY 1, 2, c.seqno
"""
_FOREIGN_KEYS = f"""
    SELECT m.name, p.id, p."table", p."from", p."to" FROM sqlite_master m, pragma_foreign_key_list(m.name) p
    WHERE {_STORED} ORDER BY 1, p.id DESC, p.seq
"""


class _ColumnRow(NamedTuple):
    name: str
    type: str
    required: int
    key_position: int  # in the primary key, from 1
    hidden: int  # 1 for a virtual table's own columns, and more for generated ones


def read_layout(connection: sqlite3.Connection, stamp: str) -> Layout:
    entries = [row for row in connection.execute(_ENTRIES) if not row[0].lower().startswith("sqlite_")]
    columns, unique, foreign = (
        grouped(connection.execute(sql).fetchall()) for sql in (_COLUMNS, _UNIQUE_KEYS, _FOREIGN_KEYS)
    )
    tables, views = {}, {}
    generated: dict[Part, str] = {}
    for name, kind, sql, is_stored in entries:
        rows = [
            _ColumnRow(*row) for row in (columns[name] if is_stored else _computed_columns(connection, name))
        ]
        computed = [row.name for row in rows if row.hidden > 1]
        says_more = is_stored and (computed or "--" in sql or "/*" in sql)
        text = _read_definition(sql) if says_more else _Definition()
        estimate = _row_estimate(connection, name) if is_stored else None
        table = replace(_table(name, rows, text, unique[name]), kind=kind, row_estimate=estimate)
        tables[table.key] = table
        generated |= {(table.key, column): text.sources.get(column.lower(), sql) for column in computed}
        if not is_stored:
            views[table.key] = view_query(sql) if kind == "view" else _virtual_source(sql)
    return Layout(
        title=f"SQLite {sqlite3.sqlite_version}",
        tables=_with_foreign_keys(tables, foreign),
        search_path=(SCHEMA,),
        stamps=dict.fromkeys(tables, stamp),
        unlisted=_shadow_tables(tables, views),
        views=views,
        generated=generated,
    )


def _shadow_tables(tables: dict[str, Table], views: dict[str, str]) -> frozenset[Part]:
    """Those in which a virtual table keeps its data."""
    virtual = {key.lower() for key in views if tables[key].kind == "table"}
    return frozenset(
        (key, None) for key in tables if (match := _SHADOW.fullmatch(key.lower())) and match[1] in virtual
    )


def view_query(definition: str) -> str:
    """The query in CREATE VIEW."""
    return next((definition[m.end() :] for m in _PIECE.finditer(definition) if m[0].upper() == "AS"), "")


def _virtual_source(definition: str) -> str:
    """The words that may name tables behind a virtual one, as in `fts5(body, content='notes')`."""
    module = re.split(r"(?i)\busing\b", definition, maxsplit=1)[-1]
    if re.match(r"(?i)\s*(fts[345]|rtree\w*)\s*\(", module):
        return "USING " + " ".join(re.findall(r"(?i)\bcontent\s*=\s*([^,)]+)", module)).replace("'", '"')
    return f"USING {module}" if re.match(r"(?i)\s*fts(5vocab|4aux)", module) else ""


def _computed_columns(connection: sqlite3.Connection, name: str) -> list[tuple]:
    try:
        return connection.execute(f"SELECT {_COLUMN} FROM pragma_table_xinfo(?) p", [name]).fetchall()
    except sqlite3.OperationalError:  # a view of a dropped table, or a module that this build lacks
        return []


def _row_estimate(connection: sqlite3.Connection, name: str) -> int | None:
    """A count where that is quick, and otherwise the span of the row ids."""
    table = '"' + name.replace('"', '""') + '"'
    try:
        ((count,),) = connection.execute(f"SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {MOST_COUNTED})")
        span = f"SELECT (SELECT max(_rowid_) FROM {table}) - (SELECT min(_rowid_) FROM {table}) + 1"
        return count if count < MOST_COUNTED else int(connection.execute(span).fetchone()[0])
    except sqlite3.OperationalError:
        return None


@dataclass
class _Definition:
    """By lower-case column name; the table's own comment is under ""."""

    comments: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    sources: dict[str, str] = field(default_factory=lambda: defaultdict(str))


def _read_definition(sql: str) -> _Definition:
    """A comment belongs to what is on its line; on a line of its own, to the next column."""
    definition = _Definition()
    waiting: list[str] = []
    depth, column, starts_column, starts_line = 0, "", False, False
    for piece in _PIECE.findall(sql):
        if piece.startswith(("--", "/*")):
            text = " ".join(piece[2:].removesuffix("*/").split())
            (waiting if starts_line and starts_column else definition.comments[column]).append(text)
        elif piece != "\n":
            if starts_column:
                column = piece.strip("\"'`[]").lower()
                definition.comments[column] += waiting
                waiting = []
            depth += (piece == "(") - (piece == ")")
            starts_column = depth == 1 and piece in ("(", ",")
            definition.sources[column] += f" {piece}"
        starts_line = piece == "\n"
    return definition


def _table(name: str, rows: list[_ColumnRow], text: _Definition, unique: list[tuple]) -> Table:
    in_key = sorted((row for row in rows if row.key_position), key=lambda row: row.key_position)
    keys = (tuple(column for (column,) in key) for key in grouped(unique).values())
    return Table(
        schema=SCHEMA,
        name=name,
        columns=tuple(_column(row, text) for row in rows if row.hidden != 1),
        comment=" ".join(text.comments[""]),
        primary_key=tuple(row.name for row in in_key),
        unique_keys=tuple(filter(all, keys)),  # an expression in an index has no name
    )


def _column(row: _ColumnRow, text: _Definition) -> Column:
    nullable, comment = not (row.required or row.key_position), " ".join(text.comments[row.name.lower()])
    return Column(row.name, row.type, kind_of(row.type), nullable, comment)


def _with_foreign_keys(tables: dict[str, Table], declared: dict) -> dict[str, Table]:
    by_name = {table.name.lower(): table for table in tables.values()}

    def keys_of(table: Table) -> tuple[ForeignKey, ...]:
        keys = (
            _foreign_key(by_name.get(rows[0][0].lower()), rows)
            for rows in grouped(declared[table.name]).values()
        )
        return tuple(dict.fromkeys(filter(None, keys)))

    return {key: replace(table, foreign_keys=keys_of(table)) for key, table in tables.items()}


def _foreign_key(target: Table | None, rows: list[tuple]) -> ForeignKey | None:
    """SQLite keeps a key as it was typed: in any letter case, and even to what does not exist."""
    if not target:
        return None
    spelling = {column.name.lower(): column.name for column in target.columns}
    _, own, typed = zip(*rows, strict=True)
    theirs = tuple(spelling.get(name.lower(), "") for name in typed) if typed[0] else target.primary_key
    return ForeignKey(own, target.key, theirs) if all(theirs) and len(theirs) == len(own) else None
