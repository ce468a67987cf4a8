"""The one queue that curators work through, and the listing of the whole gold set."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Literal

import sqlalchemy as sa

from agent.gold import entries
from agent.gold.entries import Entry
from agent.gold.review.visibility import curator_may_see
from agent.gold.review.votes import Vote, standing_votes
from agent.gold.wording import question_key
from agent.history import History
from agent.knowledge.search import Knowledge
from agent.knowledge.words import digest
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.gold import rated
from agent.store.schema import now
from agent.warehouse.access import Access
from agent.warehouse.gate import Warehouse

Reason = Literal["suspended", "disliked", "referred", "failed", "liked", "term", "sample"]
URGENCY: tuple[Reason, ...] = ("suspended", "disliked", "referred", "failed", "liked", "term", "sample")
SAMPLE_SIZE = 3
SAMPLE_DAYS = 7


@dataclass(frozen=True)
class Item:
    id: str  # for Review's methods; for a term, the glossary's approve and reject
    question: str  # or the term's name
    sql: str = ""
    status: str = "candidate"
    up: int = 0
    down: int = 0
    reason: Reason | None = None  # why it waits for a curator, if it does
    asked: int = 0
    comments: tuple[str, ...] = ()
    answer: str = ""  # what Tally said, if this curator may see it; or the term's definition
    answered_question: str = ""  # differs from `question` when the answer was a replay with other values
    problem: str = ""


@dataclass(frozen=True)
class Activity:
    """All that has been asked and rated, read once."""

    entries: list[Entry]
    votes: dict[str, list[Vote]]  # by entry
    rated: dict[str, sa.Row]  # by answer
    public: Sequence[sa.Row]
    keys: dict[str, str]  # each answer's question key
    asked: Counter[str]  # by question key


class Queue:
    def __init__(self, store: Store, warehouse: Warehouse, knowledge: Knowledge) -> None:
        self._store, self._warehouse, self._knowledge = store, warehouse, knowledge

    async def listing(self, access: Access | None = None) -> list[Item]:
        activity = await self._read()
        visible = [entry for entry in activity.entries if curator_may_see(entry, self._warehouse, access)]
        return [_item(entry, activity, access) for entry in visible]

    async def waiting(self, access: Access | None = None, limit: int = 50) -> list[Item]:
        """Most asked first. A private question is here only if someone rated it or asked for a curator."""
        activity = await self._read()
        items = [item for entry in activity.entries if (item := _item(entry, activity, access)).reason]
        items += await self._terms(access)
        items += [item async for item in self._failures(activity, access, limit)]
        items += [item async for item in self._sample(activity, access)]
        items.sort(key=lambda item: (-item.asked, URGENCY.index(item.reason or "sample")))
        return list(islice((item for item in items if self._is_visible(item, access)), limit))

    def _is_visible(self, item: Item, access: Access | None) -> bool:
        sql = "" if item.reason == "term" else item.sql
        return curator_may_see(Entry(item.question, sql), self._warehouse, access)

    async def _read(self) -> Activity:
        columns = answers.c["id", "question", "status", "verified", "created_at"]
        async with self._store.read() as db:
            everything, votes = await entries.load(db), await standing_votes(db)
            copies = {row.answer_id: row for row in await db.execute(rated.select())}
            public = (await db.execute(sa.select(*columns).where(~answers.c.private))).all()
        by_entry = defaultdict(list)
        for vote in votes:
            by_entry[vote.gold_id].append(vote)
        questions = {row.id: row.question for row in public} | {k: row.question for k, row in copies.items()}
        keys = await asyncio.to_thread(lambda: {id: question_key(text) for id, text in questions.items()})
        return Activity(everything, by_entry, copies, public, keys, Counter(keys.values()))

    async def _terms(self, access: Access | None) -> list[Item]:
        return [
            Item(p.id, p.term.name, p.term.sql, reason="term", asked=1, answer=p.term.definition)
            for p in await self._knowledge.glossary.proposals(access)
        ]

    async def _failures(self, activity: Activity, access: Access | None, limit: int) -> AsyncIterator[Item]:
        """Each question whose latest public answer failed."""
        handled = {question_key(e.question) for e in activity.entries if e.status == "verified" or not e.sql}
        latest = {activity.keys[row.id]: row for row in sorted(activity.public, key=lambda r: r.created_at)}
        failed = [key for key, row in latest.items() if row.status == "failed" and key not in handled]
        for key in sorted(failed, key=lambda key: -activity.asked[key])[:limit]:
            if item := await self._unrated(latest[key].id, "failed", activity, access):
                yield item

    async def _sample(self, activity: Activity, access: Access | None) -> AsyncIterator[Item]:
        """Drawn by a hash, so that it holds still between looks."""
        since, handled = now() - timedelta(SAMPLE_DAYS), {question_key(e.question) for e in activity.entries}
        recent = [
            r for r in activity.public if r.status == "answered" and not r.verified and r.created_at > since
        ]
        fresh = {key: row.id for row in recent if (key := activity.keys[row.id]) not in handled}
        for answer_id in sorted(fresh.values(), key=digest)[:SAMPLE_SIZE]:
            if (item := await self._unrated(answer_id, "sample", activity, access)) and item.sql:
                yield item

    async def _unrated(
        self, answer_id: str, reason: Reason, activity: Activity, access: Access | None
    ) -> Item | None:
        answer = await History(self._store).get(answer_id)
        if answer is None or answer_id in activity.rated:
            return None
        if answer.parts and not _may_read(answer.groups, False, access):
            return None  # its SQL may quote the asker's rows, and only a rating shares that
        text = answer.text if _may_read(answer.groups, answer.personal, access) else ""
        asked = activity.asked[question_key(answer.question)]
        return Item(
            answer.id, answer.question, entries.sql_of(answer), reason=reason, asked=asked, answer=text
        )


def _item(entry: Entry, activity: Activity, access: Access | None) -> Item:
    votes = activity.votes.get(entry.id, [])
    kinds = Counter(vote.kind for vote in votes)
    complaints = [vote for vote in votes if vote.kind != "up"]
    copy = activity.rated.get((complaints or votes)[-1].answer_id) if votes else None
    keys = {
        question_key(activity.rated[v.answer_id].question) for v in votes if v.answer_id in activity.rated
    }
    return Item(
        entry.id,
        entry.question,
        entry.sql,
        entry.status,
        up=kinds["up"],
        down=kinds["down"],
        reason=_reason(entry, votes),
        asked=sum(activity.asked[key] for key in keys | {question_key(entry.question)}),
        comments=tuple(vote.comment for vote in votes if vote.comment),
        answer=copy.text if copy and _may_read(frozenset(copy.groups), copy.personal, access) else "",
        answered_question=copy.question if copy else "",
        problem=entry.problem,
    )


def _reason(entry: Entry, votes: Sequence[Vote]) -> Reason | None:
    if entry.status == "suspended":
        return "suspended"
    ruled_at = None if entry.status == "candidate" else entry.reviewed_at
    kinds = {vote.kind for vote in votes if ruled_at is None or vote.created_at > ruled_at}
    if "down" in kinds and entry.status != "rejected":
        return "disliked"
    if "referral" in kinds:
        return "referred"
    return "liked" if "up" in kinds and entry.status == "candidate" else None


def _may_read(groups: frozenset[str], personal: bool, access: Access | None) -> bool:
    """An answer's figures came from the asker's rows. Rating it shares only its question and SQL."""
    return access is None or (groups <= access.groups and not personal)
