"""One review under way: its probes, their time budget, and what it has learnt."""

import re
import time
from datetime import date

import structlog
from cachetools import TTLCache
from sqlglot import exp

from agent.checks.finding import Subject
from agent.checks.reading.bounds import Bound
from agent.checks.reading.outline import Block, Outline
from agent.checks.reading.probes import with_ctes
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, core
from agent.errors import TallyError
from agent.knowledge.search import Knowledge
from agent.present.numbers import Style, format_number
from agent.warehouse.gate import Warehouse
from agent.warehouse.result import Result, Row

MAX_PROBES = 24
REMEMBER_SECONDS = 60
MAX_REMEMBERED = 512
OTHER_SCRIPTS = re.compile(r"[\u0370-\u1dff\u2e80-\ud7ff]")  # than Latin

log = structlog.get_logger()
_remembered: TTLCache[tuple, Result | None] = TTLCache(MAX_REMEMBERED, REMEMBER_SECONDS)


class Inquiry:
    def __init__(
        self, subject: Subject, outline: Outline, warehouse: Warehouse, knowledge: Knowledge, seconds: float
    ) -> None:
        self.subject, self.outline, self.warehouse, self.knowledge = subject, outline, warehouse, knowledge
        self.access, self.language, self.result = subject.access, subject.language, subject.result
        self.asked = "\n".join((*subject.earlier_questions, subject.question))
        self.bound_values: dict[Bound, object] = {}  # what each date bound comes to
        self._deadline = time.monotonic() + seconds
        self._probe_seconds = seconds / 2  # so that one slow probe leaves time for the others
        self._results: dict[str, Result | None] = {}
        # Checks set these, and the Review passes them on.
        self.groups: set[str] = set()
        self.tie: int | None = None
        self.no_data_after: date | None = None
        self.last_period_incomplete = False
        self.filled: tuple[Row, ...] | None = None

    @property
    def in_english(self) -> bool:
        """Only then does it mean anything that the question lacks a word."""
        return self.language == "en" and not OTHER_SCRIPTS.search(self.asked)

    def says(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.asked, re.IGNORECASE))

    def figure(self, number: int) -> str:
        return format_number(number, Style(self.language))

    @property
    def found_nothing(self) -> bool:
        return not any(cell for row in self.result.rows for cell in row)

    def has_passed(self, block: Block, condition: Node) -> bool:
        """Whether the result itself proves that some row met a condition."""
        whole = condition.parent if isinstance(condition.parent, exp.Not) else condition
        if not block.is_root or not any(whole is part for part in block.where) or self.found_nothing:
            return False
        if not block.aggregates or (block.group_keys and not block.has_subtotals):
            return True
        # An aggregate gives a row even if none passed, and a text such as "0.00" may be made of it.
        cells = zip(block.select.expressions, self.result.rows[0], strict=False)
        return any(cell for output, cell in cells if isinstance(core(output), exp.AggFunc))

    def may_send(self, *origins: Origin) -> bool:
        """Whether a repair may quote their values to the model."""
        return all(self.access.may_send_values(origin.table.key, origin.column.name) for origin in origins)

    def may_show(self, *origins: Origin) -> bool:
        """Whether a note may quote their values."""
        return not any(self.access.is_personal(origin.table.key, origin.column.name) for origin in origins)

    def names(self, origin: Origin) -> tuple[str, str]:
        """A stored column and its table, as SQL."""
        dialect = self.warehouse.dialect
        return dialect.quote(origin.column.name), dialect.table_sql(origin.table)

    @property
    def may_probe(self) -> bool:
        return len(self._results) < MAX_PROBES and time.monotonic() < self._deadline

    async def probe(self, sql: str, max_rows: int = 1) -> tuple[Row, ...] | None:
        """A probe's rows, or None if it failed or there was no time for it."""
        if sql not in self._results and self.may_probe:
            self._results[sql] = await self._run(sql, max_rows)
        return self._rows(self._results.get(sql))

    async def rows(self, block: Block, sql: str, max_rows: int = 1) -> tuple[Row, ...] | None:
        """A probe that may use the block's CTEs."""
        return await self.probe(with_ctes(block, sql), max_rows) if self.may_probe else None

    async def exists(self, block: Block, rows: str) -> bool | None:
        """`rows` is a query from its FROM on."""
        found = await self.rows(block, f"SELECT 1 {rows} LIMIT 1")
        return None if found is None else bool(found)

    async def number(self, block: Block, sql: str) -> int:
        """The one figure that a probe returns, or 0 if there is none."""
        rows = await self.rows(block, sql)
        return int(rows[0][0] or 0) if rows else 0

    async def recall(self, sql: str, max_rows: int = 1, fresh: bool = False) -> tuple[Row, ...] | None:
        """A probe that many questions share. Its outcome is kept for a minute, a timeout too."""
        key = (sql, self.warehouse, self.access.key, self.subject.time_zone, self.subject.today)
        if not fresh and key in _remembered:
            return self._rows(_remembered.get(key))
        rows = await self.probe(sql, max_rows)
        if sql in self._results:
            _remembered[key] = self._results[sql]
        return rows

    async def is_unique(self, origin: Origin) -> bool:
        column, table = self.names(origin)
        return await self.recall(f"SELECT 1 FROM {table} GROUP BY {column} HAVING COUNT(*) > 1 LIMIT 1") == ()

    def _rows(self, result: Result | None) -> tuple[Row, ...] | None:
        if result is None:
            return None
        self.groups |= result.groups
        return result.rows

    async def _run(self, sql: str, max_rows: int) -> Result | None:
        seconds = max(0.01, min(self._probe_seconds, self._deadline - time.monotonic()))
        try:
            return await self.warehouse.run(
                sql, self.access, max_rows=max_rows, timeout_seconds=seconds, time_zone=self.subject.time_zone
            )
        except TallyError as error:
            log.debug("probe_failed", error=type(error).__name__)
            return None
