"""Confirm and Cancel under a proposal. The asker's press is the only way that a schedule is made."""

from slack_bolt.async_app import AsyncApp

from agent.answer import Answer
from agent.errors import TallyError
from agent.present.phrases import say
from agent.schedules.plan import Plan
from agent.schedules.timetable import Timetable
from agent.schedules.wording import moment_text
from agent.store.schema import now
from handlers.desk import Desk
from handlers.events.buttons import EXPIRED, Press, on_press, replace_buttons
from handlers.schedules.blocks import PROPOSAL


def register(app: AsyncApp, desk: Desk) -> None:
    on_press(app, desk, PROPOSAL, _decide, durable=True)


async def _decide(desk: Desk, press: Press) -> None:
    """Each run checks the owner's access, so this needs only the store."""
    press.require_asker()
    answer = await desk.history.get(press.post.answer_id)
    if answer is None or not answer.proposal:
        raise TallyError(EXPIRED)
    verdict = await (_confirm(desk, press, answer) if press.detail == "confirm" else _cancel(desk, answer))
    if not verdict:
        raise TallyError(say(answer.language, "This is settled already. Your schedules are in my Home tab."))
    desk.queue.background.start(replace_buttons(desk, press, PROPOSAL, verdict))


async def _confirm(desk: Desk, press: Press, answer: Answer) -> str:
    plan, moment = Plan.from_json(answer.proposal), now()
    origin = await desk.inbox.get(press.post.entry_id)  # the proposal itself may have gone to the DM
    if origin is None:
        raise TallyError(EXPIRED)
    channel = origin.place.channel if plan.here and not origin.place.is_dm else None
    if not await Timetable(desk.store).create(answer.id, press.user, channel, plan, moment):
        return ""
    return say(
        answer.language,
        "✓ Confirmed. The first run is on {moment}. Pause or delete it in my Home tab.",
        moment=moment_text(plan.cadence.next_after(moment), plan.cadence, plan.language),
    )


async def _cancel(desk: Desk, answer: Answer) -> str:
    cancelled = await Timetable(desk.store).cancel(answer.id, now())
    return say(answer.language, "Cancelled. Nothing is scheduled.") if cancelled else ""
