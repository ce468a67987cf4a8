"""Cuts a catalog down to what someone may know of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from agent.warehouse.catalog import Catalog, Column, Table
from agent.warehouse.layout import Part


def without_parts(catalog: Catalog, unseen: Iterable[Part]) -> Catalog:
    """Keys that name a lost table or column go with it."""
    lost: dict[str, set[str | None]] = defaultdict(set)
    for key, column in unseen:
        lost[key].add(column)
    tables = {key: _without(table, lost) for key, table in catalog.tables.items() if None not in lost[key]}
    return replace(catalog, tables={key: table for key, table in tables.items() if table.columns})


def without_values(
    catalog: Catalog, filtered: Collection[str], personal: Collection[Part], strict: bool
) -> Catalog:
    """An enum's labels are its stored values, and a row count tells of the rows that a filter leaves out."""

    def unlabelled(key: str, column: Column) -> Column:
        is_withheld = column.choices and (strict or key in filtered or (key, column.name) in personal)
        return replace(column, choices=()) if is_withheld else column

    def trimmed(key: str, table: Table) -> Table:
        if key not in filtered and not any(column.choices for column in table.columns):
            return table
        columns = tuple(unlabelled(key, column) for column in table.columns)
        return replace(table, columns=columns, row_estimate=None if key in filtered else table.row_estimate)

    return replace(catalog, tables={key: trimmed(key, table) for key, table in catalog.tables.items()})


def lost_columns(whole: Mapping[str, Table], trimmed: Catalog) -> dict[str, frozenset[str]]:
    """By Table.key, for the tables that are left with fewer."""
    return {
        key: frozenset(c.name for c in whole[key].columns) - {c.name for c in table.columns}
        for key, table in trimmed.tables.items()
        if len(table.columns) < len(whole[key].columns)
    }


def names_in(catalog: Catalog) -> set[str]:
    tables = catalog.tables.values()
    return {t.name.lower() for t in tables} | {column.name.lower() for t in tables for column in t.columns}


def _without(table: Table, lost: Mapping[str, set[str | None]]) -> Table:
    def is_whole(key: str, columns: tuple[str, ...]) -> bool:
        return not lost.get(key) or lost[key].isdisjoint((None, *columns))

    foreign_keys = tuple(
        key
        for key in table.foreign_keys
        if is_whole(table.key, key.columns) and is_whole(key.target, key.target_columns)
    )
    if not lost.get(table.key) and foreign_keys == table.foreign_keys:
        return table
    return replace(
        table,
        columns=tuple(column for column in table.columns if is_whole(table.key, (column.name,))),
        primary_key=table.primary_key if is_whole(table.key, table.primary_key) else (),
        unique_keys=tuple(key for key in table.unique_keys if is_whole(table.key, key)),
        foreign_keys=foreign_keys,
    )
