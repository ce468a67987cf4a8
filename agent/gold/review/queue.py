"""The one queue that curators work through, and the listing of the whole gold set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Literal, get_args

import sqlalchemy as sa

from agent.answer import Answer
from agent.gold.entries import has_id, sql_of
from agent.gold.review import ranking
from agent.gold.review.visibility import view_of
from agent.gold.review.votes import COMMENT_STANDS, STANDS
from agent.knowledge.search import Knowledge
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.encoding import decode_answer
from agent.store.gold import gold, rated, votes
from agent.store.schema import now
from agent.warehouse.access import Access
from agent.warehouse.gate import Warehouse

Reason = Literal["suspended", "disliked", "referred", "failed", "liked", "term", "sample"]
URGENCY = get_args(Reason)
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


class Queue:
    """With no Access, as on the command line, nothing is held back."""

    def __init__(self, store: Store, warehouse: Warehouse, knowledge: Knowledge) -> None:
        self._store, self._warehouse, self._knowledge = store, warehouse, knowledge

    async def listing(self) -> list[Item]:
        """Every entry, with its votes."""
        rows = await self._rows(ranking.with_votes().order_by(gold.c.question, gold.c.id))
        return [Item(**row) for row in rows]

    async def waiting(self, access: Access | None = None, limit: int = 50) -> list[Item]:
        """Most asked first. A private question is here only if someone rated it or asked for a curator."""
        rows = await self._rows(ranking.waiting_entries())
        failures = ranking.failures(limit)
        sample = ranking.sample(now() - timedelta(SAMPLE_DAYS), SAMPLE_SIZE)
        others = await self._terms(access)
        others += await self._unrated(answers.c.id.in_(failures) | answers.c.id.in_(sample), access)
        ranked = sorted([*(Item(**row) for row in rows), *others], key=_rank)
        return await self._shown(ranked, access, limit)

    async def item(self, item_id: str, access: Access | None = None) -> Item | None:
        """By the id of an entry or of an answer, whether it waits or not."""
        rows = await self._rows(ranking.with_times_asked(ranking.with_votes(has_id(item_id))))
        items = [Item(**row) for row in rows] or await self._unrated(answers.c.id == item_id, access)
        return next(iter(await self._shown(items, access, limit=1)), None)

    async def _rows(self, query: sa.Select) -> Sequence[sa.RowMapping]:
        async with self._store.read() as db:
            return (await db.execute(query)).mappings().all()

    async def _shown(self, items: Iterable[Item], access: Access | None, limit: int) -> list[Item]:
        async with self._store.read() as db:
            view = await view_of(db, self._warehouse, access)
        visible = (item for item in items if item.reason == "term" or view.shows(item.id, item.sql))
        return await self._with_remarks(list(islice(visible, limit)), access)

    async def _terms(self, access: Access | None) -> list[Item]:
        return [
            Item(p.id, p.term.name, p.term.sql, reason="term", asked=1, answer=p.term.definition)
            for p in await self._knowledge.glossary.proposals(access)
        ]

    async def _unrated(self, which: ranking.Condition, access: Access | None) -> list[Item]:
        asked = ranking.times_asked(answers.c.question_key).label("asked")
        rows = await self._rows(sa.select(answers.c.answer, asked).where(which, ~answers.c.private))
        items = [_unrated_item(decode_answer(row["answer"]), row["asked"], access) for row in rows]
        return [item for item in items if item]

    async def _with_remarks(self, items: Sequence[Item], access: Access | None) -> list[Item]:
        """Add what voters said, and the answer that they said it of."""
        comment = sa.case((COMMENT_STANDS, votes.c.comment)).label("comment")
        remarks = sa.select(rated, votes.c.kind, comment).join(votes).where(STANDS | COMMENT_STANDS)
        of_items = rated.c.gold_id.in_(sa.bindparam("ids", [item.id for item in items], literal_execute=True))
        by_entry = defaultdict(list)
        for row in await self._rows(remarks.where(of_items).order_by(votes.c.created_at)):
            by_entry[row["gold_id"]].append(row)
        return [_remarked(item, by_entry[item.id], access) for item in items]


def _rank(item: Item) -> tuple[int, int]:
    return -item.asked, URGENCY.index(item.reason)


def _unrated_item(answer: Answer, asked: int, access: Access | None) -> Item | None:
    failed = answer.status == "failed"
    if not (failed or answer.parts) or (answer.parts and not _may_read(answer.groups, False, access)):
        return None  # its SQL may quote the asker's rows, and only a rating shares that
    text = answer.text if _may_read(answer.groups, answer.personal, access) else ""
    reason: Reason = "failed" if failed else "sample"
    return Item(answer.id, answer.question, sql_of(answer), reason=reason, asked=asked, answer=text)


def _remarked(item: Item, remarks: Sequence[sa.RowMapping], access: Access | None) -> Item:
    if not remarks:
        return item
    complaints = [remark for remark in remarks if remark["kind"] != "up"]
    last = (complaints or remarks)[-1]
    return replace(
        item,
        comments=tuple(remark["comment"] for remark in remarks if remark["comment"]),
        answer=last["text"] if _may_read(frozenset(last["groups"]), last["personal"], access) else "",
        answered_question=last["question"],
    )


def _may_read(groups: frozenset[str], personal: bool, access: Access | None) -> bool:
    """An answer's figures came from the asker's rows. Rating it shares only its question and SQL."""
    return access is None or (groups <= access.groups and not personal)
