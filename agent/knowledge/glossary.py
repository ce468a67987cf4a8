"""The team's terms, and those that wait for a curator."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.knowledge.screen import Screen
from agent.knowledge.sheets import BadFile
from agent.knowledge.term_search import TermSet
from agent.knowledge.terms import BadTerm, Resolver, Term, check_text
from agent.knowledge.topic import Topic
from agent.knowledge.view import View
from agent.knowledge.words import digest
from agent.store.database import Store
from agent.store.knowledge import proposals, terms
from agent.store.schema import now
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Access, Warehouse

MAX_OPEN_PROPOSALS = 50  # for each person


@dataclass(frozen=True)
class Proposal:
    id: str
    term: Term
    by: str


@dataclass(frozen=True)
class ImportReport:
    added: int
    changed: int
    unchanged: int


class Glossary:
    def __init__(self, store: Store, warehouse: Warehouse, view_of: Callable[[Access], View]) -> None:
        self._store, self._warehouse, self._view_of = store, warehouse, view_of
        self.topic = Topic(store, "glossary", self._load, TermSet([]))

    async def all(self) -> Sequence[Term]:
        """For operators: no policy applies."""
        return (await self.topic.current()).terms

    async def terms(self, access: Access) -> list[Term]:
        known, view = await self.topic.current(), self._view_of(access)
        return await asyncio.to_thread(known.listed, view)

    async def broken(self) -> tuple[str, ...]:
        """The terms whose SQL no longer fits the warehouse. They are shown to nobody."""
        with_sql = [term for term in await self.all() if term.sql]
        return await asyncio.to_thread(_broken, with_sql, self._warehouse) if with_sql else ()

    async def add(self, new: Sequence[Term], source: Path | None = None) -> ImportReport:
        """Add all of them or none. One with the name of an older term replaces it."""
        await asyncio.to_thread(self._check, new, source)
        before = {term.key: term for term in await self.all()}
        distinct = {term.key: term for term in new}
        if fresh := [term for key, term in distinct.items() if before.get(key) != term]:
            async with self._store.write() as db:
                await self._write(db, fresh)
        added = sum(term.key not in before for term in fresh)
        return ImportReport(added, len(fresh) - added, len(distinct) - len(fresh))

    async def import_file(self, path: Path) -> ImportReport:
        from agent.knowledge.glossary_files import read_terms

        return await self.add(await asyncio.to_thread(read_terms, path), path)

    async def remove(self, name: str) -> bool:
        async with self._store.write() as db:
            result = await db.execute(terms.delete().where(terms.c.key == Term(name, "").key))
            await self._store.bump_version(db, self.topic.name)
        return result.rowcount > 0

    async def propose(self, term: Term, by: str) -> str:
        """It counts once a curator approves. A person's second wording of a name replaces their first."""
        try:
            check_text(term)
        except BadTerm as error:
            raise BadTerm(f"The term cannot be proposed: {error}") from error
        proposal_id = digest(f"{by} {term.key} {term.definition} {term.sql} {term.synonyms}")[:12]
        own = [proposal for proposal in await self.proposals() if proposal.by == by]
        earlier = [proposal.id for proposal in own if proposal.term.key == term.key]
        if len(own) - len(earlier) >= MAX_OPEN_PROPOSALS:
            raise BadTerm(
                f"You have {MAX_OPEN_PROPOSALS} terms waiting already. Ask a curator to review them."
            )
        row = {"id": proposal_id, "proposed_by": by, "created_at": now(), **term.as_dict()}
        async with self._store.write() as db:
            await db.execute(proposals.delete().where(proposals.c.id.in_(earlier)))
            await db.execute(self._store.insert(proposals).values(row).on_conflict_do_nothing())
        return proposal_id

    async def proposals(self, access: Access | None = None) -> list[Proposal]:
        """Oldest first. With `access`, only those that its holder may read in full."""
        async with self._store.read() as db:
            rows = await db.execute(proposals.select().order_by(proposals.c.created_at))
        found = [Proposal(row.id, _term(row), row.proposed_by) for row in rows]
        if access is None:
            return found
        readable = TermSet([proposal.term for proposal in found]).listed(self._view_of(access))
        return [proposal for proposal in found if proposal.term in readable]

    async def approve(self, proposal_id: str) -> Term | None:
        """None if it was decided already. A term that it redefines keeps its synonyms."""
        term = next((p.term for p in await self.proposals() if p.id == proposal_id), None)
        if term is None:
            return None
        await asyncio.to_thread(self._check, [term], None)
        older = [synonym for old in await self.all() if old.key == term.key for synonym in old.synonyms]
        term = replace(term, synonyms=tuple(dict.fromkeys([*older, *term.synonyms])))
        async with self._store.write() as db:
            if not await _take(db, proposal_id):
                return None
            await self._write(db, [term])
        return term

    async def reject(self, proposal_id: str) -> Term | None:
        async with self._store.write() as db:
            return await _take(db, proposal_id)

    def _check(self, new: Sequence[Term], path: Path | None) -> None:
        checker = _Checker(self._warehouse)
        for term in new:
            try:
                checker.check(term)
            except BadTerm as error:
                problem = f"“{term.name[:60]}” cannot be added: {error}"
                raise (BadFile(path, term.line, problem) if path else BadTerm(problem)) from error

    async def _write(self, db: AsyncConnection, new: Sequence[Term]) -> None:
        insert = self._store.insert(terms)
        upsert = insert.on_conflict_do_update(index_elements=["key"], set_=dict(insert.excluded.items()))
        await db.execute(upsert, [{"key": term.key, **term.as_dict()} for term in new])
        await self._store.bump_version(db, self.topic.name)

    async def _load(self) -> TermSet:
        async with self._store.read() as db:
            rows = await db.execute(terms.select())
        return await asyncio.to_thread(TermSet, sorted(map(_term, rows), key=lambda term: term.key))


class _Checker:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse, self._access = warehouse, warehouse.indexing_access()
        self._resolver = Resolver(warehouse.catalog, warehouse.dialect.name)
        self._screen = Screen(self._access, warehouse.catalog)
        self._seen: dict[str, Term] = {}

    def check(self, term: Term) -> None:
        check_text(term)
        first = self._seen.setdefault(term.key, term)
        if first != term:
            where = f"on line {first.line}" if first.line else "before"
            raise BadTerm(f"it is defined differently {where}.")
        if term.sql:
            self._check_sql(term.sql)

    def _check_sql(self, sql: str) -> None:
        resolved = self._resolver.resolve(sql)
        try:
            self._warehouse.check(resolved.query, self._access)
        except QueryError as error:
            # A term about something hidden is kept for the day that it is revealed, and shown to nobody.
            if not self._screen.names_hidden(resolved.query):
                raise BadTerm(f"its SQL is refused. {error}") from error


def _broken(terms: Sequence[Term], warehouse: Warehouse) -> tuple[str, ...]:
    resolver = Resolver(warehouse.catalog, warehouse.dialect.name)
    names = []
    for term in terms:
        try:
            resolver.resolve(term.sql)
        except BadTerm:
            names.append(term.name)
    return tuple(names)


async def _take(db: AsyncConnection, proposal_id: str) -> Term | None:
    row = (await db.execute(proposals.delete().filter_by(id=proposal_id).returning(proposals))).first()
    return _term(row) if row else None


def _term(row: sa.Row[Any]) -> Term:
    return Term(row.name, row.definition, tuple(row.synonyms), row.sql)
