"""A person's schedules in the App Home."""

import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.schedules.timetable import Schedule, Timetable
from agent.schedules.wording import cadence_text, condition_text, moment_text
from agent.store.schema import now
from handlers.blocks.text import Block, actions, button, plain, section, small
from handlers.desk import Desk
from handlers.slack.api import Json

ACTION = "schedule"
NONE_YET = (
    "You have none. Under an answer, say “send me this every Monday at 9”. "
    "Or ask “tell me if refunds pass 50 a day”."
)
TROUBLES = {
    "failing": "⚠️ Its last run failed.",
    "stale": "⚠️ Its last run found no fresh data.",
    "owner": "It was paused when your account lost access to Tally.",
}
SURE = {
    "title": plain("Delete this schedule?", 100),
    "text": plain("It stops for good. What it has posted stays.", 300),
    "confirm": plain("Delete", 30),
    "deny": plain("Cancel", 30),
}


async def home_blocks(desk: Desk, user_id: str) -> list[Block]:
    schedules = await Timetable(desk.store).of(user_id)
    listed = [block for schedule in schedules for block in _listed(schedule)]
    return [{"type": "header", "text": plain("Schedules and alerts", 150)}, *(listed or [small(NONE_YET)])]


def register_home_buttons(
    app: AsyncApp, desk: Desk, republish: Callable[[Desk, str], Awaitable[None]]
) -> None:
    timetable = Timetable(desk.store)

    @app.action(re.compile(rf"^{ACTION}:(pause|resume|delete)$"))
    async def pressed(ack: AsyncAck, body: Json, action: Json) -> None:
        """The timetable changes a schedule only for its owner."""
        user, schedule_id = body["user"]["id"], action.get("value", "")
        match action["action_id"].partition(":")[2]:
            case "pause":
                await timetable.pause(schedule_id, user)
            case "resume":
                await timetable.resume(schedule_id, user, now())
            case "delete":
                await timetable.delete(schedule_id, user)
        await ack()
        await republish(desk, user)


def _listed(schedule: Schedule) -> list[Block]:
    plan, verb = schedule.plan, "resume" if schedule.paused else "pause"
    lines = [f"“{plan.question}”"]
    if plan.condition:
        state = " (true at the last check)" if schedule.progress.met else ""
        lines.append(f"🔔 Alert when: {condition_text(plan.condition, 'en')}{state}")
    # A channel's id comes from Slack, and only mrkdwn turns it into a name.
    where = f"In <#{schedule.channel}>" if schedule.channel else "In a direct message"
    when = f"{where}, {cadence_text(plan.cadence, 'en')}"
    fields = [{"type": "mrkdwn", "text": when, "verbatim": True}, plain(_status(schedule))]
    buttons = actions(
        button(verb.title(), f"{ACTION}:{verb}", schedule.id),
        button("Delete", f"{ACTION}:delete", schedule.id) | {"confirm": SURE},
        block_id=f"{ACTION}:{schedule.id}",
    )
    return [section("\n".join(lines)) | {"fields": fields}, buttons]


def _status(schedule: Schedule) -> str:
    cadence = schedule.plan.cadence
    state = f"Next: {moment_text(schedule.wake_at, cadence, 'en')}" if schedule.wake_at else "Paused"
    return f"{state}\n{TROUBLES.get(schedule.progress.trouble, '')}".strip()
