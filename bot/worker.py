"""The worker: it takes jobs from Redis and answers what is in the inbox."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

import structlog
from docket import Worker

from agent.errors import TallyError
from agent.question import new_id
from agent.warehouse.errors import QueryError, WarehouseDown
from bot.upkeep import keep_up
from bot.wiring import Tally
from handlers.background import Background
from handlers.desk import Desk
from handlers.inbox.leases import LEASE
from handlers.inbox.posts import Posts
from handlers.inbox.queue import Queue
from handlers.inbox.runner import Runner
from handlers.inbox.table import Inbox
from handlers.review.announcer import Announcer
from handlers.schedules.ticker import Ticker
from handlers.slack.api import open_client
from handlers.slack.audience import Audience
from handlers.slack.people import People
from handlers.slack.working_sign import WorkingSign

log = structlog.get_logger()

GRACE_SECONDS = 8  # Docker kills a process 10 seconds after SIGTERM
RETRY_SECONDS = 2
POLICY_SECONDS = 10


@asynccontextmanager
async def open_desk(tally: Tally) -> AsyncIterator[Desk | None]:
    """None if Slack is not set up."""
    settings = tally.settings
    if not settings.slack_bot_token:
        yield None
        return
    async with (
        open_client(settings.slack_bot_token, settings.slack_api_url) as client,
        Background() as background,
    ):
        people, inbox = People(client, tally.team), Inbox(tally.store)
        sign = WorkingSign(client, inbox, background)
        yield Desk(
            team=tally.team,
            store=tally.store,
            warehouse=tally.warehouse,
            knowledge=tally.knowledge,
            gold=tally.gold,
            history=tally.history,
            analyst=tally.analyst,
            client=client,
            people=people,
            audience=Audience(client, people, background),
            inbox=inbox,
            posts=Posts(tally.store),
            queue=Queue(inbox, tally.cache, sign, background),
            sign=sign,
            dm_idle=timedelta(minutes=settings.dm_idle_minutes),
            prices=(settings.input_price, settings.output_price),
        )
        await background.stop(grace_seconds=1)


@asynccontextmanager
async def working(tally: Tally, desk: Desk | None) -> AsyncIterator[None]:
    """Get ready and keep fresh in the background. Given a desk, also work through its inbox."""
    await _require_fitting_policy(tally)
    prepared = asyncio.Event()
    async with Background() as background:
        background.start(keep_up(tally, background, prepared))
        if desk:
            background.start(_answer(tally, desk, prepared))
        yield


async def work(tally: Tally) -> None:
    require_shared_servers(tally, "tally worker")
    stopping = stop_signal()
    async with open_desk(tally) as desk, working(tally, desk):
        await stopping.wait()


def require_shared_servers(tally: Tally, command: str) -> None:
    if not (tally.store.is_postgres and tally.settings.redis_url):
        raise TallyError(
            f"`{command}` shares its work with other processes, so it needs both PostgreSQL in "
            "TALLY_STORE_URL and Redis in REDIS_URL. `tally serve` alone needs neither."
        )


def stop_signal() -> asyncio.Event:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


async def _require_fitting_policy(tally: Tally) -> None:
    """tally.toml is read once, so waiting would not mend it. A warehouse that is away may come back."""
    if tally.team.model_fields_set and not tally.ready:
        with suppress(WarehouseDown, QueryError, TimeoutError):
            await asyncio.wait_for(tally.warehouse.refresh(), POLICY_SECONDS)


async def _answer(tally: Tally, desk: Desk, prepared: asyncio.Event) -> None:
    await prepared.wait()
    runner, jobs = Runner(desk, tally.settings.worker_concurrency), Background()
    runner.start()
    jobs.repeat(partial(_take_jobs, tally, desk), RETRY_SECONDS)
    log.info("working", worker=runner.leases.worker)
    try:
        await asyncio.Future()
    finally:
        log.info("stopping", worker=runner.leases.worker)
        await asyncio.gather(runner.stop(GRACE_SECONDS), jobs.stop())


async def _take_jobs(tally: Tally, desk: Desk) -> None:
    docket = await tally.cache.docket()
    docket.register(desk.queue.work_on_session)
    docket.register(Ticker(desk).run_schedules)
    docket.register(Announcer(desk).announce)
    worker = Worker(
        docket,
        name=new_id(),
        concurrency=tally.settings.worker_concurrency,
        redelivery_timeout=LEASE,
        reconnection_delay=timedelta(seconds=1),
    )
    async with worker:
        await worker.run_forever()
