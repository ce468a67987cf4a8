"""Votes and referrals, and the answers that they bring into the gold set."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.answer import Answer
from agent.gold import entries
from agent.gold.entries import split_queries, sql_of, take_turn, tidy
from agent.store.database import Store
from agent.store.gold import changes, gold, rated, votes
from agent.store.schema import now

Kind = Literal["up", "down", "referral"]
MAX_COMMENT_CHARACTERS = 3000


@dataclass(frozen=True)
class Vote:
    gold_id: str
    answer_id: str
    voter: str
    kind: Kind
    comment: str
    created_at: datetime


class Votes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._disputed: tuple[int, frozenset[str]] = (0, frozenset())

    async def add(self, answer: Answer, voter: str, kind: Kind, comment: str, mark: str) -> str:
        comment = comment.replace("\0", "").strip()[:MAX_COMMENT_CHARACTERS]
        key = {"answer_id": answer.id, "voter": voter, "kind": kind, "mark": mark}
        details = {"comment": comment, "created_at": now()}
        insert = self._store.insert(votes).values(key | details)
        async with self._store.write() as db:
            await take_turn(self._store, db)
            gold_id = await log_answer(self._store, db, answer)
            again = details if comment else {"created_at": now()}
            await db.execute(insert.on_conflict_do_update(index_elements=list(key), set_=again))
        return gold_id

    async def remove(self, answer_id: str, voter: str, kind: Kind, mark: str) -> None:
        theirs = votes.delete().filter_by(answer_id=answer_id, voter=voter, kind=kind)
        async with self._store.write() as db:
            await take_turn(self._store, db)
            await db.execute(theirs.filter_by(mark=mark))
            await drop_unrated(db, rated.c.answer_id == answer_id)

    async def erase(self, person: str) -> None:
        """Remove their votes, and all that they asked except what a curator has verified."""
        if not person:  # on every entry that nobody in particular asked
            return
        async with self._store.write() as db:
            await take_turn(self._store, db)
            voted = await db.scalars(votes.delete().filter_by(voter=person).returning(votes.c.answer_id))
            await drop_unrated(db, rated.c.answer_id.in_(list(voted)))
            their_answers = rated.delete().filter_by(asker=person).returning(rated.c.gold_id)
            await _drop_unwanted(db, list(await db.scalars(their_answers)))
            await db.execute(gold.delete().where(gold.c.asked_by == person, ~_has_answers()))
            await db.execute(gold.update().filter_by(asked_by=person).values(asked_by=""))
            await db.execute(gold.update().where(gold.c.reviewed_by == person).values(reviewed_by=""))
            signed = sa.select(changes.c.action).where(
                changes.c.before.contains(f'"{person}"', autoescape=True)
            )
            await db.execute(changes.delete().where(changes.c.action.in_(signed)))
            await self._store.bump_version(db, "gold")

    async def is_disputed(self, sql: str) -> bool:
        version = (await self._store.versions()).get("votes", 0)
        if version != self._disputed[0]:
            self._disputed = (version, await self._load_disputed())
        return tidy(sql) in self._disputed[1]

    async def _load_disputed(self) -> frozenset[str]:
        async with self._store.read() as db:
            disliked = {vote.answer_id for vote in await standing_votes(db) if vote.kind == "down"}
            texts = [row.sql for row in await db.execute(_disliked_answers()) if row.answer_id in disliked]
            texts += await db.scalars(sa.select(gold.c.sql).where(gold.c.status == "rejected"))
        return frozenset(query for text in texts for query in split_queries(text))


async def log_answer(store: Store, db: AsyncConnection, answer: Answer) -> str:
    """Keep the answer under its entry, which is made if need be. Returns the entry's id."""
    if gold_id := await db.scalar(sa.select(rated.c.gold_id).where(rated.c.answer_id == answer.id)):
        return gold_id
    entry = await entries.entry_of(db, answer)
    await entries.save(store, db, entry)
    copy = {"asker": answer.asker, "question": answer.question, "sql": sql_of(answer), "text": answer.text}
    audience = {"groups": sorted(answer.groups), "personal": answer.personal, "private": answer.private}
    await db.execute(rated.insert().values(answer_id=answer.id, gold_id=entry.id, **copy, **audience))
    return entry.id


async def standing_votes(db: AsyncConnection) -> list[Vote]:
    """One vote for each person and answer, their latest, and each referral. Oldest first."""
    columns = (rated.c.gold_id, *votes.c["answer_id", "voter", "kind", "comment", "created_at"])
    rows = await db.execute(sa.select(*columns).join_from(votes, rated).order_by(votes.c.created_at))
    return sorted(_latest(rows), key=lambda vote: vote.created_at)


def _latest(rows: Iterable[Any]) -> Iterable[Vote]:
    latest: dict[tuple[str, str, bool], Vote] = {}
    for gold_id, answer_id, voter, kind, comment, created_at in rows:
        key = (answer_id, voter, kind == "referral")
        earlier = latest[key].comment if key in latest and latest[key].kind == kind else ""
        latest[key] = Vote(gold_id, answer_id, voter, kind, comment or earlier, created_at)
    return latest.values()


async def drop_unrated(db: AsyncConnection, among: sa.ColumnElement[bool]) -> None:
    """An answer that nobody rates any more leaves no trace."""
    unrated = among & ~sa.exists().where(votes.c.answer_id == rated.c.answer_id)
    await _drop_unwanted(db, list(await db.scalars(rated.delete().where(unrated).returning(rated.c.gold_id))))


async def _drop_unwanted(db: AsyncConnection, gold_ids: list[str]) -> None:
    """A curator's rejection of a public question outlives its votes. A private question does not."""
    unwanted = (gold.c.origin == "private") | ((gold.c.origin == "public") & (gold.c.status == "candidate"))
    await db.execute(gold.delete().where(gold.c.id.in_(gold_ids), unwanted, ~_has_answers()))


def _has_answers() -> sa.Exists:
    return sa.exists().where(rated.c.gold_id == gold.c.id)


def _disliked_answers() -> sa.Select:
    return sa.select(rated.c.answer_id, rated.c.sql).join(votes).where(votes.c.kind == "down")
