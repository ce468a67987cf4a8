"""Who the curators are, and the direct messages that call them to the queue."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.errors import TallyError
from agent.gold import entries
from agent.gold.review.visibility import view_of
from agent.present.text import one_line, shorten
from agent.store.gold import gold
from agent.warehouse.access import Access
from handlers.desk import Desk
from handlers.inbox.entry import Entry
from handlers.slack.api import SlackRefused
from handlers.slack.people import USER_GROUP, NotAdmitted, Unidentified

MOST_LISTED = 5


@dataclass(frozen=True)
class Curator:
    id: str
    access: Access
    time_zone: str


async def as_curator(desk: Desk, user: str) -> Curator:
    person = await desk.people.identify(user)
    if not await desk.people.is_curator(user):
        raise TallyError("Only a curator can do this.")
    return Curator(user, await desk.access(person), person.time_zone)


async def tell_of_complaint(desk: Desk, gold_id: str, news: str) -> None:
    """Once, however many complain, until a curator has ruled on the entry again."""
    entry = await desk.gold.review.get(gold_id)
    await _tell(desk, f"complaint:{entry.id}:{entry.reviewed_at}", news, [entry])


async def tell_of_suspensions(desk: Desk, action: str, gold_ids: Sequence[str]) -> None:
    if suspended := await desk.gold.entries(gold.c.id.in_(gold_ids), gold.c.status == "suspended"):
        news = "I have suspended verified queries that no longer run."
        await _tell(desk, f"suspended:{action}", news, suspended)


async def _tell(desk: Desk, key: str, news: str, about: Sequence[entries.Entry]) -> None:
    for user in await _everyone(desk):
        if text := await _text_for(desk, user, news, about):
            dm = await desk.audience.dm(user)
            await desk.queue.add(Entry(f"{key}:{user}", "note", user, dm, dm.session, text))


async def _text_for(desk: Desk, user: str, news: str, about: Sequence[entries.Entry]) -> str:
    try:
        access = await desk.access(await desk.people.identify(user))
    except NotAdmitted as refusal:
        return _text(news, ()) if isinstance(refusal, Unidentified) else ""
    async with desk.store.read() as db:
        view = await view_of(db, desk.warehouse, access)
    visible = [entry for entry in about if view.shows(entry.id, entry.sql)]
    return _text(news, visible) if visible else ""


def _text(news: str, about: Sequence[entries.Entry]) -> str:
    # Someone's own question is not quoted, since they may yet take it back.
    lines = [f"• {shorten(one_line(e.question), 200)}" for e in about if e.status in entries.TRUSTED]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"• and {len(lines) - MOST_LISTED:,} more"]
    return "\n".join([news, *lines, "The queue is in my Home tab."])


async def _everyone(desk: Desk) -> set[str]:
    groups = set(filter(USER_GROUP.fullmatch, desk.team.curators))
    users = set(desk.team.curators) - groups
    for group in groups:
        with suppress(SlackRefused):
            users.update(await desk.people.members_of(group))
    return users
