"""Charts and files. They follow their answer as entries of their own, so they never delay or lose it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

import structlog

from agent.answer import Answer, ChartKind, FileFormat
from agent.errors import TallyError
from agent.present.chart_plan import plan_chart
from agent.present.charts import draw_chart
from agent.present.exports import export
from agent.present.numbers import Style
from agent.present.phrases import say
from agent.question import Asker
from agent.store.database import StoreDown
from handlers.blocks.answer import chart_message
from handlers.blocks.text import escape, label, line
from handlers.desk import Desk
from handlers.inbox.entry import Entry, Kind, Place, attachment
from handlers.inbox.posts import Post
from handlers.replies.sender import Sender, remove, whisper
from handlers.slack.api import Json, SlackDown, SlackRefused, attempt, call

log = structlog.get_logger()

MOST_ATTEMPTS = 3
PROCESSING_SECONDS = (0.3, 0.6, 1.2, 2.4)  # Slack rejects an image block until it has processed the upload


async def order(desk: Desk, entry: Entry, answer: Answer, post: Post, cut_parts: list[int]) -> None:
    """Queue what goes with an answer: its charts, the file that was asked for, a CSV of whatever was cut."""
    style, place = Style(answer.language, desk.team.currency), Place(post.channel, post.thread_ts)
    for number, part in enumerate(answer.parts):
        wanted: dict[Kind, str] = {"chart": ""} if plan_chart(part, style) else {}
        if part.result.rows and (answer.export or number in cut_parts):
            wanted["file"] = answer.export or "csv"
        for kind, form in wanted.items():
            key, text = f"{kind}:{entry.id}:{number}", f"{number}:{form}"
            ordered = attachment(key, kind, text, answer.id, entry.asker, place)
            await desk.queue.add(replace(ordered, shared=entry.shared))


async def send(desk: Desk, sender: Sender) -> None:
    entry = sender.entry
    number, _, form = entry.text.partition(":")
    asker, answer = await desk.people.identify(entry.asker), await desk.history.get(entry.answer_id)
    if answer is None or sender.done:
        return
    try:
        if entry.kind == "chart":
            await _send_chart(desk, sender, answer, int(number), cast(ChartKind, form) or None)
        else:
            await _send_file(desk, sender, answer, int(number), cast(FileFormat, form), asker)
    except TallyError as error:
        if isinstance(error, StoreDown) or (isinstance(error, SlackDown) and entry.attempts < MOST_ATTEMPTS):
            raise
        log.warning("attachment_failed", kind=entry.kind, exc_info=error)
        if not sender.done:
            excuse = say(answer.language, "I could not attach the chart or file. {reason}", reason=error)
            await whisper(desk, entry.asker, entry.place, line(excuse))


async def _send_chart(
    desk: Desk, sender: Sender, answer: Answer, number: int, kind: ChartKind | None
) -> None:
    slot, place = f"chart:{number}", sender.entry.place
    plan = (
        None
        if kind == "none"
        else plan_chart(answer.parts[number], Style(answer.language, desk.team.currency), kind)
    )
    if plan:
        picture = await draw_chart(plan)
        place = await _place_for(desk, sender, answer)
        upload = {
            "content": picture,
            "title": say(answer.language, "Chart"),
            "alt_txt": label(plan.alt_text, 1000),
        }
        if not await _show_image(desk, sender, slot, place, upload, answer.language):
            await sender.file(number, place, "chart", "png", **upload)
    if kind:
        for old in await desk.posts.of_answer(answer.id):
            if old.slot == slot and old.channel == place.channel and old.entry_id != sender.entry.id:
                await remove(desk, old)


async def _show_image(
    desk: Desk, sender: Sender, slot: str, place: Place, upload: Json, language: str
) -> bool:
    """An image block is the better form: its message is known at once, so a reaction to it counts."""
    try:
        file_id = (await call(desk.client.files_upload_v2, filename="chart.png", **upload))["files"][0]["id"]
    except SlackRefused:
        return False
    for seconds in (0, *PROCESSING_SECONDS):
        await asyncio.sleep(seconds)
        with suppress(SlackRefused):
            await sender.message(slot, place, chart_message(file_id, upload["alt_txt"], language), file_id)
            return True
    await attempt(desk.client.files_delete, file=file_id)
    return False


async def _send_file(
    desk: Desk, sender: Sender, answer: Answer, number: int, form: FileFormat, asker: Asker
) -> None:
    result, access = answer.parts[number].result, await desk.access(asker)
    query = desk.warehouse.check(result.sql, access)
    if not query.groups <= answer.groups:  # run again with wider rights, it may hold more than the answer did
        answer = replace(
            answer, groups=answer.groups | query.groups, personal=answer.personal or query.personal
        )
    language = answer.language
    async with export(result, form, desk.warehouse, access, asker.time_zone, language) as file:
        words = "-".join(re.findall(r"\w+", answer.question.lower()))[:50].strip("-")
        name = file.path.stem.replace("result", words or "result", 1)
        place = await _place_for(desk, sender, answer)
        await sender.file(
            number, place, name, form, file=str(file.path), initial_comment=escape(file.note) or None
        )
    if place != sender.entry.place:
        await whisper(
            desk, asker.id, sender.entry.place, line(say(language, "I have replied in a direct message."))
        )


async def _place_for(desk: Desk, sender: Sender, answer: Answer) -> Place:
    await sender.confirm()
    entry = sender.entry
    return entry.place if entry.shared else await desk.audience.place_for(answer, entry.place, entry.asker)
