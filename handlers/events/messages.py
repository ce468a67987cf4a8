"""Messages: questions, their edits and deletions, and the stop button."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp

from handlers.desk import Desk
from handlers.events.sessions import find_session
from handlers.events.wording import as_typed, is_chatter, is_pleasantry, mentions
from handlers.inbox.entry import Entry, Place, message_key
from handlers.slack.api import Json

BY_A_PERSON = (None, "file_share", "thread_broadcast", "me_message")
REMEMBERED_MESSAGES = 1000
DELETED = 1e18  # a revision later than any edit


def register(app: AsyncApp, desk: Desk) -> None:
    messages = Messages(desk)

    # Bolt acknowledges an event before its listener runs, but after middleware. So a question is in the
    # store before Slack hears that it arrived, and if the store is down, Slack sends it again.
    @app.middleware
    async def store_first(body: Json, next_: Callable[[], Awaitable[None]]) -> BoltResponse | None:
        event = body.get("event") or {}
        if event.get("type") in ("message", "app_mention"):
            await messages.receive(event)
        elif event.get("type") == "agent_session_stopped":
            place = Place(event["channel"], event["thread_ts"])
            desk.queue.wake(*await desk.inbox.stop(event["user"], place))
        else:
            await next_()
            return None
        return BoltResponse(status=200)


class Messages:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._accepted: deque[str] = deque(maxlen=REMEMBERED_MESSAGES)

    async def receive(self, event: Json) -> None:
        channel, subtype = event["channel"], event.get("subtype")
        message = event.get("message") or event
        previous = event.get("previous_message") or {}
        # What a message means depends on those before it, so each conversation's are taken in turn.
        conversation = channel if Place(channel).is_dm else message.get("thread_ts") or message["ts"]
        async with self._turns.setdefault(conversation, asyncio.Lock()):
            if subtype == "message_deleted":
                await self._deleted(channel, previous | {"ts": event["deleted_ts"]})
            elif message.get("subtype") == "tombstone":  # a deleted message that still has replies
                await self._deleted(channel, previous | {"ts": message["ts"]})
            elif subtype == "message_changed":
                # Slack also sends this for link previews and for replies.
                if message.get("text") != previous.get("text"):
                    await self._edited(channel, message, message.get("edited") or event)
            elif "edited" in event:
                await self._edited(channel, message, event["edited"])
            else:
                await self._posted(channel, message)

    async def _posted(self, channel: str, message: Json) -> None:
        # A mention arrives as two events. The inbox would refuse the second too, at the price of a write.
        if message_key(channel, message["ts"]) in self._accepted:
            return
        if entry := await self._question_in(channel, message):
            await self.desk.queue.add(entry)
            self._accepted.append(entry.key)

    async def _edited(self, channel: str, message: Json, edit: Json) -> None:
        if not _is_by_a_person(message):
            return
        revision = float(edit["ts"])
        if new := await self._question_in(channel, message):
            new = replace(new, revision=revision)
            # In case the original never was a question, or is still on its way.
            await self.desk.queue.add(new)
        await self._revise(message_key(channel, message["ts"]), revision, new)

    async def _deleted(self, channel: str, message: Json) -> None:
        if unseen := await self._question_in(channel, message):
            # In case the question's own event is still on its way.
            gone = replace(unseen, text="", state="withdrawn", revision=DELETED)
            await self.desk.inbox.add(gone, finished=True)
        await self._revise(message_key(channel, message["ts"]), DELETED, None)

    async def _revise(self, key: str, revision: float, new: Entry | None) -> None:
        """It looks again each time, since another edit may replace the entry meanwhile."""
        desk = self.desk
        while (old := await desk.inbox.find(key)) and old.revision < revision:
            if new and new.text == old.text:
                return
            successor = new and replace(new, session=old.session, follows=old.follows)
            desk.queue.wake(*await desk.inbox.revise(old, revision, successor))

    async def _question_in(self, channel: str, message: Json) -> Entry | None:
        if not _is_by_a_person(message):
            return None
        ts, asker, text = message["ts"], message["user"], message.get("text") or ""
        place, me = Place(channel, message.get("thread_ts") or ts), (await self.desk.people.me())["user_id"]
        typed = as_typed(text, me)
        overheard = not (place.is_dm or message.get("type") == "app_mention" or mentions(text, me))
        if is_pleasantry(typed) or (overheard and not await self._is_follow_up(place, message, typed)):
            return None
        session, follows = await find_session(self.desk, place, ts)
        return Entry(
            key=message_key(channel, ts),
            kind="question",
            asker=asker,
            place=place,
            session=session,
            text=typed,
            ts=ts,
            position=float(ts),
            follows=follows,
            overheard=overheard,
        )

    async def _is_follow_up(self, place: Place, message: Json, typed: str) -> bool:
        if place.thread_ts == message["ts"] or is_chatter(message.get("text") or "", typed):
            return False
        if await self.desk.inbox.has_asked(message["user"], place):
            return True
        last = await self.desk.posts.last_answer(place)  # such as a scheduled one
        return last is not None and last.asker == message["user"]


def _is_by_a_person(message: Json) -> bool:
    return (
        message.get("subtype") in BY_A_PERSON
        and not message.get("bot_id")
        and message.get("user") not in (None, "USLACKBOT")
    )
