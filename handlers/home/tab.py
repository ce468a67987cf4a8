"""Gathering and publishing one person's Home, under their own policy."""

from datetime import timedelta

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.errors import TallyError
from agent.store.schema import now
from agent.usage import totals_since
from agent.warehouse.access import Access
from handlers.blocks.text import Block, section
from handlers.desk import Desk
from handlers.home import blocks
from handlers.schedules.home import home_blocks, register_home_buttons
from handlers.slack.api import Json, attempt


def register(app: AsyncApp, desk: Desk) -> None:
    register_home_buttons(app, desk, publish)

    async def is_home_tab(event: Json) -> bool:
        return event.get("tab") == "home"

    @app.event("app_home_opened", matchers=[is_home_tab])
    async def opened(event: Json) -> None:
        await publish(desk, event["user"])

    @app.action(blocks.FORGET)
    async def forgot(ack: AsyncAck, body: Json, action: Json) -> None:
        await desk.knowledge.preferences.forget(body["user"]["id"], action["value"])
        await ack()
        await publish(desk, body["user"]["id"])

    @app.action(blocks.PAGE)
    async def paged(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        await publish(desk, body["user"]["id"], start=int(action["value"]))


async def publish(desk: Desk, user: str, warning: str = "", start: int = 0) -> None:
    """Someone who may not ask is told only that, in place of anything that their Home held before."""
    try:
        access = await desk.access(await desk.people.identify(user))
        shown = [section(f"⚠️ {warning}")] if warning else []
        if await desk.people.is_curator(user):
            shown += await _for_curator(desk, user, access, start)
        shown += await _for_everyone(desk, user, access)
    except TallyError as error:
        shown = [section(str(error))]
    await attempt(desk.client.views_publish, user_id=user, view={"type": "home", "blocks": shown})


async def _for_curator(desk: Desk, user: str, access: Access, start: int) -> list[Block]:
    waiting = await desk.gold.queue.waiting(access, limit=start + blocks.PAGE_SIZE + 1)
    totals = await totals_since(desk.store, now() - timedelta(blocks.USAGE_DAYS))
    return [
        *blocks.queue(waiting, start),
        *blocks.rulings(await desk.gold.review.latest(user, access, blocks.MOST_RULINGS)),
        *blocks.usage(totals, desk.prices),
    ]


async def _for_everyone(desk: Desk, user: str, access: Access) -> list[Block]:
    knowledge = desk.knowledge
    return [
        *blocks.what_to_ask(await desk.gold.suggestions(access, limit=blocks.MOST_SUGGESTIONS)),
        *await home_blocks(desk, user),
        *blocks.preferences(await knowledge.preferences.list(user)),
        *blocks.what_is_known(knowledge.overview(access), await knowledge.glossary.terms(access)),
    ]
