"""The schedules in the store, which alone says what is due."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from agent.errors import TallyError
from agent.present.phrases import say
from agent.schedules.plan import Plan
from agent.store.database import Store
from agent.store.schedules import schedules

MOST_PER_PERSON = 20
# For so long, the owner is taken to know an alert's value from its proposal.
FRESH_PROPOSAL = timedelta(hours=1)

Trouble = Literal["", "failing", "stale", "owner"]
# The id stays taken, so that a press which Slack delivers again cannot bring a schedule back.
GONE = {"owner": "", "channel": None, "plan": "", "progress": "", "wake_at": None}


@dataclass(frozen=True)
class Progress:
    due: datetime  # the run that is next; it names that run's post, through retries and crashes
    retries: int = 0
    trouble: Trouble = ""
    tell_at: datetime | None = None  # when the owner next hears of the trouble, if it lasts
    met: frozenset[str] = frozenset()  # an alert's Condition.met_by at its last check
    checked_on: date | None = None


PROGRESS = TypeAdapter(Progress)


@dataclass(frozen=True)
class Schedule:
    id: str  # that of the answer that proposed it
    owner: str
    channel: str | None  # None for the owner's DM
    plan: Plan
    progress: Progress
    wake_at: datetime | None  # None while it is paused
    revision: int = 0

    @property
    def paused(self) -> bool:
        return self.wake_at is None


class Timetable:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._add = store.insert(schedules).on_conflict_do_nothing().returning(schedules.c.id)

    async def create(self, id: str, owner: str, channel: str | None, plan: Plan, now: datetime) -> bool:
        """False if the proposal was confirmed or cancelled before."""
        due = plan.cadence.next_after(now)
        met = plan.met if now - plan.proposed_at < FRESH_PROPOSAL else frozenset()
        progress = Progress(due, met=met, checked_on=plan.cadence.day_of(now))
        row = _row(Schedule(id, owner, channel, plan, progress, due)) | {"created_at": now}
        async with self.store.write() as db:
            # A lock, so that two presses cannot pass the limit.
            await self.store.bump_version(db, "schedules")
            others = [_schedule(found) for found in await db.execute(_owned_by(owner))]
            if await db.scalar(self._add, row) is None:
                return False
            require_room(others, plan.language)
            if any(other.channel == channel and other.plan.does_the_same_as(plan) for other in others):
                raise TallyError(say(plan.language, "You have this schedule already. It is in my Home tab."))
        return True

    async def cancel(self, id: str, now: datetime) -> bool:
        """Turn a proposal down. False if it was confirmed or cancelled before."""
        async with self.store.write() as db:
            return await db.scalar(self._add, GONE | {"id": id, "revision": 0, "created_at": now}) is not None

    async def get(self, id: str) -> Schedule | None:
        found = await self._read(schedules.select().where(schedules.c.id == id, schedules.c.plan != ""))
        return found[0] if found else None

    async def of(self, owner: str) -> list[Schedule]:
        return await self._read(_owned_by(owner))

    async def due(self, now: datetime) -> list[str]:
        ids = sa.select(schedules.c.id).where(schedules.c.wake_at <= now).order_by(schedules.c.wake_at)
        async with self.store.read() as db:
            return list(await db.scalars(ids))

    async def save(self, schedule: Schedule) -> bool:
        """False if its owner or another worker has changed it since it was read."""
        unchanged = (schedules.c.id == schedule.id) & (schedules.c.revision == schedule.revision)
        return await self._update(unchanged, _row(schedule))

    async def pause(self, id: str, owner: str) -> None:
        await self._update(_one_of(id, owner), {"wake_at": None})

    async def resume(self, id: str, owner: str, now: datetime) -> None:
        """What fell due meanwhile is not made up for, and an alert starts afresh."""
        schedule = await self.get(id)
        if schedule and schedule.owner == owner and schedule.paused:
            due = schedule.plan.cadence.next_after(max(now, schedule.progress.due - timedelta(seconds=1)))
            await self.save(replace(schedule, progress=Progress(due), wake_at=due))

    async def delete(self, id: str, owner: str) -> None:
        await self._update(_one_of(id, owner), GONE)

    async def erase(self, owner: str) -> None:
        await self._update(schedules.c.owner == owner, GONE)

    async def _update(self, which: sa.ColumnElement[bool], values: dict[str, Any]) -> bool:
        change = schedules.update().where(which).values(values | {"revision": schedules.c.revision + 1})
        async with self.store.write() as db:
            return bool((await db.execute(change)).rowcount)

    async def _read(self, query: sa.Select[Any]) -> list[Schedule]:
        async with self.store.read() as db:
            return [_schedule(row) for row in await db.execute(query)]


def require_room(existing: list[Schedule], language: str) -> None:
    if len(existing) >= MOST_PER_PERSON:
        raise TallyError(
            say(
                language,
                "You have {limit} schedules and alerts, which is the limit. Delete one in my Home tab first.",
                limit=MOST_PER_PERSON,
            )
        )


def _owned_by(owner: str) -> sa.Select[Any]:
    mine = schedules.select().where(schedules.c.owner == owner, schedules.c.plan != "")
    return mine.order_by(schedules.c.created_at)


def _one_of(id: str, owner: str) -> sa.ColumnElement[bool]:
    return (schedules.c.id == id) & (schedules.c.owner == owner)


def _row(schedule: Schedule) -> dict[str, Any]:
    progress = PROGRESS.dump_json(schedule.progress).decode()
    return vars(schedule) | {"plan": schedule.plan.to_json(), "progress": progress}


def _schedule(row: sa.Row[Any]) -> Schedule:
    plan, progress = Plan.from_json(row.plan), PROGRESS.validate_json(row.progress)
    return Schedule(row.id, row.owner, row.channel, plan, progress, row.wake_at, row.revision)
