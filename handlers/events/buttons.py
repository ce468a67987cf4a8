"""The buttons on an answer. Each checks who pressed it."""

import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.answer import Answer
from agent.errors import TallyError
from agent.present.phrases import say
from agent.store.database import StoreDown
from handlers.blocks.answer import sql_message
from handlers.blocks.controls import Action
from handlers.blocks.text import line, small
from handlers.desk import Desk
from handlers.events.sessions import find_session
from handlers.inbox.entry import Entry, Kind, Place
from handlers.inbox.posts import Post
from handlers.replies.sender import whisper
from handlers.slack.api import Json, attempt

EXPIRED = "This answer is no longer kept. Please ask again."


@dataclass(frozen=True)
class Press:
    user: str
    post: Post  # the message that holds the button
    detail: str  # what follows the colon in the action's id
    value: str
    key: str  # the same if Slack delivers the press again
    message: Json

    def require_asker(self) -> None:
        if self.user != self.post.asker:
            raise TallyError("Only the person who asked can use this button.")


OnPress = Callable[[Desk, Press], Awaitable[None]]


def register(app: AsyncApp, desk: Desk) -> None:
    on_press(app, desk, Action.OPTION, _choose, durable=True)
    on_press(app, desk, Action.SUGGESTION, _ask_suggestion, durable=True)
    on_press(app, desk, Action.SQL, _show_sql)
    on_press(app, desk, Action.EXPORT, _export)
    on_press(app, desk, Action.CHART, _change_chart)
    on_press(app, desk, Action.SHARE, _share)
    on_press(app, desk, Action.DELETE, _delete, durable=True)


def on_press(app: AsyncApp, desk: Desk, name: str, handle: OnPress, durable: bool = False) -> None:
    """Handle a button on one of Tally's posts. A TallyError is shown to whoever pressed it.

    A durable handler only writes to the inbox, and does so before the press is acknowledged.
    """

    @app.action(re.compile(rf"^{name}(:.*)?$"))
    async def pressed(ack: AsyncAck, body: Json, action: Json) -> None:
        if not durable:
            await ack()
        try:
            await handle(desk, await _read(desk, body, action))
        except TallyError as error:
            if durable and isinstance(error, StoreDown):
                raise
            await ack()
            place = Place(body["channel"]["id"], (body.get("message") or {}).get("thread_ts"))
            await whisper(desk, body["user"]["id"], place, line(str(error)))
        await ack()


async def readable_answer(desk: Desk, press: Press) -> Answer:
    """The answer, if the presser may have more of it than the message shows."""
    person, answer = await desk.people.identify(press.user), await desk.history.get(press.post.answer_id)
    if answer is None:
        raise TallyError(EXPIRED)
    if answer.personal:
        press.require_asker()
    if answer.groups and not answer.groups <= (await desk.access(person)).groups:
        raise TallyError("This answer draws on data that you do not have access to.")
    return answer


async def _read(desk: Desk, body: Json, action: Json) -> Press:
    user, message = body["user"]["id"], body.get("message") or {}
    post = await desk.posts.at(body["channel"]["id"], message.get("ts") or body["container"]["message_ts"])
    if post is None:
        raise TallyError(EXPIRED)
    value = (action.get("selected_option") or action).get("value", "")
    moment = action.get("action_ts") or time.time()
    key = f"press:{post.channel}:{post.ts}:{user}:{action['action_id']}:{moment}"
    return Press(user, post, action["action_id"].partition(":")[2], value, key, message)


async def _choose(desk: Desk, press: Press) -> None:
    press.require_asker()
    answer_id = press.post.answer_id
    choice = replace(await _question(desk, press), key=f"option:{answer_id}", resumes=answer_id)
    if not await desk.queue.add(choice):
        raise TallyError("You have already chosen. To try something else, ask in the thread.")
    desk.queue.background.start(replace_buttons(desk, press, Action.OPTION, f"✓ {press.value}"))


async def replace_buttons(desk: Desk, press: Press, block_id: str, text: str) -> None:
    blocks = [small(text) if b.get("block_id") == block_id else b for b in press.message.get("blocks", ())]
    if blocks:
        changed = {"text": press.message.get("text"), "blocks": blocks, "parse": "none"}
        await attempt(desk.client.chat_update, channel=press.post.channel, ts=press.post.ts, **changed)


async def _ask_suggestion(desk: Desk, press: Press) -> None:
    """Anyone may: it becomes their question, under their own policy."""
    await desk.queue.add(replace(await _question(desk, press), standalone=True))


async def _question(desk: Desk, press: Press) -> Entry:
    post = press.post
    session, follows = (post.session, None) if post.session else await find_session(desk, post.thread, None)
    return Entry(press.key, "question", press.user, post.thread, session, press.value, follows=follows)


async def _show_sql(desk: Desk, press: Press) -> None:
    answer = await readable_answer(desk, press)
    await whisper(desk, press.user, press.post.place, sql_message(answer, press.user))


async def _export(desk: Desk, press: Press) -> None:
    answer = await readable_answer(desk, press)
    for number, part in enumerate(answer.parts):
        if part.result.rows:
            await _attach(desk, press, "file", f"{number}:{press.detail}")


async def _change_chart(desk: Desk, press: Press) -> None:
    press.require_asker()
    await readable_answer(desk, press)
    await _attach(desk, press, "chart", press.value)


async def _attach(desk: Desk, press: Press, kind: Kind, text: str) -> None:
    await desk.queue.add(press.post.attachment(f"{press.key}:{text}", kind, text, press.user))


async def _share(desk: Desk, press: Press) -> None:
    press.require_asker()
    answer = await readable_answer(desk, press)
    origin = await desk.inbox.get(press.post.entry_id)
    if origin is None:
        raise TallyError(EXPIRED)
    intro = say(answer.language, "Shared by the person who asked: “{question}”", question=answer.question)
    if not await desk.queue.deliver(answer, origin.place, f"share:{origin.id}", intro, shared=True):
        raise TallyError("You have already shared this answer.")
    await whisper(desk, press.user, press.post.place, line(say(answer.language, "Shared.")))


async def _delete(desk: Desk, press: Press) -> None:
    press.require_asker()
    desk.queue.wake(*await desk.inbox.withdraw(press.post.answer_id))
