"""What a lasting process does in the background: get ready, keep the index fresh, expire old rows."""

import asyncio
from functools import partial

import structlog

from agent.errors import TallyError
from agent.store.cache import Cache
from bot.wiring import Tally
from handlers.background import Background
from handlers.inbox.table import Inbox

log = structlog.get_logger()

RETRY_SECONDS = 2
RESTORE_SECONDS = 300
EXPIRY_SECONDS = 3600
FREEING_SECONDS = 600  # less than any thread's or question's key lasts


async def keep_up(tally: Tally, background: Background, prepared: asyncio.Event) -> None:
    """`prepared` is set after the first try, even if it failed, so that questions are told why."""
    await _prepare(tally)
    prepared.set()
    while not tally.ready:
        await asyncio.sleep(RETRY_SECONDS)
        await _prepare(tally)
    index_seconds = tally.settings.index_minutes * 60
    background.repeat(partial(refresh_index, tally), index_seconds, first_after=index_seconds)
    background.repeat(tally.gold.restore, RESTORE_SECONDS)
    background.repeat(partial(expire, tally), EXPIRY_SECONDS)
    if not tally.settings.redis_url:
        background.start(free_expired_keys(tally.cache))


async def refresh_index(tally: Tally) -> None:
    """Every process needs the fresh catalog, but one of them is enough to index it."""
    seconds, only_if_unset = tally.settings.index_minutes * 60 - 10, True
    turn = await tally.cache.attempt(("set", "tally:indexing", "1", seconds, None, only_if_unset))
    if turn is None or turn[0]:
        await tally.knowledge.index()
        await tally.gold.check_schema()
    else:
        await tally.warehouse.refresh()


async def expire(tally: Tally) -> None:
    await tally.history.expire()
    await Inbox(tally.store).expire(tally.settings.keep_days)


async def free_expired_keys(cache: Cache) -> None:
    """The in-process Redis frees an expired key only when it is asked for by name, and no longer lists it."""
    known: set[bytes] = set()
    while True:
        async with cache.redis() as redis:
            alive = set(await redis.keys("*"))
            for key in known - alive:
                await redis.ttl(key)
        known = alive
        await asyncio.sleep(FREEING_SECONDS)


async def _prepare(tally: Tally) -> None:
    try:
        if not tally.ready:
            await tally.prepare()
    except TallyError as error:
        log.warning("not_ready", reason=str(error))
    except Exception:
        log.exception("not_ready")
