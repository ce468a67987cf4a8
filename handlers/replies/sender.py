"""Posting for one entry, so that each of its messages and files appears exactly once."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog

from agent.answer import Answer
from handlers.desk import Desk
from handlers.inbox.entry import Entry, Place
from handlers.inbox.leases import Leases
from handlers.inbox.posts import Post
from handlers.slack import api
from handlers.slack.api import Json, SlackDown, SlackRefused, attempt, call, call_once, collect, wait_out

log = structlog.get_logger()

METADATA_TYPE = "tally_reply"
INERT = {"parse": "none", "unfurl_links": False, "unfurl_media": False}
# After this many attempts, a second copy is a smaller risk than no reply at all.
CAREFUL_ATTEMPTS = 4
# A shared file appears late, so an upload that may have worked is given time before it is made again.
SHARING_SECONDS = (3, 10, 20)
LOOKING_SECONDS = (0, 0.2, 0.8)
RECENT_MESSAGES = 200  # how far back to look at a channel's top level


class Unwanted(Exception):
    """The entry was stopped or withdrawn, or has passed to another worker."""


class Sender:
    def __init__(self, desk: Desk, entry: Entry, leases: Leases) -> None:
        self.desk = desk
        self.entry = entry
        self.leases = leases
        self.done: dict[str, Post] = {}  # by slot

    async def confirm(self) -> None:
        """Make sure that the entry is still wanted, and that what is known of the audience is current."""
        wanted, audience_version = await self.leases.check(self.entry)
        if not wanted:
            raise Unwanted
        self.desk.audience.catch_up(audience_version)

    async def place_for(self, answer: Answer) -> Place:
        """Where the entry belongs, or its asker's DM if not everyone there may read the answer."""
        await self.confirm()
        entry, audience = self.entry, self.desk.audience
        if entry.shared or await audience.may_read(answer, entry.place):
            return entry.place
        return await audience.dm(entry.asker)

    async def recover(self) -> None:
        """Learn what earlier attempts posted, even if they died before they could record it."""
        entry = self.entry
        recorded = await self.desk.posts.of_answer(entry.answer_id)
        self.done = {post.slot: post for post in recorded if post.entry_id == entry.id}
        await self._look_in(entry.place)
        if not entry.place.is_dm:
            await self._look_in(await self.desk.audience.dm(entry.asker))

    async def message(self, slot: str, place: Place, message: Json, file_id: str | None = None) -> Post:
        payload = {"id": self.entry.answer_id, "entry": self.entry.id, "slot": slot}
        extras = vars(place) | INERT | {"metadata": {"event_type": METADATA_TYPE, "event_payload": payload}}

        async def send() -> Post:
            sent = await call_once(self.desk.client.chat_postMessage, **message, **extras)
            landed = replace(place, channel=sent.get("channel", place.channel))
            return self._post(slot, landed, sent["ts"], file_id)

        return await self._once(slot, place, send, api.BACKOFF_SECONDS)

    async def file(self, part: int, place: Place, name: str, extension: str, **upload: Any) -> Post:
        """A file takes no metadata, so its name says which entry it belongs to."""
        slot, filename = f"{self.entry.kind}:{part}", f"{name}-{self.entry.id[:8]}-{part + 1}.{extension}"
        arguments = vars(place) | upload | {"filename": filename}

        async def send() -> Post:
            sent = await call_once(self.desk.client.files_upload_v2, **arguments)
            return self._post(slot, place, None, sent["files"][0]["id"])

        await self._once(slot, place, send, SHARING_SECONDS)
        for seconds in LOOKING_SECONDS:  # reactions name only the message that holds the file
            if self.done[slot].ts is None:
                await asyncio.sleep(seconds)
                await self._look_in(place)
        return self.done[slot]

    async def _once(
        self, slot: str, place: Place, send: Callable[[], Awaitable[Post]], backoff: Iterable[float]
    ) -> Post:
        waits = iter(backoff)
        while slot not in self.done:
            try:
                await self._record(await send())
            except SlackDown as outage:
                if (seconds := next(waits, None)) is None:
                    raise
                await wait_out(outage, seconds)
                if not outage.throttled:
                    await self._look_in(place)
                await self.confirm()
        return self.done[slot]

    async def _look_in(self, place: Place) -> None:
        for message in await self._read(place):
            slot, file_id = self._recognise(message)
            if slot and (slot not in self.done or self.done[slot].ts is None):
                await self._record(self._post(slot, place, message["ts"], file_id))

    async def _read(self, place: Place) -> list[Json]:
        client, where = self.desk.client, {"channel": place.channel, "include_all_metadata": True}
        try:
            if place.thread_ts:
                return await collect(client.conversations_replies, "messages", ts=place.thread_ts, **where)
            recent = await call(client.conversations_history, limit=RECENT_MESSAGES, **where)
            return recent.get("messages", [])
        except SlackRefused as error:
            log.warning("cannot_read_back", error=error.code)
        except SlackDown:
            if self.entry.attempts < CAREFUL_ATTEMPTS:
                raise
        return []

    def _recognise(self, message: Json) -> tuple[str | None, str | None]:
        """The slot that a message fills for this entry, if any, and the id of its file."""
        payload = (message.get("metadata") or {}).get("event_payload") or {}
        if payload.get("entry") == self.entry.id:
            images = [block["slack_file"] for block in message.get("blocks") or () if "slack_file" in block]
            return payload.get("slot"), images[0].get("id") if images else None
        for file in message.get("files") or ():
            if found := re.search(rf"-{self.entry.id[:8]}-(\d+)\.\w+$", file.get("name") or ""):
                return f"{self.entry.kind}:{int(found[1]) - 1}", file["id"]
        return None, None

    def _post(self, slot: str, place: Place, ts: str | None, file_id: str | None) -> Post:
        entry = self.entry
        session = entry.session if entry.kind == "question" and place == entry.place else None
        channel, thread_ts = place.channel, place.thread_ts
        return Post(entry.id, slot, entry.answer_id, entry.asker, channel, thread_ts, ts, file_id, session)

    async def _record(self, post: Post) -> None:
        self.done[post.slot] = post  # first, since the slot is filled even if the store refuses
        await self.desk.posts.record(post)


async def remove(desk: Desk, post: Post) -> None:
    """Take a message and its file out of Slack. What is gone already counts as removed."""
    if post.ts:
        with suppress(SlackRefused):
            await call(desk.client.chat_delete, channel=post.channel, ts=post.ts)
    if post.file_id:
        with suppress(SlackRefused):
            await call(desk.client.files_delete, file=post.file_id)
    await desk.posts.forget(post)


async def whisper(desk: Desk, user: str, place: Place, message: Json) -> None:
    """Show something to one person only."""
    await attempt(desk.client.chat_postEphemeral, user=user, parse="none", **vars(place), **message)
