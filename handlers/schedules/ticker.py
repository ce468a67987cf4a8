"""Running what is due. Two workers that take the same run only waste a query: the inbox posts it once."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta

import structlog
from docket import Perpetual

from agent.answer import Answer
from agent.present.phrases import say
from agent.question import Asker
from agent.schedules.occasion import Occasion, Outcome, postponed
from agent.schedules.timetable import Schedule, Timetable
from agent.store.schema import now
from handlers.desk import Desk
from handlers.inbox.entry import Place
from handlers.slack.api import SlackError, collect
from handlers.slack.people import NotAdmitted, Unidentified

log = structlog.get_logger()

TICK = Perpetual(every=timedelta(seconds=15), automatic=True)
RUNS_AT_ONCE = 4  # everyone picks Monday at 9, and people's own questions need the warehouse too


class Ticker:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.timetable = Timetable(desk.store)

    async def run_schedules(self, tick: Perpetual = TICK) -> None:
        """The job. It carries nothing, and pydocket starts it again if Redis forgets it."""
        await self.run_due(now())

    async def run_due(self, moment: datetime) -> None:
        waiting = iter(await self.timetable.due(moment))

        async def take_turns() -> None:
            for schedule_id in waiting:
                try:
                    await self._run_while_due(schedule_id, moment)
                except Exception:
                    log.exception("schedule_failed", schedule=schedule_id)

        await asyncio.gather(*(take_turns() for _ in range(RUNS_AT_ONCE)))

    async def _run_while_due(self, schedule_id: str, moment: datetime) -> None:
        while (found := await self.timetable.get(schedule_id)) and found.wake_at and found.wake_at <= moment:
            # Saved after the post is queued, so that a crash between the two loses nothing.
            await self.timetable.save(await self._run(found, moment))

    async def _run(self, schedule: Schedule, moment: datetime) -> Schedule:
        try:
            owner = await self.desk.people.identify(schedule.owner)
        except Unidentified:
            return postponed(schedule, moment, schedule.progress.retries)
        except NotAdmitted:
            log.warning("schedule_paused", schedule=schedule.id, reason="owner_not_admitted")
            return replace(schedule, progress=replace(schedule.progress, trouble="owner"), wake_at=None)
        return await self._run_as(owner, schedule, moment)

    async def _run_as(self, owner: Asker, schedule: Schedule, moment: datetime) -> Schedule:
        desk = self.desk
        occasion = Occasion(schedule, owner, moment, desk.analyst)
        private = not schedule.channel or await desk.audience.is_private(Place(schedule.channel))
        answer = await occasion.answer(private)
        outcome = occasion.conclude(answer)
        posted = bool(outcome.intro) and await self._post(answer, outcome, occasion.key)
        if not posted:
            await desk.analyst.forget(answer.id)
        log.info("schedule_ran", schedule=schedule.id, id=answer.id, status=answer.status, posted=posted)
        return outcome.schedule

    async def _post(self, answer: Answer, outcome: Outcome, key: str) -> bool:
        place, remark = await self._place_for(answer, outcome)
        intro = "\n".join(filter(None, [outcome.intro, remark, await self._doubt(outcome.schedule)]))
        current = await self.timetable.get(outcome.schedule.id)
        if current is None or current.revision != outcome.schedule.revision:
            return False  # paused, deleted or run by another worker while the query ran
        return await self.desk.queue.deliver(answer, place, key, intro)

    async def _doubt(self, schedule: Schedule) -> str:
        plan = schedule.plan
        if not any([await self.desk.gold.is_disputed(query.draft.sql) for query in plan.queries]):
            return ""
        return say(plan.language, "The answer that this was scheduled from has been rated wrong.")

    async def _place_for(self, answer: Answer, outcome: Outcome) -> tuple[Place, str]:
        """The inbox applies the audience rules as it posts. Here they only explain what it will do."""
        schedule, audience, language = outcome.schedule, self.desk.audience, answer.language
        if outcome.for_owner or not schedule.channel:
            return await audience.dm(schedule.owner), ""
        if not await self._are_both_in(schedule.channel, schedule.owner):
            remark = say(
                language, "Sent to you alone: I could not confirm that we are both still in the channel."
            )
            return await audience.dm(schedule.owner), remark
        if await audience.may_read(answer, place := Place(schedule.channel)):
            return place, ""
        return place, say(language, "Kept out of the channel, since not everyone there may see it.")

    async def _are_both_in(self, channel: str, owner: str) -> bool:
        try:
            members = await collect(self.desk.client.conversations_members, "members", channel=channel)
            return {owner, (await self.desk.people.me())["user_id"]} <= set(members)
        except SlackError:
            return False
