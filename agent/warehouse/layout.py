"""All that an engine reports about itself: the catalog, and what the guard needs beside it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from agent.warehouse.catalog import Column, ColumnKind, Table

# A Table.key with one of its columns, or with None for the table itself.
Part = tuple[str, str | None]


@dataclass(frozen=True)
class Routine:
    """A function that the engine has. Of several with one name, this is their sum."""

    body: str = ""  # the source, where it is SQL
    opaque: bool = False  # it may read or change anything, and there is no source to tell
    own: bool = False  # the team defined it, not the engine or an extension
    unary: bool = False  # PostgreSQL calls it for `x.name`


@dataclass(frozen=True)
class Layout:
    title: str
    tables: Mapping[str, Table]
    search_path: tuple[str, ...]
    stamps: Mapping[str, str]  # by Table.key; a stamp changes when the definition does
    database: str = ""
    unlisted: frozenset[Part] = frozenset()  # partitions, shadow tables and what the role cannot read
    views: Mapping[str, str] = field(default_factory=dict)  # the SQL of each
    generated: Mapping[Part, str] = field(default_factory=dict)  # the expression of each such column
    parents: tuple[tuple[str, str], ...] = ()  # (child, parent), for partitions and inheritance
    routines: Mapping[str, Routine] = field(default_factory=dict)
    types: frozenset[str] = frozenset()  # those that a cast may name, beyond the usual ones
    reserved_words: frozenset[str] = frozenset()
    tables_keep_case: bool = False  # in MySQL it depends on the server


_KINDS: tuple[tuple[ColumnKind, str], ...] = (
    ("other", r".*\]$|interval|.*range|point|struct|map\(|union\("),
    ("boolean", r"bool|tinyint\(1\)|bit\(1\)"),
    ("timestamp", r"timestamp|datetime"),
    ("date", r"date"),
    ("integer", r"(unsigned )?(u?(tiny|small|medium|big|huge)? ?int(eger|\d)?)\b|year"),
    ("decimal", r"numeric|number|decimal|real|double|float|money"),
    ("text", r".*(char|text|clob|string)|enum|name$"),
)


@cache
def kind_of(type_name: str) -> ColumnKind:
    return next((kind for kind, pattern in _KINDS if re.match(pattern, type_name.lower())), "other")


def declared_column(name: str, type_name: str, nullable: bool, comment: str | None) -> Column:
    """The labels in `enum('a', 'b')` are stored values, so they move from the type to the choices."""
    labels = re.findall(r"'((?:[^']|'')*)'", type_name) if type_name.lower().startswith("enum(") else []
    choices = tuple(label.replace("''", "'") for label in labels)
    bare_type = type_name.partition("(")[0] if choices else type_name
    return Column(name, bare_type, kind_of(type_name), bool(nullable), comment or "", choices)


def grouped(rows: list[tuple]) -> defaultdict[Any, list[tuple]]:
    """Rows by their first cell, which is dropped."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[0]].append(row[1:])
    return groups
