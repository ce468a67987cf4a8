"""Who would read an answer in a channel, and so whether it may be posted there. In doubt, it may not."""

import asyncio

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from agent.answer import Answer
from agent.team import Team
from handlers.inbox.entry import Place
from handlers.slack.api import Json, SlackError, SlackRefused, attempt, call, collect
from handlers.slack.people import People
from handlers.slack.recent import Recent

log = structlog.get_logger()

CHANNEL_SECONDS = 15
PATIENCE_SECONDS = 15
EXTERNAL = ("is_ext_shared", "is_pending_ext_shared")
PRIVATE = ("is_private", "is_group", "is_mpim", "is_im")


class Audience:
    def __init__(self, client: AsyncWebClient, team: Team, people: People) -> None:
        self.client = client
        self.people = people
        self._channels_of = {group.name: group.channels for group in team.groups}
        self._channels = Recent(self._look_up_channel, CHANNEL_SECONDS)
        self._outsiders = Recent(self._look_for_outsiders, CHANNEL_SECONDS)
        self._dms = Recent(self._open_dm, seconds=3600)
        self._version = 0

    async def place_for(self, answer: Answer, place: Place, asker: str) -> Place:
        """The place itself, or the asker's DM."""
        return place if await self.may_read(answer, place) else await self.dm(asker)

    async def may_read(self, answer: Answer, place: Place) -> bool:
        if place.is_dm:
            return True
        listed = all(place.channel in self._channels_of.get(group, ()) for group in answer.groups)
        if answer.personal or not listed:
            return False
        try:
            return not await asyncio.wait_for(self._outsiders.get(place.channel), PATIENCE_SECONDS)
        except (SlackError, TimeoutError) as error:
            log.warning("audience_unknown", channel=place.channel, error=str(error))
            return False

    async def is_private(self, place: Place) -> bool:
        if place.is_dm:
            return True
        self._outsiders.start(place.channel)  # it will be needed, and can run beside the model
        try:
            channel = await self._channels.get(place.channel)
        except SlackError:
            return True
        return any(channel.get(flag) for flag in PRIVATE)

    async def dm(self, user_id: str) -> Place:
        return Place(await self._dms.get(user_id))

    def catch_up(self, version: int) -> None:
        """Forget what is known, if any process has heard since that a channel or a user group changed."""
        if version > self._version:
            self._version = version
            self._channels.clear()
            self._outsiders.clear()
            self.people.forget_groups()

    async def _look_up_channel(self, channel_id: str) -> Json:
        channel = (await call(self.client.conversations_info, channel=channel_id)).get("channel")
        if not channel:
            raise SlackRefused("channel_not_found")
        return channel

    async def _look_for_outsiders(self, channel_id: str) -> bool:
        channel = await self._channels.get(channel_id)
        if any(channel.get(flag) for flag in EXTERNAL):
            return True
        members = await collect(self.client.conversations_members, "members", channel=channel_id)
        return await self.people.has_outsider(set(members) - {(await self.people.me()).get("user_id")})

    async def _open_dm(self, user_id: str) -> str:
        # chat.postMessage also takes a user's id for their DM, though uploads and look-ups do not.
        opened = await attempt(self.client.conversations_open, users=user_id) or {}
        return opened.get("channel", {}).get("id", user_id)
