"""Tables as compact text for the model."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from agent.knowledge.words import keywords
from agent.warehouse.catalog import Column, ForeignKey, Table

if TYPE_CHECKING:
    from agent.knowledge.view import View

MAX_DESCRIBED = 10
MAX_OUTLINED = 30  # with those that are described
MAX_DESCRIBED_COLUMNS = 150
MAX_REFERRERS = 20
MAX_SAMPLE = 60
MAX_NAMESAKES = 5
MAX_COMMENT = 240
MAX_LIST_VALUES = 12
MAX_LIST_CHARACTERS = 200
_SOUNDS_LIKE_TIME = re.compile("time|date|year|month|_at$", re.IGNORECASE)  # but may be a number or text
_SHORT_TYPES = {
    "character varying": "text",
    "varchar": "text",
    "nvarchar": "text",
    "integer": "int",
    "double precision": "float",
    "boolean": "bool",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "time without time zone": "time",
}
# A comment made of these words and its column's name tells the model nothing new.
_EMPTY_WORDS = frozenset(
    keywords(
        "unique identifier id name table column field record row primary foreign key referencing reference "
        "associated assigned given specific particular related belongs stores contains represents indicates "
        "number value text information details full located used made"
    )
)


@dataclass(frozen=True)
class Detail:
    """How much to say of a table."""

    types: bool = True
    comments: bool = False
    lists: bool = False


@dataclass(frozen=True)
class _Line:
    name: str
    columns: dict[str, str]
    keys: list[str]
    comment: str


def size(text: str) -> int:
    """As sent: JSON spends two characters on each of these."""
    return len(text) + text.count("\n") + text.count('"') + text.count("\\")


class TableText:
    def __init__(self, view: View) -> None:
        self._view, self._dialect = view, view.dialect
        self._written: dict[tuple[str, Detail], _Line] = {}

    def line(self, table: Table, detail: Detail, keep: Collection[str] | None = None) -> str:
        if (table.key, detail) not in self._written:
            self._written[table.key, detail] = self._write(table, detail)
        line = self._written[table.key, detail]
        columns = [text for name, text in line.columns.items() if keep is None or name in keep]
        left_out = len(line.columns) - len(columns)
        parts = [*columns, *line.keys, *([f"+{left_out} more columns"] if left_out else [])]
        return f"{line.name}({', '.join(parts)}){line.comment}"

    def describe(self, names: Sequence[str]) -> str:
        found = {table.key: table for name in names for table in self._view.named(name)[:MAX_NAMESAKES]}
        tables = list(found.values())[:MAX_OUTLINED]
        parts = [self._description(table) for table in tables[:MAX_DESCRIBED]]
        parts += [self.line(table, Detail(types=False)) for table in tables[MAX_DESCRIBED:]]
        if unknown := [name for name in names if not self._view.named(name)]:
            parts.append(f"Unknown tables: {', '.join(unknown)}.")
        return "\n".join(parts)

    def name(self, table: Table) -> str:
        return self._dialect.table_sql(table)

    def quoted(self, names: Iterable[str]) -> str:
        return ", ".join(map(self._dialect.quote, names))

    def key_columns(self, table: Table) -> set[str]:
        return {*table.primary_key, *(name for key in self._view.joins[table.key] for name in key.columns)}

    def types(self, table: Table) -> str:
        by_type = defaultdict(list)
        for column in table.columns:
            by_type[_short_type(column)].append(column.name)
        return "; ".join(f"{name or 'untyped'}: {self.quoted(columns)}" for name, columns in by_type.items())

    def value_list(self, table: Table, column: Column) -> str:
        sample = self._view.sample(table.key, column)
        if not sample or not sample.whole or not 0 < len(sample.values) <= MAX_LIST_VALUES:
            return ""
        listed = ",".join(map(self._dialect.literal, sorted(sample.values)))
        return f"in ({listed})" if len(listed) <= MAX_LIST_CHARACTERS else ""

    def samples(self, table: Table, column: Column, count: int) -> str:
        sample = self._view.sample(table.key, column)
        shown = [value for value in sample.values[:count] if len(value) <= MAX_SAMPLE] if sample else []
        return "e.g. " + ", ".join(map(self._dialect.literal, shown)) if shown else ""

    def _write(self, table: Table, detail: Detail) -> _Line:
        primary_key = [f"PK({self.quoted(table.primary_key)})"] if len(table.primary_key) > 1 else []
        comment = helpful_comment(table) if detail.comments else ""
        return _Line(
            name=self.name(table),
            columns={column.name: self._column(table, column, detail) for column in table.columns},
            keys=[*primary_key, *self._compound_keys(table)],
            comment=f" -- {comment}" if comment else "",
        )

    def _description(self, table: Table) -> str:
        rows = "" if table.row_estimate is None else f", about {table.row_estimate:,} rows"
        heading = f"{self.name(table)} ({table.kind}{rows}) {shortened(table.comment, 1000)}".rstrip()
        lines = [self._described_column(table, column) for column in table.columns[:MAX_DESCRIBED_COLUMNS]]
        if rest := [column.name for column in table.columns[MAX_DESCRIBED_COLUMNS:]]:
            lines.append(f"Further columns: {self.quoted(rest)}")
        if len(table.primary_key) > 1:
            lines.append(f"Primary key: {self.quoted(table.primary_key)}")
        lines += self._compound_keys(table)
        if referrers := list(islice(self._referrers(table), MAX_REFERRERS)):
            lines.append(f"Referenced by: {', '.join(referrers)}")
        return "\n  ".join([heading, *lines])

    def _described_column(self, table: Table, column: Column) -> str:
        values = self.value_list(table, column) or self.samples(table, column, count=3)
        parts = [self._column(table, column, Detail()), shortened(column.comment, 500), values]
        return "; ".join(filter(None, parts))

    def _column(self, table: Table, column: Column, detail: Detail) -> str:
        parts = [self._dialect.quote(column.name)]
        if detail.types or column.kind in ("date", "timestamp") or _SOUNDS_LIKE_TIME.search(column.name):
            parts.append(_short_type(column))
        if table.primary_key == (column.name,):
            parts.append("PK")
        keys = (key for key in self._view.joins[table.key] if key.columns == (column.name,))
        parts += [f"-> {self._target(key)}" for key in keys]
        if detail.lists:
            parts.append(self.value_list(table, column))
        if detail.comments and (comment := helpful_comment(table, column)):
            parts.append(f"[{comment}]")
        return " ".join(filter(None, parts))

    def _compound_keys(self, table: Table) -> list[str]:
        keys = (key for key in self._view.joins[table.key] if len(key.columns) > 1)
        return [f"({self.quoted(key.columns)}) -> {self._target(key)}" for key in keys]

    def _target(self, key: ForeignKey) -> str:
        target = self._view.tables[key.target]
        columns = "" if key.target_columns == target.primary_key else f"({self.quoted(key.target_columns)})"
        return self.name(target) + columns

    def _referrers(self, table: Table) -> Iterator[str]:
        for source, keys in self._view.joins.items():
            for key in keys:
                if key.target == table.key:
                    yield f"{self.name(self._view.tables[source])}({self.quoted(key.columns)})"


def helpful_comment(table: Table, column: Column | None = None) -> str:
    comment = (column or table).comment
    glued = "".join(keywords(f"{table.name} {column.name if column else ''}"))
    has_news = any(word not in _EMPTY_WORDS and word not in glued for word in keywords(comment))
    return shortened(comment, MAX_COMMENT) if has_news else ""


def shortened(text: str, limit: int) -> str:
    """On one line, and cut at the end of a sentence if it has one."""
    text = " ".join(re.sub(r"[|-]{4,}", " ", text).split())  # dbt descriptions hold Markdown tables
    if len(text) <= limit:
        return text
    sentences = re.match(r".*(?:[.!?](?= )|。)", text[: limit + 1])
    return sentences[0] if sentences else text[: limit - 1].rsplit(" ", 1)[0] + "…"


def _short_type(column: Column) -> str:
    # The brackets of an enum's type hold its values, which not everyone may see.
    name = " ".join(re.sub(r"\(.*\)", " ", column.type, flags=re.DOTALL).lower().split())
    return _SHORT_TYPES.get(name, name)
