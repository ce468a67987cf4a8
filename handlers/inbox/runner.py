"""One worker's share of the inbox: fair turns, leases, and a clean stop."""

import asyncio
from collections import Counter
from contextlib import suppress

import structlog

from agent.store.database import StoreDown
from handlers.background import Background
from handlers.desk import Desk
from handlers.inbox.entry import ATTACHMENTS, Entry
from handlers.inbox.leases import Leases
from handlers.replies.reply import Reply
from handlers.slack.api import SlackDown

log = structlog.get_logger()

RENEW_SECONDS = 0.5  # also how soon a stop, an edit or a deletion is noticed
SWEEP_SECONDS = 2
LONGEST_BACKOFF_SECONDS = 60
# An asker may hold up to this many times the free slots. So one alone gets four fifths of them, and
# however many are busy, there is room for somebody new.
SHARE = 4


class Runner:
    def __init__(self, desk: Desk, slots: int) -> None:
        self.desk = desk
        self.leases = Leases(desk.store)
        self._slots = slots
        self._waiting: dict[str, dict[str, None]] = {}  # each asker's sessions, in order
        self._running: Counter[str] = Counter()
        self._begun: set[str] = set()  # never twice at once, since a lease does not tell the two apart
        self._held: dict[str, Reply] = {}  # by session
        self._sessions = Background()
        self._chores = Background()

    def start(self) -> None:
        self.desk.queue.runner = self
        self._chores.repeat(self._renew_leases, RENEW_SECONDS)
        self._chores.repeat(self._sweep, SWEEP_SECONDS)

    async def stop(self, grace_seconds: float) -> None:
        """Take nothing more, finish what can be finished in time, and hand back the rest."""
        self._slots = 0
        await self._sessions.stop(grace_seconds)
        await self._chores.stop()

    async def take(self, session: str, asker: str) -> None:
        """Lasts as long as the work does, so that a full worker leaves further jobs to the others."""
        self._line_up(session, asker)
        if started := self._start_waiting():
            await asyncio.wait(started)

    def offer(self, session: str, asker: str) -> bool:
        """Take work that arose in this process, if there is room. That spares it the trip through Redis."""
        if has_room := self._has_room_for(_turn_of(session, asker)):
            self._line_up(session, asker)
            self._start_waiting()
        return has_room

    def _has_room_for(self, asker: str) -> bool:
        return self._running[asker] < SHARE * (self._slots - self._running.total())

    def _line_up(self, session: str, asker: str) -> None:
        self._waiting.setdefault(_turn_of(session, asker), {})[session] = None

    def _start_waiting(self) -> list[asyncio.Task[None]]:
        started = []
        while self._waiting:
            asker = min(self._waiting, key=self._running.__getitem__)
            if not self._has_room_for(asker):
                break
            session = self._next_session(asker)
            if session not in self._begun:
                self._begun.add(session)
                self._running[asker] += 1
                started.append(self._sessions.start(self._work(session, asker)))
        return started

    def _next_session(self, asker: str) -> str:
        sessions = self._waiting.pop(asker)
        session = next(iter(sessions))
        del sessions[session]
        if sessions:
            self._waiting[asker] = sessions  # at the back, so that askers take turns
        return session

    async def _work(self, session: str, asker: str) -> None:
        try:
            entry = await self.leases.claim(session)
            if entry and await self._hold(entry):
                self._line_up(session, asker)
        except StoreDown:
            log.warning("store_unavailable")
        finally:
            self._running -= Counter([asker])
            self._begun.remove(session)
            self._start_waiting()

    async def _hold(self, entry: Entry) -> bool:
        """Handle the entry, and say whether its session has more to do now."""
        reply = self._held[entry.session] = Reply(self.desk, entry, self.leases)
        structlog.contextvars.bind_contextvars(id=entry.answer_id)
        try:
            await reply.run()
            return await self.leases.finish(entry)
        except asyncio.CancelledError:
            await self._hand_back(entry, wait_seconds=0)
            raise
        except Exception as error:
            log.warning("postponed", attempts=entry.attempts, exc_info=error)
            while not await self._hand_back(entry, _backoff_seconds(entry, error)):
                await asyncio.sleep(RENEW_SECONDS)
            return False
        finally:
            del self._held[entry.session]

    async def _hand_back(self, entry: Entry, wait_seconds: float) -> bool:
        try:
            await self.leases.release(entry, wait_seconds)
        except StoreDown:
            return False
        return True

    async def _renew_leases(self) -> None:
        if not (replies := list(self._held.values())):
            return
        with suppress(StoreDown):
            states = await self.leases.renew([reply.entry.id for reply in replies])
            for reply in replies:
                if states.get(reply.entry.id) != reply.entry.state:
                    reply.unwanted.set()

    async def _sweep(self) -> None:
        """Find work that Redis forgot, that a dead worker held, or that had to wait for Slack."""
        for session, asker in await self.leases.unattended():
            self._line_up(session, asker)
        self._start_waiting()


def _backoff_seconds(entry: Entry, error: Exception) -> float:
    asked = error.retry_after_seconds if isinstance(error, SlackDown) else 0
    return max(asked, min(entry.attempts**2, LONGEST_BACKOFF_SECONDS))


def _turn_of(session: str, asker: str) -> str:
    """Charts and files count as one asker between them, so that they never crowd out answers."""
    return ATTACHMENTS if session.startswith(ATTACHMENTS) else asker
