"""A whole Tally on the small shop, connected to the fake Slack. Import the fixtures that you use."""

from contextlib import AsyncExitStack
from importlib.resources import files

import pytest
import sqlalchemy as sa
import yaml

from agent.team import Team
from bot.playground.slack import FakeSlack, visible_text
from bot.serve import HttpServer, serving
from bot.settings import Settings
from bot.wiring import open_tally
from scripts.servers import create_database
from tests.model_server import call
from tests.small_shop import REVENUE, make_small_shop

ANA, BEN, GUEST, OUTSIDER = "UANA", "UBEN", "UGUEST", "UOUTSIDER"
GENERAL = "CGENERAL"


def make_slack():
    """It grants only the manifest's scopes and sends only its events."""
    slack = FakeSlack(yaml.safe_load((files("bot") / "manifest.yaml").read_text("utf-8")))
    slack.add_user(ANA, "ana")
    slack.add_user(BEN, "ben")
    slack.add_user(GUEST, "guest", guest=True)
    slack.add_user(OUTSIDER, "outsider", external=True)
    slack.add_channel(GENERAL, "general", [ANA, BEN])
    return slack


class Bot:
    def __init__(self, slack, team, settings):
        self.slack, self.team, self.settings = slack, team, settings
        self.stack = AsyncExitStack()

    async def start(self, worker=True):
        self.tally = await self.stack.enter_async_context(open_tally(self.settings, self.team))
        await self.tally.prepare()
        app = await self.stack.enter_async_context(serving(self.tally, worker=worker))
        self.desk = app.state.desk
        port = await self.stack.enter_async_context(HttpServer(app).listening("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{port}"
        if self.settings.slack_signing_secret:
            self.slack.events_url = f"{self.url}/slack/events"
        return self

    async def stop(self):
        await self.stack.aclose()

    async def restart(self):
        await self.stop()
        await self.start()

    async def mention(self, text, user=ANA, channel=GENERAL, thread=None):
        """Ask, and do not wait for the reply."""
        text = f"<@{self.slack.bot_user_id}> {text}"
        return await self.slack.say(user, channel, text, thread and thread["ts"])

    async def ask(self, text, **where):
        """Mention Tally, wait until it has nothing left to do, and return the question."""
        question = await self.mention(text, **where)
        await self.idle()
        return question

    async def say(self, text, user=ANA, channel=GENERAL, thread=None):
        message = await self.slack.say(user, channel, text, thread and thread["ts"])
        await self.idle()
        return message

    async def dm(self, text, user=ANA, thread=None):
        return await self.say(text, user, self.slack.dm(user), thread)

    async def idle(self):
        async def is_idle():
            return not await count_unfinished(self.tally.store) and not self.desk.queue.background.tasks

        await self.slack.settle()
        await self.slack.wait_for(is_idle, seconds=40)

    def replies(self, question):
        """Everything that Tally posted in the question's thread."""
        return self._mine(self.slack.messages(question["channel"], question.get("thread_ts", question["ts"])))

    def reply(self, question):
        """The one answer in the question's thread, charts and files aside."""
        (answer,) = [message for message in self.replies(question) if not is_attachment(message)]
        return answer

    def sent_to(self, user):
        """What Tally posted at the top level of someone's DM."""
        return self._mine(self.slack.messages(self.slack.dm(user)))

    async def press(self, user, message, action_id, value=None, until=None):
        """Most buttons do their work after the acknowledgement, so `until` says what to wait for."""
        assert await self.slack.click(user, message, action_id, value)
        found = await self.slack.wait_for(until) if until else None
        await self.idle()
        return found

    async def whisper_after(self, user, message, action_id, value=None):
        """Press a button, and return what its presser alone is then shown."""
        before = len(self.slack.ephemerals)
        (shown,) = await self.press(user, message, action_id, value, lambda: self.slack.ephemerals[before:])
        assert shown["visible_to"] == user
        return visible_text(shown)

    def _mine(self, messages):
        return [message for message in messages if message.get("user") == self.slack.bot_user_id]


async def count_unfinished(store):
    async with store.read() as db:
        return await db.scalar(sa.text("SELECT COUNT(*) FROM tally_inbox WHERE NOT finished"))


def blocks_of(message, kind):
    return [block for block in message.get("blocks", ()) if block["type"] == kind]


def table_of(message):
    (table,) = blocks_of(message, "table")
    return [[cell["text"] for cell in row] for row in table["rows"]]


def is_attachment(message):
    return bool(blocks_of(message, "image") or message.get("files"))


@pytest.fixture
async def slack():
    async with make_slack().running() as slack:
        yield slack


@pytest.fixture
async def start_bot(slack, model, tmp_path):
    """Takes tally.toml as a dict, and any settings. The model answers with total revenue until scripted."""
    model.script(call("answer", sql=REVENUE, headline="Revenue was {revenue}"))
    async with AsyncExitStack() as stack:

        async def start_bot(team=None, worker=True, **settings):
            usual = {
                "warehouse_url": make_small_shop(tmp_path),
                "model": "scripted",
                "openai_base_url": model.url,
                "embedding_model": "off",
                "questions_per_minute": 10_000,
                "slack_api_url": slack.api_url,
                "slack_bot_token": slack.bot_token,
                "slack_signing_secret": slack.signing_secret,
            }
            bot = Bot(slack, Team(**team or {}), Settings(**usual | settings))
            stack.push_async_callback(bot.stop)
            return await bot.start(worker)

        yield start_bot


@pytest.fixture
async def bot(start_bot):
    return await start_bot()


@pytest.fixture
def shared_servers(postgres, redis_url):
    """Settings for PostgreSQL and Redis."""
    return {"store_url": create_database(postgres), "redis_url": redis_url}


@pytest.fixture(params=["embedded", "shared"])
def either_servers(request):
    return request.getfixturevalue("shared_servers") if request.param == "shared" else {}
