"""Modals, within Slack's three seconds for a trigger and for an acknowledgement."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.errors import TallyError
from handlers.blocks.text import Block, fit, plain, section
from handlers.desk import Desk
from handlers.slack.api import Json, attempt

INPUT_LENGTH = 3000
PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class Form:
    """A modal as someone left it."""

    user: str
    about: Json  # what Tally put in it, out of sight
    typed: dict[str, str]

    @classmethod
    def of(cls, body: Json) -> Form:
        view = body["view"]
        inputs = view["state"]["values"].items()
        typed = {name: (block[name].get("value") or "").strip() for name, block in inputs}
        return cls(body["user"]["id"], json.loads(view["private_metadata"]), typed)


def modal(title: str, blocks: list[Block], name: str = "", submit: str = "", **about: str) -> Json:
    view = {"type": "modal", "title": plain(title, 24), "close": plain("Close"), "blocks": blocks}
    form = {"callback_id": name, "submit": plain(submit, 24), "private_metadata": json.dumps(about)}
    return view | form if name else view


def saying(text: str) -> Json:
    return modal("Tally", [section(text)])


def text_box(
    name: str, label: str, hint: str, text: str = "", *, optional: bool = False, multiline: bool = True
) -> Block:
    element = {"type": "plain_text_input", "action_id": name, "multiline": multiline}
    element |= {"initial_value": fit(text, INPUT_LENGTH)} if text else {}
    words = {"label": plain(label), "hint": plain(hint, 2000)}
    return {"type": "input", "block_id": name, "optional": optional, "element": element, **words}


async def open_modal(desk: Desk, body: Json, build: Callable[[], Awaitable[Json]]) -> None:
    """The trigger is spent at once on an empty modal, since a look-up or a query may outlast it."""
    opened = await attempt(desk.client.views_open, trigger_id=body["trigger_id"], view=saying("One moment…"))
    if opened:
        await show(desk, opened["view"]["id"], build())


async def show(desk: Desk, view_id: str, next_view: Awaitable[Json]) -> None:
    await attempt(desk.client.views_update, view_id=view_id, view=await _or_reason(next_view))


def on_submit(
    app: AsyncApp, desk: Desk, name: str, handle: Callable[[Desk, Form], Coroutine[Any, Any, Json]]
) -> None:
    """`handle` gives what the modal shows next."""

    @app.view(name)
    async def submitted(ack: AsyncAck, body: Json) -> None:
        work = desk.queue.background.start(_or_reason(handle(desk, Form.of(body))))
        done, _ = await asyncio.wait([work], timeout=PATIENCE_SECONDS)
        await ack(response_action="update", view=work.result() if done else saying("Working on it…"))
        if not done:
            await asyncio.sleep(1)  # or the acknowledgement could arrive last, and hide the outcome
            await show(desk, body["view"]["id"], work)


async def _or_reason(view: Awaitable[Json]) -> Json:
    try:
        return await view
    except TallyError as error:
        return saying(str(error))
