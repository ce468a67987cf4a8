"""Charts and files. They follow their answer as entries of their own, so they never delay or lose it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

import structlog

from agent.answer import Answer, ChartKind, FileFormat
from agent.errors import TallyError
from agent.present.charts import draw_chart, plan_chart
from agent.present.exports import export
from agent.present.numbers import Style
from agent.present.phrases import say
from agent.question import Asker
from agent.store.database import StoreDown
from handlers.blocks.answer import AnswerMessage, chart_message
from handlers.blocks.text import escape, label, line
from handlers.desk import Desk
from handlers.inbox.entry import Entry, Kind, Place
from handlers.inbox.posts import Post
from handlers.replies.discretion import Discretion
from handlers.replies.sender import Sender, remove, whisper
from handlers.slack.api import Json, SlackDown, SlackRefused, attempt, call

log = structlog.get_logger()

MOST_ATTEMPTS = 3
ALT_TEXT_LENGTH = 1000
FILE_NAME_LENGTH = 50
PROCESSING_SECONDS = (0.3, 0.6, 1.2, 2.4)  # Slack rejects an image block until it has processed the upload


async def order(desk: Desk, entry: Entry, message: AnswerMessage, post: Post) -> None:
    """Queue what goes with an answer: its charts, the file that was asked for, a CSV of whatever was cut."""
    answer = message.answer
    for number, part in enumerate(answer.parts):
        wanted: dict[Kind, str] = {"chart": ""} if plan_chart(part, message.style) else {}
        if part.result.rows and (answer.export or message.grids[number].left_out):
            wanted["file"] = answer.export or "csv"
        for kind, form in wanted.items():
            ordered = post.attachment(f"{kind}:{entry.id}:{number}", kind, f"{number}:{form}", entry.asker)
            await desk.queue.add(replace(ordered, shared=entry.shared))


async def send(sender: Sender) -> None:
    desk, entry = sender.desk, sender.entry
    number, _, form = entry.text.partition(":")
    asker, answer = await desk.people.identify(entry.asker), await desk.history.get(entry.answer_id)
    if answer is None or sender.done:
        return
    try:
        if entry.kind == "chart":
            await _send_chart(sender, answer, int(number), cast(ChartKind, form) or None)
        else:
            await _send_file(sender, answer, int(number), cast(FileFormat, form), asker)
    except TallyError as error:
        if isinstance(error, StoreDown) or (isinstance(error, SlackDown) and entry.attempts < MOST_ATTEMPTS):
            raise
        log.warning("attachment_failed", kind=entry.kind, exc_info=error)
        if not sender.done:
            excuse = say(answer.language, "I could not attach the chart or file. {reason}", reason=error)
            await whisper(desk, entry.asker, entry.place, line(excuse))


async def _send_chart(sender: Sender, answer: Answer, number: int, kind: ChartKind | None) -> None:
    """With a kind, the asker chose it from the menu, and it takes the place of the last chart."""
    desk, slot, place = sender.desk, f"chart:{number}", sender.entry.place
    style = Style(answer.language, desk.team.currency)
    if kind != "none" and (plan := plan_chart(answer.parts[number], style, kind)):
        upload = {
            "content": await draw_chart(plan),
            "title": say(answer.language, "Chart"),
            "alt_txt": label(plan.alt_text, ALT_TEXT_LENGTH),
        }
        place = await sender.place_for(answer)
        if not await _show_image(sender, slot, place, upload):
            await sender.file(number, place, "chart", "png", **upload)
    if kind:
        for old in await desk.posts.of_answer(answer.id):
            if old.slot == slot and old.channel == place.channel and old.entry_id != sender.entry.id:
                await remove(desk, old)


async def _show_image(sender: Sender, slot: str, place: Place, upload: Json) -> bool:
    """An image block is the better form: its message is known at once, so a reaction to it counts."""
    client = sender.desk.client
    try:
        file_id = (await call(client.files_upload_v2, filename="chart.png", **upload))["files"][0]["id"]
    except SlackRefused:
        return False
    message = chart_message(file_id, upload["title"], upload["alt_txt"])
    for seconds in (0, *PROCESSING_SECONDS):
        await asyncio.sleep(seconds)
        with suppress(SlackRefused):
            await sender.message(slot, place, message, file_id)
            return True
    await attempt(client.files_delete, file=file_id)
    return False


async def _send_file(sender: Sender, answer: Answer, number: int, form: FileFormat, asker: Asker) -> None:
    desk, result, language = sender.desk, answer.parts[number].result, answer.language
    access = await desk.access(asker)
    query = desk.warehouse.check(result.sql, access)
    if not query.groups <= answer.groups:  # run again with wider rights, it may hold more than the answer did
        personal = answer.personal or query.personal
        answer = replace(answer, groups=answer.groups | query.groups, personal=personal)
    discretion = await Discretion.about(desk, sender.entry, answer)
    subject = "" if discretion.forbids(answer.question) else answer.question
    async with export(result, form, desk.warehouse, access, asker.time_zone, language) as file:
        name = file.path.stem.replace("result", _file_name(subject), 1)
        place, note = await sender.place_for(answer), escape(file.note) or None
        await sender.file(number, place, name, form, file=str(file.path), initial_comment=note)
    if place != sender.entry.place:
        notice = line(say(language, "I have replied in a direct message."))
        await whisper(desk, asker.id, sender.entry.place, notice)


def _file_name(question: str) -> str:
    return "-".join(re.findall(r"\w+", question.lower()))[:FILE_NAME_LENGTH].strip("-") or "result"
