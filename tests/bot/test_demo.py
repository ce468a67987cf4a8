"""The demo from end to end: the command, and a visit in a real browser."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import sqlite3
import sys
from pathlib import Path

import httpx
import pytest
from playwright.async_api import expect

import bot
from agent.errors import TallyError
from bot.demo import open_demo, run_demo
from bot.playground.slack import FakeSlack, links, pings
from bot.playground.visitor import CHANNEL, YOU
from bot.sample.shop import FIRST_QUESTION
from bot.serve import serving
from bot.settings import Settings
from bot.wiring import open_tally
from tests.bot.playground.browser import visiting
from tests.model_server import call

HOSTILE = "<img src=x onerror=alert(1)> <!channel> @here *a* https://example.com"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def own_database(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "own.db")) as db, db:
        db.executescript("CREATE TABLE notes (body TEXT, stars INT); CREATE TABLE salaries (amount INT)")
        db.executemany("INSERT INTO notes VALUES (?, ?)", [(HOSTILE, 5), ("Fine", 3)])
    return f"sqlite:///{tmp_path}/own.db"


@pytest.fixture
def demo_script(tmp_path):
    """scripts/demo, in a checkout whose environment is the one that the tests run in, installed already."""
    scripts = tmp_path / "checkout/scripts"
    scripts.mkdir(parents=True)
    (scripts / "install").write_text("#!/bin/sh\n")
    (scripts / "install").chmod(0o755)
    (scripts.parent / ".venv").symlink_to(sys.prefix)
    return shutil.copy(Path(bot.__file__).parents[1] / "scripts/demo", scripts)


@contextlib.asynccontextmanager
async def visit(viewport, **settings):
    settings = Settings(port=0, embedding_model="off", **settings)
    async with open_demo(settings) as demo, demo.serving() as url, visiting(url, viewport=viewport) as page:
        yield demo, page
        assert [call for call in demo.slack.refusals if not call.method.startswith("reactions.")] == []


async def send(page, box, text):
    await page.get_by_label(box, exact=True).fill(text)
    await page.keyboard.press("Enter")


async def test_a_visitor_asks_follows_up_exports_and_rates(model):
    sql = "SELECT channel, COUNT(*) AS orders FROM orders GROUP BY channel ORDER BY orders DESC"
    model.script(call("answer", sql=sql, headline="Most orders came through {channel}."))
    with_model = {"model": "scripted", "openai_base_url": model.url}
    async with visit({"width": 1280, "height": 900}, **with_model) as (demo, page):
        thread = page.locator("#replies")
        await send(page, "Message", f"@Tally {FIRST_QUESTION}")
        await expect(thread.locator("tbody tr")).to_have_count(12)
        await expect(thread.locator(".picture img")).not_to_have_js_property("naturalWidth", 0)
        assert model.requests == []

        await thread.get_by_role("button", name="Show SQL").click()
        await expect(thread.locator("pre")).to_contain_text("GROUP BY")
        await thread.get_by_role("button", name="CSV").click()
        async with page.expect_download() as download:
            await thread.locator("a.file").click()
        assert len((await (await download.value).path()).read_text("utf-8-sig").splitlines()) == 13

        await send(page, "Reply", "and how many orders came through each channel?")
        answer = thread.locator("article", has_text="Most orders came through")
        await expect(answer).to_be_visible()
        assert FIRST_QUESTION in model.prompt()

        await answer.get_by_label("Good answer").click()
        await expect(answer.locator(".reactions")).to_have_text("👍 1")
        await expect(page.locator("#working")).to_be_hidden()

        async def liked():
            return [item.sql for item in await demo.tally.gold.queue.listing() if item.up]

        assert await demo.slack.wait_for(liked) == [sql]


async def test_a_starter_question_is_answered_in_the_dm_on_a_phone_with_no_model():
    async with visit({"width": 375, "height": 700}) as (demo, page):
        await page.get_by_role("link", name="Tally", exact=True).click()
        await page.locator("#starters button").first.click()

        await expect(page.locator("#replies table")).to_be_visible()
        await expect(page.locator("#replies .picture img")).not_to_have_js_property("naturalWidth", 0)
        await expect(page.locator("#replies").get_by_text("Revenue peaked")).to_be_in_viewport(ratio=1)
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        assert demo.slack.messages(CHANNEL) == []


async def test_hostile_rows_in_ones_own_database_stay_text(model, own_database):
    model.script(call("answer", sql="SELECT body FROM notes ORDER BY stars DESC", headline="Best: {body}"))
    settings = {"warehouse_url": own_database, "model": "scripted", "openai_base_url": model.url}
    async with visit({"width": 1280, "height": 900}, **settings) as (demo, page):
        await send(page, "Message", "@Tally what do the <b>notes</b> say?")

        await expect(page.locator("#replies td").first).to_have_text(HOSTILE)
        await expect(page.locator("#replies .person p")).to_have_text("@Tally what do the <b>notes</b> say?")
        await expect(page.locator("#replies .bot > .blocks").locator("a, img, b")).to_have_count(0)
        replies = demo.slack.messages(CHANNEL, demo.slack.messages(CHANNEL)[0]["ts"])
        assert [pings(reply) | links(reply) for reply in replies] == [set()]


async def test_ones_own_database_keeps_its_policy_and_learns_nothing_of_the_shop(own_database):
    Path("tally.toml").write_text('hidden = ["salaries"]')
    async with open_demo(Settings(embedding_model="off")) as demo:
        assert (await demo.welcome())["questions"]

    async with open_demo(Settings(embedding_model="off", warehouse_url=own_database)) as demo:
        access = demo.tally.warehouse.access(frozenset({YOU}))
        assert "salaries" in access.hidden_names
        assert (await demo.welcome())["questions"] == []
        assert not await demo.tally.knowledge.glossary.terms(access)


async def test_the_real_server_has_no_playground(own_database):
    settings = Settings(embedding_model="off", warehouse_url=own_database)
    async with open_tally(settings) as tally, serving(tally) as app:
        http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        responses = [await http.get(path) for path in ("/healthz", "/", "/playground/state")]

    assert [response.status_code for response in responses] == [200, 404, 404]


async def test_a_port_that_is_taken_is_named(listener, own_database):
    port = listener.getsockname()[1]

    with pytest.raises(TallyError, match=f"{port}.*PORT"):
        await run_demo(Settings(port=port, embedding_model="off", warehouse_url=own_database))


async def test_the_command_answers_serves_and_leaves_real_services_alone(demo_script, listener, tmp_path):
    port = listener.getsockname()[1]
    listener.close()
    async with FakeSlack().running() as real_slack, httpx.AsyncClient() as http:
        environment = os.environ | {
            "PORT": str(port),
            "TALLY_EMBEDDING_MODEL": "off",
            "TALLY_API_TOKEN": "token",
            "TALLY_STORE_URL": f"sqlite:///{tmp_path}/real.db",
            "REDIS_URL": f"unix://{tmp_path}/redis.sock",
            "SLACK_API_URL": real_slack.api_url,
            "SLACK_BOT_TOKEN": real_slack.bot_token,
            "SLACK_APP_TOKEN": real_slack.app_token,
        }
        demo = await asyncio.create_subprocess_exec(
            demo_script, env=environment, stdout=asyncio.subprocess.PIPE
        )

        async def is_ready():
            with contextlib.suppress(httpx.TransportError):
                return (await http.get(f"http://127.0.0.1:{port}/readyz")).is_success

        try:
            await real_slack.wait_for(is_ready, seconds=90)
            query = {"json": {"question": FIRST_QUESTION}, "headers": {"Authorization": "Bearer token"}}
            answer = (await http.post(f"http://127.0.0.1:{port}/api/query", **query)).json()
        finally:
            demo.send_signal(signal.SIGINT)
            printed = (await demo.communicate())[0].decode()

    assert answer["verified"]
    assert answer["text"] in printed
    assert f"http://127.0.0.1:{port}" in printed
    assert demo.returncode == 0
    assert real_slack.calls == []
    assert not (tmp_path / "real.db").exists()
