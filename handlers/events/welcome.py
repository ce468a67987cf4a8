"""First contact: `help`, an empty mention and Slack's suggested prompts."""

import re
from contextlib import suppress

from slack_bolt.async_app import AsyncApp

from agent.answer import Answer
from agent.present.text import shorten
from agent.question import Asker
from agent.warehouse.errors import WarehouseDown
from handlers.desk import Desk
from handlers.inbox.entry import Entry
from handlers.slack.api import Json, attempt
from handlers.slack.people import NotAdmitted

HELP = re.compile(
    r"\W*(help( me)?|hi|hello|hey|what can (you do|i ask( you)?)|how do(es this work| i use (you|this)))?\W*",
    re.IGNORECASE,
)
OVERVIEW_QUESTION = "What data do you have?"
INTRODUCTION = """\
I answer questions from your team's database, with a table, a chart and the SQL.
• Mention me in a channel, or send me a direct message.
{skills}
• React with 👍 or 👎, and I get better.
Try one of these:"""
WITH_A_MODEL = """\
• Follow up in the thread, with no mention: “by month”, “as a line chart”, “send as Excel”.
• Set up a schedule or an alert: “send me this every Monday at 9”, “tell me if it passes 50”."""
WITH_NO_MODEL = "• No model is set, so I answer verified questions only. Follow-ups and schedules need one."


def wants_help(text: str) -> bool:
    return len(text) < 40 and HELP.fullmatch(text) is not None


async def welcome(desk: Desk, asker: Asker, entry: Entry) -> Answer:
    # In a channel, offer only what anyone may ask, since a question can itself give something away.
    suggestions = await _suggestions(desk, asker if entry.place.is_dm else Asker())
    text = INTRODUCTION.format(skills=WITH_A_MODEL if desk.analyst.consultant else WITH_NO_MODEL)
    return Answer(entry.answer_id, "answered", text, asker=asker.id, suggestions=suggestions)


def register(app: AsyncApp, desk: Desk) -> None:
    async def is_messages_tab(event: Json) -> bool:
        return event.get("tab") == "messages"

    @app.event("app_home_opened", matchers=[is_messages_tab])
    async def messages_opened(event: Json) -> None:
        with suppress(NotAdmitted):
            questions = await _suggestions(desk, await desk.people.identify(event["user"]))
            prompts = [{"title": shorten(text, 60), "message": text} for text in questions]
            method = desk.client.assistant_threads_setSuggestedPrompts
            await attempt(method, channel_id=event["channel"], prompts=prompts)


async def _suggestions(desk: Desk, asker: Asker) -> tuple[str, ...]:
    try:
        verified = await desk.gold.suggestions(await desk.access(asker), limit=3)
    except WarehouseDown:
        verified = []
    return (*verified, OVERVIEW_QUESTION)
