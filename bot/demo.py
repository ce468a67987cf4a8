"""The demo: all of Tally behind the playground, apart from any real Slack, store or Redis."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import typer

from agent.errors import TallyError
from agent.present.text import printable
from agent.question import Asker, Question
from agent.team import Team
from bot.playground.page import add_playground
from bot.playground.slack import FakeSlack
from bot.playground.slack.wire import Json
from bot.playground.visitor import YOU, furnish
from bot.sample import shop
from bot.serve import HttpServer, serving
from bot.settings import Settings
from bot.setup.slack import read_manifest
from bot.terminal import print_answer
from bot.wiring import Tally, open_tally
from bot.worker import stop_signal

LOOPBACK = "127.0.0.1"
STARTER_QUESTIONS = 12
ADD_A_MODEL = "Set TALLY_MODEL and OPENAI_API_KEY to ask anything."


@dataclass(frozen=True)
class Demo:
    tally: Tally
    slack: FakeSlack
    is_shop: bool

    @property
    def hint(self) -> str:
        if self.tally.settings.model:
            return "Ask in plain words, follow up in the thread, and rate answers with a thumb."
        if self.is_shop:
            return f"With no model, Tally answers its verified questions and ones like them. {ADD_A_MODEL}"
        return f"With no model, Tally answers only questions that you have verified. {ADD_A_MODEL}"

    async def welcome(self) -> Json:
        access = self.tally.warehouse.access(frozenset({YOU}))
        topic = "A made-up coffee supplier" if self.is_shop else f"Your {self.tally.warehouse.dialect.title}"
        return {
            "topic": topic,
            "hint": self.hint,
            "questions": await self.tally.gold.suggestions(access, limit=STARTER_QUESTIONS),
        }

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Gives the playground's address."""
        async with serving(self.tally) as app:
            add_playground(app, self.slack, self.welcome)
            async with HttpServer(app).listening(LOOPBACK, self.tally.settings.port) as port:
                self.slack.events_url = f"http://{LOOPBACK}:{port}/slack/events"
                yield f"http://{LOOPBACK}:{port}"


async def run_demo(settings: Settings) -> None:
    typer.secho("Reading your database…" if settings.warehouse_url else "Opening the sample shop…", dim=True)
    async with open_demo(settings) as demo, demo.serving() as url:
        stopping = stop_signal()
        await _introduce(demo)
        typer.secho(f"\nThe playground is at {url}", bold=True)
        typer.echo(f"{demo.hint}\nPress Ctrl+C to stop.")
        await stopping.wait()


@contextlib.asynccontextmanager
async def open_demo(settings: Settings) -> AsyncIterator[Demo]:
    is_shop = not settings.warehouse_url
    team = Team(currency=shop.CURRENCY) if is_shop else None  # tally.toml is written for the team's own data
    async with FakeSlack(read_manifest()).running() as slack:
        furnish(slack)
        async with open_tally(await _set_apart(settings, slack), team=team) as tally:
            tally.team = tally.team.model_copy(update={"curators": (YOU,)})
            await tally.prepare()
            if is_shop:
                await shop.teach(tally)
            yield Demo(tally, slack, is_shop)


async def _set_apart(settings: Settings, slack: FakeSlack) -> Settings:
    """Each warehouse gets a folder, so that what is learnt about one never answers for another."""
    url = settings.warehouse_url
    own = hashlib.sha256(f"{Path.cwd()} {url}".encode()).hexdigest()[:12]  # the URL may be a relative path
    home = settings.home.expanduser() / "demo" / (own if url else "shop")
    return settings.model_copy(
        update={
            "warehouse_url": url or await asyncio.to_thread(_make_shop, home),
            "home": home,
            "store_url": None,
            "redis_url": None,
            "host": LOOPBACK,
            "slack_api_url": slack.api_url,
            "slack_bot_token": slack.bot_token,
            "slack_signing_secret": slack.signing_secret,
            "slack_app_token": None,
        }
    )


def _make_shop(home: Path) -> str:
    try:
        return shop.make_shop(home, date.today())
    except OSError as error:
        raise TallyError(f"The shop cannot be made in {home}: {error.strerror}. Set TALLY_HOME.") from error


async def _introduce(demo: Demo) -> None:
    tally = demo.tally
    if demo.is_shop:
        typer.secho(f"> {shop.FIRST_QUESTION}\n", bold=True)
        print_answer(await tally.analyst.answer(Question(shop.FIRST_QUESTION, Asker(YOU))), tally.team)
    else:
        typer.echo(printable(tally.knowledge.overview(tally.warehouse.access(frozenset({YOU})))))
