"""Making an entry's template against today's catalog, and testing that its SQL still runs."""

from dataclasses import replace
from datetime import date
from functools import lru_cache

from agent.gold.entries import Entry
from agent.gold.homes import address_of, columns_digest
from agent.gold.slots.literals import Statement
from agent.gold.slots.template import Template, make_template
from agent.gold.wording import read
from agent.knowledge.words import digest
from agent.periods import Calendar
from agent.references import REFERENCE
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError, QueryTimedOut
from agent.warehouse.gate import Query, Warehouse

TEMPLATES_KEPT = 500


class Templates:
    def __init__(self, warehouse: Warehouse, calendar: Calendar) -> None:
        self._warehouse, self._calendar = warehouse, calendar
        self.address = digest(address_of(warehouse))
        self._cached = lru_cache(TEMPLATES_KEPT)(self._make)

    @property
    def setting(self) -> str:
        """Changes with all that decides whether a query runs and which slots it has."""
        return digest(f"{self._warehouse.indexing_access().key} {self._calendar}")

    def usable(self, entry: Entry, access: Access) -> Template | None:
        try:
            template = self._template(entry, access)
            return template if not template.stale and self.is_at_home(entry) else None
        except QueryError:
            return None

    def is_at_home(self, entry: Entry) -> bool:
        """One that has no home yet takes the first warehouse that tests it."""
        if not entry.homes or self.address in entry.homes:
            return True
        template = self._template(entry, self._warehouse.indexing_access())
        return columns_digest(template.statement.tables) in entry.homes

    def as_verified(self, entry: Entry) -> Entry:
        """The entry as a verified query of this warehouse, with what the library files it under."""
        if REFERENCE.search(entry.sql):
            raise QueryError("That query points at a cell of an earlier answer. Edit it to stand alone.")
        template = self._template(entry, self._warehouse.indexing_access())
        homes = {*entry.homes.split(), self.address, columns_digest(template.statement.tables)}
        return replace(
            entry,
            status="verified",
            problem="",
            origin="curator",
            asked_by="",
            core=" ".join(template.core),
            shape=" ".join(template.core if template.stale else template.shape),
            family=template.family,
            tested_on=self.setting,
            homes=" ".join(sorted(homes)),
        )

    async def try_out(self, verified: Entry, working: set[str]) -> None:
        """Raise QueryError unless the warehouse accepts it. `working` collects the families that it has."""
        if verified.family not in working:
            await self._plan(verified.sql, self._warehouse.indexing_access())
            working.add(verified.family)

    async def _plan(self, sql: str, access: Access) -> None:
        if self._warehouse.dialect.estimates_cost:
            await self._warehouse.estimate_cost(sql, access)
            return
        try:
            await self._warehouse.run(f"SELECT 1 FROM (\n{sql}\n) AS tried LIMIT 0", access)
        except QueryTimedOut:
            raise
        except QueryError:
            # Not every query can be a subquery, and the error should be about the query as written.
            await self._warehouse.run(sql, access, max_rows=1)

    def _template(self, entry: Entry, access: Access) -> Template:
        """Raises QueryError if the gate would not accept the SQL from this asker."""
        return self._cached(entry.question, entry.asked_on, self._warehouse.check(entry.sql, access))

    def _make(self, question: str, asked_on: date | None, query: Query) -> Template:
        wording = read(question)
        periods = self._calendar.find_periods(wording.text, asked_on or date.today())
        return make_template(wording, Statement.of(query), periods)
