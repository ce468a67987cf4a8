"""A deployment of real processes on the small shop, with a model that each question's last word steers."""

import asyncio
import re
import threading
from collections import defaultdict
from contextlib import asynccontextmanager, closing, contextmanager

import psycopg

from bot.playground.slack import visible_text
from scripts.deployment import PATIENCE_SECONDS, deploy
from scripts.servers import create_database
from tests.model_server import ModelServer, call
from tests.slack_harness import ANA, BEN, is_attachment
from tests.small_shop import REVENUE, SHOP

MODEL_KEY = "sk-first-secret"
PASSWORD = "database-secret"
PAY = "SELECT SUM(pay) AS revenue FROM salaries"
# What the shop's rows, the tests' questions and their SQL hold.
PRIVATE = re.compile(r"1,?665\.5|\b91,?234\b|Canada|Quartermaster|confidential|SUM\(")


def answer(word, sql=REVENUE, **more):
    """The headline quotes the sum, since one that passed a first row off as the total would be replaced."""
    return call("answer", sql=sql, headline=f"{word} {{revenue:sum}}", **more)


class Model(ModelServer):
    """Gives the replies in `plans[word]` in order and repeats the last. With none, it answers the word."""

    def __init__(self):
        super().__init__()
        self.plans = {}
        self.asked = defaultdict(list)  # the requests, by word

    def reply_to(self, request):
        word = re.findall(r"confidential (\w+)", str(request["messages"]))[-1]
        self.asked[word].append(request)
        plan = self.plans.get(word, [answer(word)])
        reply = plan.pop(0) if len(plan) > 1 else plan[0]
        return reply(request) if callable(reply) else reply

    def hold(self, word):
        """Calls for this word hang until the event is set."""
        released = threading.Event()
        self.plans[word] = [lambda _: released.wait(PATIENCE_SECONDS) and answer(word)]
        return released


class Scene:
    def __init__(self, deployment, model):
        self.tally, self.slack, self.model = deployment, deployment.slack, model
        self.until = deployment.until

    async def ask(self, word, user=ANA, thread=None):
        return await self.tally.mention(f"confidential {word}", user, thread)

    async def answered(self, word, **where):
        """Ask, wait until Tally has nothing left to do, and return the question."""
        question = await self.ask(word, **where)
        await self.tally.idle()
        return question

    async def reaching_the_model(self, word, **where):
        question = await self.ask(word, **where)
        await self.until(lambda: self.model.asked[word])
        return question

    def thread(self, question):
        """The first word of each of Tally's messages there."""
        replies = self.tally.replies(question)
        return ["(attachment)" if is_attachment(m) else m["text"].split()[0].lower() for m in replies]

    def reply(self, question):
        (only,) = self.tally.replies(question)
        return visible_text(only)

    @contextmanager
    def locked_salaries(self):
        """Queries on that table wait. Gives a function that says how many do."""
        with closing(psycopg.connect(self.tally.settings["TALLY_WAREHOUSE_URL"])) as db:
            db.execute("LOCK TABLE salaries")
            waiting = "SELECT COUNT(*) FROM pg_locks WHERE relation = 'salaries'::regclass AND NOT granted"
            yield lambda: db.execute(waiting).fetchone()[0]

    def assert_discreet_logs(self):
        settings, logs = self.tally.settings, self.tally.logs()
        secrets = [value for name, value in settings.items() if name.endswith(("TOKEN", "SECRET", "KEY"))]
        assert '"event": "replied"' in logs
        assert not PRIVATE.findall(logs) and not [secret for secret in (*secrets, PASSWORD) if secret in logs]


def with_password(url):
    """The test servers take any."""
    return url.replace("postgres@", f"postgres:{PASSWORD}@")


def shared_servers(postgres, redis_url):
    return {"TALLY_STORE_URL": with_password(create_database(postgres)), "REDIS_URL": redis_url}


@asynccontextmanager
async def open_scene(folder, warehouse_server, **settings):
    warehouse_url = await asyncio.to_thread(create_database, warehouse_server)
    with psycopg.connect(warehouse_url) as db:
        db.execute(SHOP)
    with Model() as model:
        usual = {
            "TALLY_WAREHOUSE_URL": with_password(warehouse_url),
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": MODEL_KEY,
            "TALLY_QUERY_TIMEOUT_SECONDS": str(PATIENCE_SECONDS),
            "TALLY_LOG_LEVEL": "debug",
        }
        try:
            async with deploy(folder, [ANA, BEN], usual | settings) as deployment:
                yield Scene(deployment, model)
        finally:
            model.shutdown()
