"""The one person in the playground: what they see, and what they can do."""

import re
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, Field

from bot.playground.slack import FakeSlack
from bot.playground.slack.methods import views
from bot.playground.slack.wire import BOT_USER_ID, MAX_TEXT_CHARACTERS, Json, Refused

YOU = "U0YOU00000"
CHANNEL = "C0DATA0000"
MESSAGES_SHOWN = 100
MENTION = re.compile(r"(?<![\w.])@tally\b", re.IGNORECASE)
NO_RESPONSE = "Tally did not respond. Try again"

Typed = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)]


def furnish(slack: FakeSlack) -> None:
    slack.add_user(YOU, "You")
    slack.add_channel(CHANNEL, "data", [YOU])
    slack.dm(YOU)


def look(slack: FakeSlack, place: str, thread_ts: str | None) -> Json:
    """What the page shows of `place`: "channel", "dm" or "home"."""
    ids = {"channel": CHANNEL, "dm": slack.dm(YOU)}
    channel = slack.channels[ids.get(place, CHANNEL)]
    private = [each for each in slack.ephemerals if each["channel"] == channel.id]
    first = channel.messages.get(thread_ts or "")
    return {
        "version": slack.version,
        "you": YOU,
        "names": {id: user["name"] for id, user in slack.users.items()}
        | {CHANNEL: "data", ids["dm"]: "Tally"},
        "places": ids,
        "dm_count": len(slack.channels[ids["dm"]].messages),
        "messages": _in_order(channel.top_level(), private, None),
        "thread": first and [first, *_in_order(channel.replies(first["ts"]), private, thread_ts)],
        "working": {ts: text for (id, ts), text in slack.working.items() if id == channel.id},
        "prompts": slack.prompts.get(channel.id, []),
        "home": slack.homes.get(YOU) if place == "home" else None,
        "modal": slack.modal(YOU),
    }


def _in_order(messages: list[Json], private: list[Json], thread_ts: str | None) -> list[Json]:
    here = messages + [each for each in private if each.get("thread_ts") == thread_ts]
    return sorted(here, key=lambda message: message["ts"])[-MESSAGES_SHOWN:]


def set_time_zone(slack: FakeSlack, name: str) -> None:
    if name != slack.users[YOU]["tz"] and name in available_timezones():
        slack.users[YOU]["tz"] = name


class Open(BaseModel):
    do: Literal["open"]
    tab: Literal["home", "messages"]

    async def perform(self, slack: FakeSlack) -> None:
        await slack.open_home(YOU, self.tab)


class Say(BaseModel):
    do: Literal["say"]
    place: Literal["channel", "dm"]
    text: Typed
    thread_ts: str | None = None

    async def perform(self, slack: FakeSlack) -> Json:
        channel = slack.dm(YOU) if self.place == "dm" else CHANNEL
        return await slack.say(YOU, channel, _with_mentions(self.text), self.thread_ts)


class OnMessage(BaseModel):
    channel: str
    ts: str

    def message(self, slack: FakeSlack) -> Json:
        private = next((each for each in slack.ephemerals if each["ts"] == self.ts), None)
        return private or slack.channel(self.channel, YOU).find(self.ts)

    def own_message(self, slack: FakeSlack) -> Json:
        if self.message(slack)["user"] != YOU:
            raise Refused("cant_update_message", "You can change only your own messages")
        return self.message(slack)


class Edit(OnMessage):
    do: Literal["edit"]
    text: Typed

    async def perform(self, slack: FakeSlack) -> None:
        await slack.edit(self.own_message(slack), _with_mentions(self.text))


class Delete(OnMessage):
    do: Literal["delete"]

    async def perform(self, slack: FakeSlack) -> None:
        await slack.delete(self.own_message(slack))


class React(OnMessage):
    do: Literal["react", "unreact"]
    name: str = Field(max_length=100)

    async def perform(self, slack: FakeSlack) -> None:
        await (slack.react if self.do == "react" else slack.unreact)(YOU, self.message(slack), self.name)


class Stop(OnMessage):
    do: Literal["stop"]

    async def perform(self, slack: FakeSlack) -> None:
        await slack.stop(YOU, self.channel, self.ts)


class Click(OnMessage):
    do: Literal["click"]
    action_id: str
    value: str | None = None
    view_id: str | None = None
    channel: str = ""
    ts: str = ""

    async def perform(self, slack: FakeSlack) -> None:
        surface = views.find(slack, self.view_id) if self.view_id else self.message(slack)
        if not await slack.click(YOU, surface, self.action_id, self.value):
            raise Refused("not_acknowledged", NO_RESPONSE)


class Submit(BaseModel):
    do: Literal["submit"]
    view_id: str
    values: dict[str, str]

    async def perform(self, slack: FakeSlack) -> None:
        if await slack.submit(views.find(slack, self.view_id), self.values) is None:
            raise Refused("not_acknowledged", NO_RESPONSE)


class Close(BaseModel):
    do: Literal["close"]

    async def perform(self, slack: FakeSlack) -> None:
        slack.close_modal(YOU)


Deed = Open | Say | Edit | Delete | React | Stop | Click | Submit | Close


def _with_mentions(text: str) -> str:
    return MENTION.sub(f"<@{BOT_USER_ID}>", text)
