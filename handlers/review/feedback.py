"""Saying what was wrong with an answer, and asking a curator."""

import re

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.answer import Answer
from agent.errors import TallyError
from agent.present.phrases import say
from handlers.blocks.controls import Action, ask_a_curator
from handlers.blocks.text import actions, button, line, section
from handlers.desk import Desk
from handlers.events.buttons import EXPIRED
from handlers.events.reactions import THUMBS, Reaction
from handlers.inbox.entry import Place
from handlers.replies.sender import whisper
from handlers.review.curators import tell_of_complaint
from handlers.review.modals import Form, modal, on_submit, open_modal, saying, text_box
from handlers.slack.api import Json

COMMENT = "comment"


def register(app: AsyncApp, desk: Desk) -> None:
    on_submit(app, desk, COMMENT, _send)

    @app.action(re.compile(f"^({COMMENT}|{Action.REFER})$"))
    async def pressed(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        answer_id, _, mark = action["value"].partition(" ")
        await open_modal(desk, body, lambda: _box(desk, body["user"]["id"], answer_id, mark))


async def offer_box(desk: Desk, reaction: Reaction) -> None:
    if not reaction.added or THUMBS.get(reaction.emoji) is not False:
        return
    answer, language = reaction.answer, reaction.answer.language
    text = say(language, "Sorry about that. A few words would help a curator to fix it.")
    explain = button(say(language, "Say what was wrong"), COMMENT, f"{answer.id} {reaction.mark}")
    blocks = [section(text), actions(explain, ask_a_curator(answer), block_id=COMMENT)]
    place = Place(reaction.post.channel, reaction.post.thread_ts)
    await whisper(desk, reaction.by.id, place, line(text) | {"blocks": blocks})
    if answer.gold_id:
        await tell_of_complaint(desk, answer.gold_id, "A verified answer got a 👎.")


async def _box(desk: Desk, user: str, answer_id: str, mark: str) -> Json:
    """With the mark of a 👎, the comment goes with that vote. With none, it asks a curator."""
    language = (await _answer_for(desk, user, answer_id)).language
    if mark:
        title, label = say(language, "Say what was wrong"), say(language, "What was wrong?")
    else:
        title, label = say(language, "Ask a curator"), say(language, "What do you need?")
    hint = say(language, "Curators will see this, with the question, the answer and its SQL.")
    box = text_box(COMMENT, label, hint, optional=not mark)
    return modal(title, [box], COMMENT, say(language, "Send"), answer=answer_id, mark=mark)


async def _send(desk: Desk, form: Form) -> Json:
    answer = await _answer_for(desk, form.user, form.about["answer"])
    if mark := form.about["mark"]:
        await desk.gold.vote(answer, form.user, False, form.typed[COMMENT], mark)
    else:
        gold_id = await desk.gold.refer(answer, form.user, form.typed[COMMENT])
        await tell_of_complaint(desk, gold_id, "Someone has asked for a curator.")
    return saying(
        say(answer.language, "Sent. If a curator corrects the answer, I will post it in the thread.")
    )


async def _answer_for(desk: Desk, user: str, answer_id: str) -> Answer:
    await desk.people.identify(user)
    if answer := await desk.history.get(answer_id):
        return answer
    raise TallyError(EXPIRED)
