"""The sign that Tally is working: Slack's status, with its stop button, or 👀 where Slack refuses that."""

import asyncio
from contextlib import suppress

from slack_sdk.web.async_client import AsyncWebClient

from handlers.background import Background
from handlers.inbox.entry import Entry
from handlers.inbox.table import Inbox
from handlers.slack.api import Json, SlackDown, SlackError, SlackRefused, call

PATIENCE_SECONDS = 0.5
# Slack allows about 50 changes of status a minute, and one that is never cleared stays up for an hour.
CLEARING_ROUNDS = 5


class WorkingSign:
    def __init__(self, client: AsyncWebClient, inbox: Inbox, background: Background) -> None:
        self.client = client
        self.inbox = inbox
        self.background = background
        self._uses_emoji = False

    def show(self, entry: Entry) -> None:
        self.background.start(self._show(entry))

    async def clear(self, entry: Entry) -> None:
        """A slow or throttled call carries on in the background, so that the next answer need not wait."""
        await asyncio.wait([self.background.start(self._clear(entry))], timeout=PATIENCE_SECONDS)

    async def _show(self, entry: Entry) -> None:
        with suppress(SlackError):
            if not await self._set_status(entry, "processing") and entry.ts:
                await call(self.client.reactions_add, **_emoji(entry))
        # A quick worker may have cleared the sign before it was up.
        if not await self.inbox.awaits_reply(entry):
            await self._clear(entry)

    async def _clear(self, entry: Entry) -> None:
        for _ in range(CLEARING_ROUNDS):
            try:
                await self._take_down(entry)
                return
            except SlackDown as outage:
                await asyncio.sleep(outage.retry_after_seconds)

    async def _take_down(self, entry: Entry) -> None:
        await self._set_status(entry, "active")
        if entry.ts and self._uses_emoji:
            with suppress(SlackRefused):
                await call(self.client.reactions_remove, **_emoji(entry))

    async def _set_status(self, entry: Entry, status: str) -> bool:
        """False if Slack refuses. It then refuses every process, so they all know to look after 👀."""
        thread = {"channel_id": entry.place.channel, "thread_ts": entry.place.thread_ts}
        try:
            await call(self.client.agents_sessions_setStatus, status=status, **thread)
        except SlackRefused:
            self._uses_emoji = True
            return False
        return True


def _emoji(entry: Entry) -> Json:
    return {"channel": entry.place.channel, "timestamp": entry.ts, "name": "eyes"}
