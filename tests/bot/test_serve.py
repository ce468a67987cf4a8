import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from agent.errors import TallyError
from agent.store.cache import Cache
from bot.upkeep import expire, free_expired_keys, refresh_index
from bot.worker import work
from handlers.background import Background
from scripts.servers import free_port
from tests.model_server import call
from tests.slack_harness import ANA, GENERAL, bot, slack, start_bot  # noqa: F401
from tests.small_shop import REVENUE, make_small_shop

# ruff: noqa: F811

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"slack_signing_secret": None}, "SLACK_APP_TOKEN"),
        ({"slack_bot_token": None}, "SLACK_BOT_TOKEN"),
        ({"slack_bot_token": "xoxb-wrong"}, "refused SLACK_BOT_TOKEN"),
        ({"slack_app_token": "xapp-wrong"}, "refused SLACK_APP_TOKEN"),
        ({"worker": False}, "REDIS_URL"),
        ({"redis_url": "localhost:6379"}, "REDIS_URL is not a URL"),
        ({"team": {"hidden": ["salries"]}}, "salries"),
    ],
)
async def test_settings_that_cannot_work_are_refused_at_start(start_bot, settings, named):
    with pytest.raises(TallyError, match=named):
        await start_bot(**settings)


async def test_the_embedded_store_is_refused_for_a_worker_and_on_heroku(bot, monkeypatch):
    with pytest.raises(TallyError, match="TALLY_STORE_URL"):
        await work(bot.tally)
    monkeypatch.setenv("DYNO", "web.1")
    with pytest.raises(TallyError, match="Heroku"):
        await bot.restart()


async def test_upkeep_indexes_new_tables_and_expires_old_rows(bot, tmp_path):
    answer_id = bot.reply(await bot.ask("revenue"))["metadata"]["event_payload"]["id"]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("CREATE TABLE ports (name TEXT); INSERT INTO ports VALUES ('Rotterdam')")
    await refresh_index(bot.tally)
    assert await bot.tally.knowledge.find_values("rotterdam", bot.tally.warehouse.access(frozenset()))
    bot.settings.keep_days = bot.tally.history.keep_days = 0
    await expire(bot.tally)
    assert not await bot.desk.posts.of_answer(answer_id) and not await bot.tally.history.get(answer_id)


async def test_the_in_process_redis_is_asked_for_each_expired_key_which_frees_it(monkeypatch):
    monkeypatch.setattr("bot.upkeep.FREEING_SECONDS", 0)
    cache, asked = Cache(None), asyncio.Queue()
    async with cache.redis() as redis, Background() as background:
        monkeypatch.setattr(type(redis), "ttl", lambda _, key: asked.put(key))
        await redis.set("lasting", "1")
        await redis.set("brief", "1", px=200)
        background.start(free_expired_keys(cache))
        assert await asked.get() == b"brief" and asked.empty()
    await cache.close()


async def test_sigterm_finishes_the_work_in_flight(slack, model, tmp_path):
    released = threading.Event()
    model.script(
        lambda _: released.wait(60) and call("answer", sql=REVENUE, headline="Revenue was {revenue}")
    )
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "TALLY_WAREHOUSE_URL": make_small_shop(tmp_path),
        "TALLY_MODEL": "scripted",
        "OPENAI_BASE_URL": model.url,
        "TALLY_EMBEDDING_MODEL": "off",
        "TALLY_HOST": "127.0.0.1",
        "PORT": str(free_port()),
        "SLACK_API_URL": slack.api_url,
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_APP_TOKEN": slack.app_token,
    }
    with subprocess.Popen(
        [sys.executable, "-c", "from bot.cli import app; app()", "serve"], env=environment
    ) as server:
        try:
            await slack.wait_for(lambda: slack.calls_to("apps.connections.open"), seconds=60)
            question = await slack.say(ANA, GENERAL, f"<@{slack.bot_user_id}> revenue")
            await slack.wait_for(lambda: model.requests, seconds=60)
            server.send_signal(signal.SIGTERM)
            await asyncio.sleep(0.5)
            released.set()
            assert await asyncio.to_thread(server.wait, 30) == 0
        finally:
            server.kill()
    (answer,) = slack.messages(GENERAL, question["ts"])
    assert answer["text"].startswith("Revenue was") and not slack.working
