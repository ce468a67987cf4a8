"""👍 and 👎 on an answer or its chart."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncApp

from agent.answer import Answer
from agent.question import Asker
from handlers.desk import Desk
from handlers.inbox.posts import Post
from handlers.slack.api import Json
from handlers.slack.people import NotAdmitted

THUMBS = {"+1": True, "thumbsup": True, "thumbsup_all": True, "-1": False, "thumbsdown": False}


@dataclass(frozen=True)
class Reaction:
    emoji: str  # without its skin tone
    added: bool
    by: Asker
    answer: Answer
    post: Post
    mark: str  # tells apart one person's several reactions to the same answer


OnReaction = Callable[[Desk, Reaction], Awaitable[None]]


async def count_vote(desk: Desk, reaction: Reaction) -> None:
    if (up := THUMBS.get(reaction.emoji)) is not None:
        change = desk.gold.vote if reaction.added else desk.gold.withdraw
        await change(reaction.answer, reaction.by.id, up, mark=reaction.mark)


def register(app: AsyncApp, desk: Desk, *listeners: OnReaction) -> None:
    """Bolt runs only the first listener that matches, so all that want reactions are called from here."""
    turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @app.event("reaction_added")
    @app.event("reaction_removed")
    async def reacted(event: Json) -> None:
        async with turns.setdefault(event["user"], asyncio.Lock()):  # or a removal could overtake its vote
            if reaction := await _read(desk, event):
                for listener in listeners:
                    await listener(desk, reaction)


async def _read(desk: Desk, event: Json) -> Reaction | None:
    item, me = event["item"], (await desk.people.me())["user_id"]
    if item.get("type") != "message" or event.get("item_user", me) != me:
        return None
    post = await desk.posts.at(item["channel"], item["ts"])
    # The line that points to a DM is no answer, and those who react to it have not seen one.
    answer = await desk.history.get(post.answer_id) if post and post.slot != "notice" else None
    if post is None or answer is None:
        return None
    try:
        person = await desk.people.identify(event["user"])
    except NotAdmitted:
        return None
    emoji, added = event["reaction"].partition("::")[0], event["type"] == "reaction_added"
    return Reaction(emoji, added, person, answer, post, f"{item['ts']}:{event['reaction']}")
