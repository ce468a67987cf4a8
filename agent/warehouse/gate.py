"""The one way to the warehouse's data. Every query passes the guard, the policy and the limits here."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import structlog

from agent.errors import TallyError
from agent.warehouse.access import Access
from agent.warehouse.catalog import Catalog
from agent.warehouse.dialects import dialect_for
from agent.warehouse.dialects.base import CatalogChanged, ConnectionLost, Dialect, EngineError, Request
from agent.warehouse.errors import QueryError, QueryTimedOut, UnknownName
from agent.warehouse.guard.check import Query, check_query
from agent.warehouse.limits import EXPORT_CELL_CHARACTERS, Limits, collect, uncut
from agent.warehouse.policy.granting import Policy
from agent.warehouse.pool import Pool
from agent.warehouse.result import Result, Row
from agent.warehouse.rules import PolicyRules

__all__ = ["Access", "Limits", "Query", "Warehouse"]

log = structlog.get_logger()
CATALOG_TIMEOUT_SECONDS = 300
CATALOG_FRESH_SECONDS = 300
CHECKED_QUERIES_KEPT = 512
ERROR_CHARACTERS = 500
MOST_TRIES = 3  # while the tables change between the check and the run


class Warehouse:
    def __init__(self, url: str, rules: PolicyRules = PolicyRules(), limits: Limits = Limits()) -> None:  # noqa: B008
        self.rules, self.limits = rules, limits
        self._engine = dialect_for(url)
        self._pool = Pool(self._engine, limits.max_queries_at_once)
        self._current: Policy | None = None
        self._refreshing = asyncio.Lock()
        self._due = 0.0
        self._background: asyncio.Task[None] | None = None
        self._check = lru_cache(CHECKED_QUERIES_KEPT)(check_query)

    @property
    def dialect(self) -> Dialect:
        return self._current.dialect if self._current else self._engine

    @property
    def catalog(self) -> Catalog:
        """Everything that the warehouse's role can read, also what the policy hides."""
        return self._policy.catalog

    @property
    def _policy(self) -> Policy:
        if not self._current:
            raise TallyError("Tally has not read the warehouse's tables yet. Try again in a moment.")
        return self._current

    async def refresh(self) -> Catalog:
        async with self._refreshing:
            await self._read_catalog()
        return self.catalog

    async def ensure_catalog(self) -> None:
        """Wait for the catalog if there is none. An old one serves while it is read again."""
        if not self._current:
            await self._refresh_past(None)
        elif time.monotonic() > self._due and not self._refreshing.locked():
            self._due = time.monotonic() + CATALOG_FRESH_SECONDS
            self._background = asyncio.create_task(self._refresh_quietly())

    def access(self, member_ids: frozenset[str] = frozenset()) -> Access:
        return self._policy.access(self._policy.groups_of(member_ids))

    def access_of_groups(self, names: frozenset[str]) -> Access:
        """Names that tally.toml no longer has grant nothing."""
        return self._policy.access(names & {group.name for group in self.rules.groups})

    def indexing_access(self) -> Access:
        """All that some group may see, with no row filters. Never for an asker's query."""
        return self._policy.access(None)

    def check(self, sql: str, access: Access) -> Query:
        # The caller's access may be older than the catalog.
        current = self._policy.access(None if access.for_indexing else access.groups)
        return self._check(sql, current, self.dialect)

    async def run(
        self,
        sql: str,
        access: Access,
        *,
        max_rows: int | None = None,
        timeout_seconds: float | None = None,
        time_zone: str = "UTC",
        max_cost: float | None = None,
    ) -> Result:
        """Raises TooCostly, with no row read, if the engine estimates more than `max_cost`."""
        row_limit = self.limits.max_rows if max_rows is None else max_rows

        def fetch(connection: Any, query: Query, request: Request) -> Result:
            request = replace(request, max_rows=row_limit + 1, max_cost=max_cost)
            with query.dialect.execute(connection, request) as (names, rows):
                return _result(query, query.column_names(names), *collect(rows, row_limit, self.limits))

        return await self._through_gate(sql, access, fetch, timeout_seconds, time_zone)

    async def stream[T](
        self,
        sql: str,
        access: Access,
        consume: Callable[[tuple[str, ...], Iterator[Row]], T],
        *,
        time_zone: str = "UTC",
    ) -> T:
        """Give `consume`, in a thread, up to one row more than an export may hold."""
        row_limit = self.limits.export_rows + 1

        def fetch(connection: Any, query: Query, request: Request) -> T:
            request = replace(request, max_rows=row_limit, max_cell_characters=EXPORT_CELL_CHARACTERS)
            has_begun = False
            try:
                with query.dialect.execute(connection, request) as (names, rows):
                    has_begun = True
                    return consume(query.column_names(names), uncut(islice(rows, row_limit)))
            except ConnectionLost as error:
                if has_begun:  # trying again would hand over the first rows twice
                    raise query.dialect.down("The connection was lost.") from error
                raise

        return await self._through_gate(sql, access, fetch, self.limits.export_timeout_seconds, time_zone)

    async def estimate_cost(self, sql: str, access: Access) -> float | None:
        """The planner's figure, in the engine's own units; None if it gives none."""
        if not self.dialect.estimates_cost:
            self.check(sql, access)
            return None
        return await self._through_gate(
            sql, access, lambda connection, query, request: query.dialect.estimate_cost(connection, request)
        )

    async def can_write(self) -> bool:
        try:
            return await self._pool.run(self._engine.can_write, self.limits.timeout_seconds)
        except EngineError as error:
            raise self._engine.down(f"The role's rights cannot be read: {error}") from error

    async def close(self) -> None:
        if self._background:
            self._background.cancel()
        await self._pool.close()

    async def _refresh_quietly(self) -> None:
        try:
            await self.refresh()
        except TallyError as error:
            log.warning("catalog could not be read again", reason=str(error))

    async def _read_catalog(self) -> None:
        try:
            layout = await self._pool.run(self._engine.read_layout, CATALOG_TIMEOUT_SECONDS)
        except EngineError as error:
            raise self._engine.down(f"Its list of tables cannot be read: {error}") from error
        if not self._current or layout != self.dialect.layout:
            self._current = await asyncio.to_thread(self._build_policy, self._engine.with_layout(layout))
            self._check.cache_clear()
        self._due = time.monotonic() + CATALOG_FRESH_SECONDS

    def _build_policy(self, dialect: Dialect) -> Policy:
        policy = Policy(self.rules, dialect)
        policy.access(frozenset())  # off the event loop, since it walks every table
        return policy

    async def _through_gate[T](
        self,
        sql: str,
        access: Access,
        work: Callable[[Any, Query, Request], T],
        timeout_seconds: float | None = None,
        time_zone: str = "UTC",
    ) -> T:
        seconds = timeout_seconds or self.limits.timeout_seconds
        for _ in range(MOST_TRIES):
            policy, query = self._policy, self.check(sql, access)
            request = self._request(query, seconds, time_zone)
            try:
                return await self._pool.run(lambda connection: work(connection, query, request), seconds)  # noqa: B023
            except CatalogChanged:
                await self._refresh_past(policy)
            except EngineError as error:
                # The cause may quote a value, and tracebacks are logged.
                raise _safe_error(error, query, seconds) from None
        raise QueryError("The tables keep changing while the query starts. Try again in a moment.")

    async def _refresh_past(self, stale: Policy | None) -> None:
        async with self._refreshing:
            if self._current is stale:  # many queries may have noticed the same change
                await self._read_catalog()

    def _request(self, query: Query, timeout_seconds: float, time_zone: str) -> Request:
        return Request(
            sql=query.rewritten.sql,
            stamps=self._policy.stamps(query.tables),
            max_rows=self.limits.max_rows,
            max_cell_characters=self.limits.max_cell_characters,
            timeout_seconds=timeout_seconds,
            time_zone=time_zone,
            width=len(query.output.fields),
        )


def _result(query: Query, columns: tuple[str, ...], rows: tuple[Row, ...], truncated: bool) -> Result:
    return Result(
        sql=query.sql,
        columns=columns,
        rows=rows,
        truncated=truncated,
        tables=query.tables,
        groups=query.groups,
        personal=query.personal_positions(columns),
        withheld=query.withheld_positions(columns),
    )


def _safe_error(error: EngineError, query: Query, timeout_seconds: float) -> QueryError:
    if error.timed_out:
        return QueryTimedOut(
            f"The query was stopped after {timeout_seconds:g} seconds."
            " Narrow it with a filter, or look for a join without its condition."
        )
    if error.kind and not query.errors_may_quote_values:
        return QueryError(
            f"The query failed on a stored value, which is not shown: {error.kind}."
            " Check its casts, divisions and function arguments."
        )
    message = query.rewritten.as_written(str(error))[:ERROR_CHARACTERS]
    return UnknownName(message) if error.unknown_name else QueryError(message)
