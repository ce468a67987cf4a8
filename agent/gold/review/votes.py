"""Votes and referrals, and the answers that they bring into the gold set."""

import json
from collections import Counter
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.answer import Answer
from agent.gold.entries import Entries, split_queries, sql_of, tidy
from agent.gold.wording import question_key
from agent.knowledge.topic import Topic
from agent.store.answers import answers
from agent.store.gold import changes, gold, rated, votes
from agent.store.schema import now

Kind = Literal["up", "down", "referral"]
MAX_COMMENT_CHARACTERS = 3000

_later = votes.alias()
_OVERTAKEN = sa.exists().where(
    _later.c.answer_id == votes.c.answer_id,
    _later.c.voter == votes.c.voter,
    (_later.c.kind == "referral") == (votes.c.kind == "referral"),
    sa.tuple_(*_later.c["created_at", "kind", "mark"]) > sa.tuple_(*votes.c["created_at", "kind", "mark"]),
)
# Of a person's thumbs on one answer, only the latest counts. A referral counts beside it.
STANDS = ~_OVERTAKEN
COMMENT_STANDS = (votes.c.comment != "") & ~_OVERTAKEN.where(_later.c.kind != votes.c.kind)


class Votes:
    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._disputed = Topic(entries.store, "votes", self._load_disputed, frozenset[str]())

    async def add(self, answer: Answer, voter: str, kind: Kind, comment: str, mark: str) -> str:
        comment = comment.replace("\0", "").strip()[:MAX_COMMENT_CHARACTERS]
        key = {"answer_id": answer.id, "voter": voter, "kind": kind, "mark": mark}
        details = {"comment": comment, "created_at": now()}
        insert = self._entries.store.insert(votes).values(key | details)
        async with self._entries.changing(rulings=False) as db:
            gold_id = await log_answer(self._entries, db, answer)
            again = details if comment else {"created_at": now()}
            await db.execute(insert.on_conflict_do_update(index_elements=list(key), set_=again))
        return gold_id

    async def remove(self, answer_id: str, voter: str, kind: Kind, mark: str) -> None:
        theirs = votes.delete().filter_by(answer_id=answer_id, voter=voter, kind=kind, mark=mark)
        async with self._entries.changing(rulings=False) as db:
            await db.execute(theirs)
            await drop_unrated(db, rated.c.answer_id == answer_id)

    async def erase(self, person: str) -> None:
        """Remove their votes, and all that they asked except what a curator has verified."""
        if not person:  # on every entry that nobody in particular asked
            return
        async with self._entries.changing(rulings=True) as db:
            voted = await db.scalars(votes.delete().filter_by(voter=person).returning(votes.c.answer_id))
            await drop_unrated(db, rated.c.answer_id.in_(list(voted)))
            their_answers = rated.delete().filter_by(asker=person).returning(rated.c.gold_id)
            await _drop_unwanted(db, list(await db.scalars(their_answers)))
            await db.execute(gold.delete().where(gold.c.asked_by == person, ~_has_answers()))
            await db.execute(gold.update().filter_by(asked_by=person).values(asked_by=""))
            await db.execute(gold.update().where(gold.c.reviewed_by == person).values(reviewed_by=""))
            names_them = changes.c.before.contains(f'"{person}"', autoescape=True)
            signed = sa.select(changes.c.action).where(names_them)
            await db.execute(changes.delete().where(changes.c.action.in_(signed)))

    async def is_disputed(self, sql: str) -> bool:
        return tidy(sql) in await self._disputed.current()

    async def _load_disputed(self) -> frozenset[str]:
        disliked = sa.select(rated.c.sql).join(votes).where(votes.c.kind == "down", STANDS)
        rejected = sa.select(gold.c.sql).filter_by(status="rejected")
        async with self._entries.store.read() as db:
            texts = await db.scalars(disliked.union(rejected))
        return frozenset(query for text in texts for query in split_queries(text))


async def log_answer(entries: Entries, db: AsyncConnection, answer: Answer) -> str:
    """Keep the answer under its entry, which is made if need be. Returns the entry's id."""
    if gold_id := await db.scalar(sa.select(rated.c.gold_id).where(rated.c.answer_id == answer.id)):
        return gold_id
    entry = await entries.of_answer(db, answer)
    await entries.save(db, entry)
    turn = await db.scalar(sa.select(answers.c.turn).filter_by(id=answer.id))
    copy = rated.insert().values(
        answer_id=answer.id,
        gold_id=entry.id,
        asker=answer.asker,
        question=answer.question,
        question_key=question_key(answer.question),
        as_typed=not turn or json.loads(turn)["question"] == answer.question,
        sql=sql_of(answer),
        text=answer.text,
        groups=sorted(answer.groups),
        personal=answer.personal,
        private=answer.private,
    )
    await db.execute(copy)
    return entry.id


async def count_votes(db: AsyncConnection, since: datetime) -> Counter[str]:
    """By kind."""
    return Counter(await db.scalars(sa.select(votes.c.kind).where(votes.c.created_at >= since, STANDS)))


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
