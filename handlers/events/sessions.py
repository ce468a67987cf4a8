"""Which conversation a new question belongs to."""

from agent.store.schema import now
from handlers.desk import Desk
from handlers.inbox.entry import Place


async def find_session(desk: Desk, place: Place, ts: str | None) -> tuple[str, str | None]:
    """The session for a message, and the answer from another session that it follows, if any."""
    if ts != place.thread_ts:
        return await _in_thread(desk, place)
    if place.is_dm:
        return await _at_top_of_dm(desk, place)
    return place.session, None


async def _in_thread(desk: Desk, place: Place) -> tuple[str, str | None]:
    last = await desk.posts.last_answer(place)
    return place.session, last.answer_id if last and last.session != place.session else None


async def _at_top_of_dm(desk: Desk, place: Place) -> tuple[str, str | None]:
    """Carry on from the last message at the top level: the asker's own, or an answer that was sent here."""
    since, fresh = now() - desk.dm_idle, f"{place.session}:top"
    asked = await desk.inbox.last_top_level(place.channel, since)
    sent = await desk.posts.last_answer(Place(place.channel))
    if sent and sent.created_at >= (asked.created_at if asked else since):
        return fresh, sent.answer_id
    return asked.session if asked else fresh, None
