"""Everything that one Slack workspace holds, and the events that its changes cause."""

import asyncio
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.playground.slack.channel import Channel, on_the_wire
from bot.playground.slack.delivery import Delivery
from bot.playground.slack.wire import APP_ID, BOT_ID, BOT_USER_ID, TEAM_ID, Json, Refused, only

FROM_BOT = {"user": BOT_USER_ID, "bot_id": BOT_ID, "app_id": APP_ID}
IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


@dataclass
class File:
    id: str
    name: str
    title: str
    alt_text: str = ""
    content: bytes = b""
    completed: bool = False
    ready: bool = False
    shares: list[Json] = field(default_factory=list)  # the messages that show it

    @property
    def image_type(self) -> str | None:
        return next((kind for start, kind in IMAGE_TYPES.items() if self.content.startswith(start)), None)


class Workspace:
    bot_user_id = BOT_USER_ID

    def __init__(self, manifest: Json | None = None) -> None:
        """With the app's manifest, only its scopes are granted and only its events are sent."""
        self.url = ""
        self.bot_token = f"xoxb-{secrets.token_hex(12)}"
        self.app_token = f"xapp-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        self.delivery = Delivery(self.signing_secret)
        self.subscriptions = manifest["settings"]["event_subscriptions"]["bot_events"] if manifest else None
        self.file_delay_seconds = 0.0
        self.trigger_seconds = 3.0
        self.page_size = 1000

        self.users: dict[str, Json] = {}
        self.user_groups: dict[str, list[str]] = {}
        self.channels: dict[str, Channel] = {}
        self.files: dict[str, File] = {}
        self.ephemerals: list[Json] = []
        self.working: dict[tuple[str, str], str] = {}  # the sign's text, by channel and thread
        self.prompts: dict[str, list[Json]] = {}  # by channel
        self.homes: dict[str, Json] = {}  # by user
        self.modals: defaultdict[str, list[Json]] = defaultdict(list)  # by user: none, or the open one
        self.triggers: dict[str, tuple[str, float]] = {}  # the user, and when it expires

        self.version = 0
        self._changed = asyncio.Event()
        self._serial = itertools.count(time.time_ns() // 1_000_000)  # no id comes back after a restart
        self._last_microsecond = 0
        self.add_user(BOT_USER_ID, "Tally", bot=True)

    def add_user(
        self,
        id: str,
        name: str,
        tz: str = "UTC",
        *,
        guest: bool = False,
        external: bool = False,
        bot: bool = False,
    ) -> str:
        self.users[id] = {
            "id": id,
            "team_id": "T0OUTSIDE0" if external else TEAM_ID,
            "name": name,
            "real_name": name,
            "profile": {"display_name": name, "real_name": name},
            "tz": tz,
            "deleted": False,
            "is_bot": bot,
            "is_restricted": guest,
            "is_ultra_restricted": False,
        }
        return id

    def add_channel(
        self, id: str, name: str, members: Iterable[str] = (), *, private: bool = False, shared: bool = False
    ) -> str:
        self.channels[id] = Channel(
            id, name, "group" if private else "channel", [BOT_USER_ID, *members], shared
        )
        return id

    def add_user_group(self, id: str, members: Iterable[str]) -> str:
        self.user_groups[id] = list(members)
        return id

    def dm(self, user: str) -> str:
        id = f"D{self.user(user)['id'][1:]}"
        self.channels.setdefault(id, Channel(id, user, "im", [BOT_USER_ID, user]))
        return id

    def user(self, id: str | None) -> Json:
        if id not in self.users:
            raise Refused("user_not_found")
        return self.users[id]

    def channel(self, id: str | None, member: str = BOT_USER_ID) -> Channel:
        channel = self.channels.get(id or "")
        if channel is None or (member not in channel.members and channel.kind != "channel"):
            raise Refused("channel_not_found")
        if member not in channel.members:
            raise Refused("not_in_channel")
        return channel

    def messages(self, channel: str, thread_ts: str | None = None) -> list[Json]:
        """The channel's own messages, or the replies in one thread. Oldest first."""
        return self.channels[channel].replies(thread_ts) if thread_ts else self.channels[channel].top_level()

    def is_image(self, slack_file: Json) -> bool:
        file = self.files.get(slack_file.get("id") or slack_file["url"].removeprefix(f"{self.url}/files/"))
        return bool(file and file.ready and file.image_type)

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial)}"

    def new_ts(self) -> str:
        self._last_microsecond = max(time.time_ns() // 1000, self._last_microsecond + 1)
        return "{}.{:06d}".format(*divmod(self._last_microsecond, 1_000_000))

    def touch(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed = asyncio.Event()

    async def changed_since(self, version: int) -> None:
        if version == self.version:
            await self._changed.wait()

    def post(self, channel: Channel, content: Json, thread_ts: str | None = None) -> Json:
        message = {"type": "message", "ts": self.new_ts(), "channel": channel.id, **content}
        channel.add(message, thread_ts)
        self.touch()
        return message

    def change(self, message: Json, content: Json) -> Json:
        """Returns the event."""
        before = on_the_wire(message)
        message.update(content)
        return self._hidden_event(
            message, "message_changed", message=on_the_wire(message), previous_message=before
        )

    def remove(self, message: Json) -> Json:
        """Returns the event. A thread's first message leaves a tombstone, which counts as a change."""
        if message.get("reply_count"):
            tombstone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            return self.change(message, tombstone | {"blocks": [], "hidden": True})
        self.channels[message["channel"]].remove(message)
        before = on_the_wire(message)
        return self._hidden_event(
            message, "message_deleted", deleted_ts=message["ts"], previous_message=before
        )

    def _hidden_event(self, about: Json, subtype: str, **fields: object) -> Json:
        self.touch()
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self.new_ts(), **fields}
        return self.message_event(event | only(about, "channel"))

    def message_event(self, message: Json) -> Json:
        channel = self.channels[message["channel"]]
        where = {"channel": channel.id, "channel_type": channel.kind, "event_ts": message["ts"]}
        return on_the_wire(message) | where

    def mark(self, message: Json, user: str, name: str, added: bool) -> Json:
        """Adds or removes a reaction, and returns the event."""
        reactions = {each["name"]: each["users"] for each in message.get("reactions", [])}
        users = reactions.get(name, [])
        if added == (user in users):
            raise Refused("already_reacted" if added else "no_reaction")
        reactions[name] = [*users, user] if added else [each for each in users if each != user]
        message["reactions"] = [{"name": k, "users": v, "count": len(v)} for k, v in reactions.items() if v]
        self.touch()
        return {
            "type": "reaction_added" if added else "reaction_removed",
            "user": user,
            "reaction": name,
            "item_user": message["user"],
            "item": {"type": "message", **only(message, "channel", "ts")},
            "event_ts": self.new_ts(),
        }

    async def emit(self, *events: Json) -> None:
        subscribed = [event for event in events if self._is_subscribed(event)]
        await asyncio.gather(*(self.delivery.send_event(self._wrap(event)) for event in subscribed))

    def echo(self, event: Json) -> None:
        """An app hears of its own doings too."""
        self.delivery.background.start(self.emit(event))

    def _is_subscribed(self, event: Json) -> bool:
        name = event["type"]
        if name == "message":
            kind = event["channel_type"]
            name = f"message.{kind}" if kind in ("im", "mpim") else f"message.{kind}s"
        return self.subscriptions is None or name in self.subscriptions

    def _wrap(self, event: Json) -> Json:
        channel = self.channels.get(event.get("item", event).get("channel"))
        return {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "context_team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event": event,
            "event_id": self.new_id("Ev"),
            "event_time": int(time.time()),
            "authorizations": [
                {"enterprise_id": None, "team_id": TEAM_ID, "user_id": BOT_USER_ID, "is_bot": True}
            ],
            "is_ext_shared_channel": bool(channel and channel.shared),
        }
