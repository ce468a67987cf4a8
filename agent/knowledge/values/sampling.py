"""Reading the values of text columns, lightly."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent.knowledge.screen import holds_contact
from agent.warehouse.catalog import Table
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Access, Warehouse
from agent.warehouse.result import Result

FIRST_ROWS = 2_000  # a table that ends within these is read in one query
SAMPLE_ROWS = 100_000
MAX_VALUES = 5_000
MAX_LENGTH = 100
MAX_COLUMNS = 100
MAX_VIEW_COST = 100_000
TIMEOUT_SECONDS = 5
PERSONAL_SHARE = 0.1

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?")
_OPAQUE = re.compile(r"(?=\S*\d\S*\d\S*\d)\S{24,}|\w+://.*|[{\[].*[}\]]|.*[\x00-\x1f].*", re.DOTALL)


@dataclass(frozen=True)
class Sample:
    values: tuple[str, ...]  # most frequent first
    whole: bool  # the column has no others


NO_VALUES = Sample((), whole=True)
ANY_ROW = ""  # in place of a column's name, for a table that has no text to read


def readable_columns(table: Table, access: Access) -> list[str]:
    text = (column.name for column in table.columns if column.kind == "text" and not column.choices)
    return [name for name in text if access.may_send_values(table.key, name)][:MAX_COLUMNS]


class Sampler:
    def __init__(self, warehouse: Warehouse, access: Access) -> None:
        self._warehouse, self._access = warehouse, access
        estimates = (table.row_estimate or 0 for table in warehouse.catalog.tables.values())
        self._all_are_small = max(estimates, default=0) <= SAMPLE_ROWS

    async def read(self, table: Table) -> dict[str, Sample]:
        columns = readable_columns(table, self._access)
        if not columns:
            return {ANY_ROW: NO_VALUES} if await self._is_empty(table) else {}
        first_rows = self._rows_sql(table, columns, FIRST_ROWS + 1)
        if table.kind == "view" and not await self._is_cheap(first_rows):
            return {}
        result = await self._run(first_rows)
        whole = len(result.rows) <= FIRST_ROWS and not result.truncated
        samples = {}
        for position, column in enumerate(columns):
            sample = _sample(Counter(row[position] for row in result.rows), whole)
            if sample and not whole and not _is_dates(sample.values):
                sample = await self._read_further(table, column, sample)
            if sample:
                samples[column] = sample
        return samples

    async def _is_empty(self, table: Table) -> bool:
        if table.kind == "view" or table.row_estimate or self._access.strict:
            return False
        return not (await self._run(f"SELECT 1 FROM {self._warehouse.dialect.table_sql(table)} LIMIT 1")).rows

    async def _read_further(self, table: Table, column: str, so_far: Sample) -> Sample | None:
        rows = self._rows_sql(table, [column], SAMPLE_ROWS + 1)
        try:
            result = await self._run(f"SELECT v0, count(*) FROM ({rows}) AS s GROUP BY v0 ORDER BY 2 DESC, 1")
        except QueryError:
            return so_far
        counts = Counter({row[0]: row[1] for row in result.rows})
        return _sample(counts, not result.truncated and counts.total() <= SAMPLE_ROWS)

    async def _is_cheap(self, view_sql: str) -> bool:
        """A LIMIT does not stop a view that groups or sorts from reading its tables whole."""
        cost = await self._warehouse.estimate_cost(view_sql, self._access)
        return self._all_are_small if cost is None else cost <= MAX_VIEW_COST

    def _rows_sql(self, table: Table, columns: Sequence[str], limit: int) -> str:
        dialect = self._warehouse.dialect
        cells = (
            f"substr({dialect.quote(name)}, 1, {MAX_LENGTH + 1}) AS v{n}" for n, name in enumerate(columns)
        )
        return f"SELECT {', '.join(cells)} FROM {dialect.table_sql(table)} LIMIT {limit}"

    async def _run(self, sql: str) -> Result:
        return await self._warehouse.run(
            sql, self._access, max_rows=MAX_VALUES, timeout_seconds=TIMEOUT_SECONDS
        )


def _sample(counts: Counter[Any], whole: bool) -> Sample | None:
    """None for a column that is personal, whatever it is called, or that holds nothing that people name."""
    stored = [value for value, _ in counts.most_common() if value is not None]
    texts = [value for value in stored if isinstance(value, str)]
    impersonal = [value for value in texts if not holds_contact(value)]
    if len(impersonal) < len(texts) * (1 - PERSONAL_SHARE):
        return None
    kept = [value for value in impersonal if len(value) <= MAX_LENGTH and not _OPAQUE.fullmatch(value)]
    if len(kept) * 2 < len(stored):
        return None
    if _is_dates(kept):
        return Sample(tuple(kept[:1]), whole=False)  # one shows the format
    return Sample(tuple(kept), whole and len(kept) == len(stored))


def _is_dates(values: Sequence[str]) -> bool:
    return bool(values) and all(map(_DATE.fullmatch, values))
