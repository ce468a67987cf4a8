"""What the manual's commands run against: the taught shop, the scripted model and the fake Slack."""

import asyncio
import logging
import os
import shutil
from contextlib import asynccontextmanager
from datetime import date
from unittest.mock import patch

import pytest
import structlog
from anyio.from_thread import start_blocking_portal

from agent.team import Team
from bot.playground.slack import FakeSlack
from bot.sample import shop
from bot.serve import HttpServer, serving
from bot.settings import Settings, load_settings
from bot.wiring import open_tally
from scripts.servers import tally_environment
from tests.docs.reader import ANSWER_SQL, Reader
from tests.model_server import call


@pytest.fixture(scope="session")
def taught_shop(tmp_path_factory):
    """The shop's URL, and a TALLY_HOME that has its index, glossary and verified questions."""
    url, home = shop.make_shop(tmp_path_factory.mktemp("shop"), date.today()), tmp_path_factory.mktemp("home")

    async def teach(settings):
        async with open_tally(settings, Team(), lasting=False) as tally:
            await tally.prepare()
            await shop.teach(tally)

    with patch.dict(os.environ, tally_environment({}), clear=True):
        asyncio.run(teach(Settings(_env_file=None, warehouse_url=url, home=home, embedding_model="off")))
    return url, home


@pytest.fixture
def elsewhere():
    """Enters an async context in another thread. Commands need the main one, for its signals."""
    with start_blocking_portal() as portal:
        yield portal.wrap_async_context_manager


@pytest.fixture
def slack(elsewhere):
    with elsewhere(FakeSlack().running()) as slack:
        for user in ("U0123", "U0456"):
            slack.add_user(user, user)
        yield slack


@pytest.fixture
def reader(request, monkeypatch, taught_shop, model, slack):
    warehouse_url, home = taught_shop
    shutil.copytree(home, os.environ["TALLY_HOME"])
    model.script(call("answer", sql=ANSWER_SQL))
    variables = {
        "TALLY_WAREHOUSE_URL": warehouse_url,
        "TALLY_MODEL": "scripted",
        "OPENAI_BASE_URL": model.url,
        "TALLY_EMBEDDING_MODEL": "off",
        "TALLY_API_TOKEN": "token",
        "SLACK_API_URL": slack.api_url,
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_APP_TOKEN": slack.app_token,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(logging.root, "handlers", [])
    yield Reader(request.getfixturevalue)
    structlog.reset_defaults()


@pytest.fixture
def tally_address(elsewhere):
    @asynccontextmanager
    async def listening():
        async with open_tally(load_settings()) as tally:
            await tally.prepare()
            async with serving(tally) as app, HttpServer(app).listening("127.0.0.1", 0) as port:
                yield f"127.0.0.1:{port}"

    with elsewhere(listening()) as address:
        yield address
