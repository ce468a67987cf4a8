"""Who would read an answer in a channel, and so whether it may be posted there. In doubt, it may not."""

import asyncio

import structlog
from async_lru import alru_cache
from slack_sdk.web.async_client import AsyncWebClient

from agent.answer import Answer
from agent.store.database import Store
from handlers.background import Background
from handlers.inbox.entry import Place
from handlers.slack.api import Json, SlackError, SlackRefused, attempt, call, collect
from handlers.slack.people import People

log = structlog.get_logger()

AUDIENCE_TOPIC = "audience"
CHANNEL_SECONDS = 15
DM_SECONDS = 3600
PATIENCE_SECONDS = 15
EXTERNAL = ("is_ext_shared", "is_pending_ext_shared")
PRIVATE = ("is_private", "is_group", "is_mpim", "is_im")


class Audience:
    def __init__(self, client: AsyncWebClient, people: People, background: Background) -> None:
        self.client = client
        self.people = people
        self.background = background
        self._channels_of = {group.name: group.channels for group in people.team.groups}
        self._channel = alru_cache(maxsize=None, ttl=CHANNEL_SECONDS)(self._look_up_channel)
        self._has_outsiders = alru_cache(maxsize=None, ttl=CHANNEL_SECONDS)(self._look_for_outsiders)
        self._dm = alru_cache(maxsize=None, ttl=DM_SECONDS)(self._open_dm)
        self._version = 0

    async def may_read(self, answer: Answer, place: Place) -> bool:
        if place.is_dm:
            return True
        listed = all(place.channel in self._channels_of.get(group, ()) for group in answer.groups)
        if answer.personal or not listed:
            return False
        # It outlasts the wait, so that a later question in a huge channel finds it done.
        looking = self.background.start(self._has_only_insiders(place.channel))
        await asyncio.wait([looking], timeout=PATIENCE_SECONDS)
        if not looking.done():
            log.warning("audience_unknown", channel=place.channel, error="timeout")
        return looking.done() and looking.result()

    async def is_private(self, place: Place) -> bool:
        if place.is_dm:
            return True
        self.background.start(self._has_only_insiders(place.channel))  # for later; it runs beside the model
        try:
            channel = await self._channel(place.channel)
        except SlackError:
            return True
        return any(channel.get(flag) for flag in PRIVATE)

    async def dm(self, user_id: str) -> Place:
        return Place(await self._dm(user_id))

    async def announce_change(self, store: Store) -> None:
        """Slack has said that a channel or a user group changed. Workers learn of it before they post."""
        self._forget()
        async with store.write() as db:
            await store.bump_version(db, AUDIENCE_TOPIC)

    def catch_up(self, version: int) -> None:
        if version > self._version:
            self._version = version
            self._forget()

    def _forget(self) -> None:
        self._channel.cache_clear()
        self._has_outsiders.cache_clear()
        self.people.forget_groups()

    async def _has_only_insiders(self, channel_id: str) -> bool:
        try:
            return not await self._has_outsiders(channel_id)
        except SlackError as error:
            log.warning("audience_unknown", channel=channel_id, error=error.code)
            return False

    async def _look_up_channel(self, channel_id: str) -> Json:
        channel = (await call(self.client.conversations_info, channel=channel_id)).get("channel")
        if not channel:
            raise SlackRefused("channel_not_found")
        return channel

    async def _look_for_outsiders(self, channel_id: str) -> bool:
        channel = await self._channel(channel_id)
        if any(channel.get(flag) for flag in EXTERNAL):
            return True
        members = await collect(self.client.conversations_members, "members", channel=channel_id)
        return await self.people.has_outsider(set(members) - {(await self.people.me()).get("user_id")})

    async def _open_dm(self, user_id: str) -> str:
        # chat.postMessage also takes a user's id for their DM, though uploads and look-ups do not.
        opened = await attempt(self.client.conversations_open, users=user_id) or {}
        return opened.get("channel", {}).get("id", user_id)
