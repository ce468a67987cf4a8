"""The page in a real browser, showing whatever an app posts."""

import pytest
from fastapi import FastAPI
from playwright.async_api import expect
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from bot.playground.page import add_playground
from bot.playground.visitor import CHANNEL, YOU, furnish
from bot.serve import HttpServer
from tests.bot.playground.browser import visiting
from tests.bot.playground.test_delivery import BUTTON, MENU, MODAL, plain

HOSTILE = "<img src=x onerror=alert(1)> *a* &amp; <!channel> <javascript:alert(1)|b>"
CONFIRM = {"title": plain("Sure?"), "text": plain("Really"), "confirm": plain("Yes"), "deny": plain("No")}


@pytest.fixture
async def heard(slack, client):
    """What an app that acknowledges everything has been sent."""
    app, heard = AsyncApp(client=client, signing_secret=slack.signing_secret), []

    @app.use
    async def listen(body, ack):
        heard.append(body.get("event", body))
        if body["type"] == "block_actions" and "view" in body:
            await client.views_open(trigger_id=body["trigger_id"], view=MODAL)
        return await ack()

    handler = AsyncSocketModeHandler(app, slack.app_token)
    await handler.connect_async()
    yield heard
    await handler.close_async()


@pytest.fixture
async def page(slack, heard):
    async def welcome():
        return {"topic": "Topic", "hint": "Hint", "questions": [HOSTILE]}

    furnish(slack)
    slack.trigger_seconds = 60
    add_playground(app := FastAPI(), slack, welcome)
    async with (
        HttpServer(app).listening("127.0.0.1", 0) as port,
        visiting(f"http://127.0.0.1:{port}") as page,
    ):
        yield page


async def test_text_stays_text_wherever_it_is_shown(page, client):
    run = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": HOSTILE}]}
    markup = "*bold* &lt;b&gt; `a_b_c` <javascript:alert(1)|trap> <https://example.com|site>"
    blocks = [
        {"type": "section", "text": plain(HOSTILE)},
        {"type": "context", "elements": [plain(HOSTILE)]},
        {"type": "table", "rows": [[{"type": "raw_text", "text": HOSTILE}]]},
        {"type": "rich_text", "elements": [run]},
        {"type": "actions", "elements": [BUTTON | {"text": plain(HOSTILE)}]},
        {"type": "section", "text": {"type": "mrkdwn", "text": markup}},
    ]
    await client.chat_postMessage(channel=CHANNEL, text="a", blocks=blocks)

    message = page.locator("article > .blocks")
    await expect(message.get_by_text(HOSTILE, exact=True)).to_have_count(5)
    await expect(message.locator(".section").last).to_have_text("bold <b> a_b_c trap site")
    await expect(message.locator("b, a, img")).to_have_text(["bold", "site"])
    await expect(page.locator("#starters")).to_have_text(HOSTILE)


async def test_controls_send_what_slack_would_send(page, slack, client, heard):
    actions = [{"type": "actions", "elements": [BUTTON | {"confirm": CONFIRM}, MENU]}]
    await client.chat_postEphemeral(channel=CHANNEL, user=YOU, text="a", blocks=actions)
    await expect(page.get_by_text("Only visible to you")).to_be_visible()
    for choice in ("No", "Yes"):
        await page.get_by_role("button", name="Press").click()
        await page.get_by_role("button", name=choice, exact=True).click()
    await slack.wait_for(lambda: heard)
    await page.get_by_label("Choose…").select_option("csv")
    await slack.wait_for(lambda: len(heard) > 1)
    assert [each["actions"][0]["action_id"] for each in heard] == ["press", "pick"]

    home = {"type": "home", "blocks": [{"type": "section", "text": plain("Queue"), "accessory": BUTTON}]}
    await client.views_publish(user_id=YOU, view=home)
    await page.get_by_role("link", name="App Home").click()
    await page.locator("#home").get_by_role("button", name="Press").click()
    await page.get_by_label("Reason").fill("Refunds are missing")
    await page.get_by_role("dialog").get_by_role("button", name="Send").click()
    await expect(page.get_by_role("dialog")).to_be_hidden()
    assert heard[-1]["view"]["state"]["values"]["reason"]["why"]["value"] == "Refunds are missing"


async def test_a_question_can_be_stopped_edited_and_deleted(page, slack, client, heard):
    await page.get_by_label("Message", exact=True).fill("@Tally is orders.id < 5?")
    await page.keyboard.press("Enter")
    [question] = await slack.wait_for(lambda: slack.messages(CHANNEL))
    await client.agents_sessions_setStatus(channel_id=CHANNEL, thread_ts=question["ts"], status="processing")
    await page.get_by_role("button", name="Stop").click()
    await slack.wait_for(lambda: heard[-1]["type"] == "agent_session_stopped")

    await expect(page.locator("#messages")).not_to_contain_text("only when you mention @Tally")
    await page.locator("#messages").get_by_role("button", name="Edit").click()
    await expect(page.locator("dialog textarea")).to_have_value("@Tally is orders.id < 5?")
    await page.locator("dialog textarea").fill("never mind")
    await page.get_by_role("button", name="Save").click()
    await expect(page.locator("#replies")).to_contain_text("never mind")
    await expect(page.locator("#messages")).to_contain_text("only when you mention @Tally")

    await page.locator("#messages").get_by_role("button", name="Delete").click()
    await expect(page.locator("article")).to_have_count(0)
    await slack.wait_for(lambda: heard[-1].get("subtype") == "message_deleted")
