"""Brings every PostgreSQL value over as plain Python, and none larger than the limit."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

from agent.warehouse.dialects.base import Request
from agent.warehouse.result import Row

CHUNK_BYTES = 32_000_000  # the most that the driver may hold at once
_TYPES = psycopg.postgres.types
_SMALL = (
    "bool int2 int4 int8 float4 float8 numeric money oid date time timetz timestamp timestamptz interval uuid"
)
_SMALL_OIDS = {_TYPES[name].oid for name in _SMALL.split()}
_TEXT_OIDS = {_TYPES[name].oid for name in ("text", "varchar", "bytea")}
_RANGES = [
    f"{kind}{shape}"
    for kind in ("int4", "int8", "num", "ts", "tstz", "date")
    for shape in ("range", "multirange")
]


class _OrText(Loader):
    """The usual value, or the server's text for one that Python lacks: infinity, BC, 24:00, `1 mon`."""

    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._load = usual(oid, context).load

    def load(self, data: Buffer) -> Any:
        try:
            return self._load(data)
        except psycopg.DataError, OverflowError:
            return bytes(data).decode()


class _Interval(_OrText):
    def load(self, data: Buffer) -> Any:
        text = bytes(data).decode()
        return text if re.search("mon|year|infinity", text) else super().load(data)


class _Money(Loader):
    def load(self, data: Buffer) -> Decimal | str:
        text = bytes(data).decode()
        if not (match := re.fullmatch(r"(-?)[^\d(-]*([\d,]+\.\d\d)", text)):
            return text  # another locale's way of writing it
        return Decimal(match[1] + match[2].replace(",", ""))


class _Json(Loader):
    def load(self, data: Buffer) -> Any:
        try:
            return json.loads(bytes(data))
        except RecursionError, ValueError:
            return bytes(data).decode()


def _adapters() -> AdaptersMap:
    adapters = AdaptersMap(psycopg.adapters)
    loaders: dict[str, type[Loader]] = {"interval": _Interval, "money": _Money, "json": _Json, "jsonb": _Json}
    loaders |= dict.fromkeys(("date", "time", "timetz", "timestamp", "timestamptz"), _OrText)
    loaders |= dict.fromkeys(("inet", "cidr", "record", *_RANGES), TextLoader)
    for name, loader in loaders.items():
        adapters.register_loader(name, loader)
    return adapters


ADAPTERS = _adapters()


def bounded_query(request: Request, types: list[int]) -> tuple[str, int, Callable[[Row], Row]]:
    """SQL that cuts rows and cells in the server; the rows to fetch at once; how to put a row right."""
    limit = request.max_cell_characters + 1
    cells = [_bounded(f"c{index}", oid, limit) for index, oid in enumerate(types)]
    # A JSON value or an array cannot be cut and keep its type, so its start comes in a spare column.
    others = [index for index, oid in enumerate(types) if oid not in _SMALL_OIDS | _TEXT_OIDS]
    cells += [f"CASE WHEN length(c{i}::text) >= {limit} THEN left(c{i}::text, {limit}) END" for i in others]
    names = f"({', '.join(f'c{index}' for index in range(len(types)))})" if types else ""
    inner = f"SELECT * FROM ({request.sql}) AS q LIMIT {request.max_rows}"
    large = sum(oid not in _SMALL_OIDS or oid == _TYPES["numeric"].oid for oid in types)
    chunk = max(1, min(1000, CHUNK_BYTES // (limit * large or 1)))

    def restore(row: Row) -> Row:
        if not others:
            return row
        starts = {index: start for index, start in zip(others, row[len(types) :], strict=True) if start}
        return tuple(starts.get(index, cell) for index, cell in enumerate(row[: len(types)]))

    return f"SELECT {', '.join(cells)} FROM ({inner}) AS q{names}", chunk, restore


def _bounded(column: str, oid: int, limit: int) -> str:
    if oid in _SMALL_OIDS:
        return column
    if oid in _TEXT_OIDS:
        return f"substr({column}, 1, {limit})"
    return f"CASE WHEN length({column}::text) < {limit} THEN {column} END"
