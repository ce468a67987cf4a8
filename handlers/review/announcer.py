"""Passing on the gold set's notices. Each step may be repeated: the inbox posts once for each key."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import structlog
from docket import Perpetual

from agent.answer import Answer, Draft
from agent.gold.entries import sql_of
from agent.gold.review.notices import Notice, mark_told, untold
from agent.gold.wording import question_key
from agent.knowledge.words import digest
from agent.present.phrases import say
from agent.question import Asker, Question
from agent.store.gold import gold
from handlers.desk import Desk
from handlers.inbox.entry import Entry, Place
from handlers.review.curators import tell_of_suspensions
from handlers.slack.people import NotAdmitted, Unidentified

log = structlog.get_logger()

TICK = Perpetual(every=timedelta(seconds=5), automatic=True)


class Announcer:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    async def announce(self, tick: Perpetual = TICK) -> None:
        """The job. What fails stays in the store for the next one."""
        batches = defaultdict(list)
        for notice in await untold(self.desk.store):
            batches[notice.action, notice.answer_id].append(notice)
        for batch in batches.values():
            try:
                await self._pass_on(batch)
            except Exception:
                log.exception("notice_postponed", notice=batch[0].id)

    async def _pass_on(self, batch: list[Notice]) -> None:
        desk, first = self.desk, batch[0]
        if not first.answer_id:
            await tell_of_suspensions(desk, first.action, [notice.gold_id for notice in batch])
        elif first.undone:
            desk.queue.wake(*await desk.inbox.withdraw(_correction_id(first)))
        elif wrong := await desk.history.get(first.answer_id):
            await self._correct(first, wrong)
        for notice in batch:
            await mark_told(desk.store, notice)

    async def _correct(self, notice: Notice, wrong: Answer) -> None:
        desk = self.desk
        posts = [post for post in await desk.posts.of_answer(wrong.id) if post.slot == "answer"]
        right = await self._right_answer(notice, wrong, posts[-1].created_at) if posts else None
        threads = {post.thread for post in posts}
        allowed = {thread for thread in threads if right and await desk.audience.may_read(right, thread)}
        if right:
            for place in allowed or [await desk.audience.dm(wrong.asker)]:
                await desk.queue.deliver(right, place, _key(notice, wrong, place), _intro(wrong, right))
        if right or wrong.parts:  # a dismissed failure is no news
            text, answer_id = _without_data(wrong.language, sent=right is not None), _correction_id(notice)
            for place in threads - allowed:
                key = _key(notice, wrong, place)
                await desk.queue.add(Entry(key, "note", wrong.asker, place, place.session, text, answer_id))

    async def _right_answer(self, notice: Notice, wrong: Answer, asked_at: datetime) -> Answer | None:
        """The verified query's answer under the asker's own policy, if there is one and they may have it."""
        try:
            asker = await self.desk.people.identify(wrong.asker)
        except Unidentified:
            raise
        except NotAdmitted:
            return None
        day = asked_at.astimezone(ZoneInfo(asker.time_zone)).date()
        if not (found := await self._query_for(wrong, notice.gold_id, asker, day)):
            return None
        question = Question(
            found[0], asker, id=_correction_id(notice), private=wrong.private, standalone=True
        )
        return await self._run(question, found[1], wrong.language, notice.gold_id)

    async def _query_for(
        self, wrong: Answer, gold_id: str, asker: Asker, day: date
    ) -> tuple[str, Draft] | None:
        """A replay is filled in again with its own values, and with its periods as they were on the day."""
        desk = self.desk
        replay = await desk.gold.replay(wrong.question, await desk.access(asker), day, wrong.language)
        if replay and replay.gold_id == gold_id:
            return wrong.question, replay.draft
        new = await desk.gold.entries(gold.c.id == gold_id, gold.c.status == "verified")
        as_ruled_on = await desk.gold.entries(gold.c.sql == sql_of(wrong), gold.c.status == "rejected")
        if new and (as_ruled_on or not wrong.verified):
            return new[0].question, Draft(new[0].sql, new[0].headline, new[0].chart)
        return None

    async def _run(self, question: Question, draft: Draft, language: str, gold_id: str) -> Answer | None:
        desk = self.desk
        answer = await desk.history.get(question.id)
        if not answer or answer.status != "answered":
            answer = await desk.analyst.answer_with(question, [draft], language=language, gold_id=gold_id)
        if answer.status == "answered":
            return answer
        # If the warehouse is down, this raises, and the correction waits for it.
        await desk.warehouse.run("SELECT 1", await desk.access(question.asker))
        return None


def _correction_id(notice: Notice) -> str:
    return digest(f"{notice.action}:{notice.answer_id}")[:16]


def _key(notice: Notice, wrong: Answer, place: Place) -> str:
    """Someone who asked twice in one thread is told once."""
    return f"correction:{notice.action}:{place.session}:{wrong.asker}:{digest(question_key(wrong.question))}"


def _intro(wrong: Answer, right: Answer) -> str:
    if wrong.parts:
        return "✏️ " + say(right.language, "Corrected by a curator: “{question}”", question=right.question)
    return say(right.language, "Answered by a curator: “{question}”", question=right.question)


def _without_data(language: str, sent: bool) -> str:
    if sent:
        return say(language, "A curator has corrected an answer here. I sent it in a direct message.")
    return say(language, "A curator found an answer in this thread to be wrong. Please do not rely on it.")
