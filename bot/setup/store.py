"""Checks of where Tally keeps its own things: the store and Redis."""

import redis.asyncio as redis
import sqlalchemy as sa

from agent.errors import TallyError
from bot.settings import Settings
from bot.setup.finding import Finding
from bot.wiring import make_store

POSTGRES_FIX = "TALLY_STORE_URL needs a PostgreSQL database with pgvector, and a role that may create tables."
EMBEDDED_FIX = "Set TALLY_HOME to a folder that Tally may write to."
REDIS_FIX = "Set REDIS_URL, as in redis://:password@host:6379/0, or unset it to do without Redis."


async def check_store(settings: Settings) -> list[Finding]:
    """Migrates it, as every command does: that is the test of the role's rights and of pgvector."""
    fix = POSTGRES_FIX if settings.store_url else EMBEDDED_FIX
    try:
        store = make_store(settings)
        try:
            await store.migrate()
        finally:
            await store.close()
    except TallyError as error:
        return [Finding("Store", "failed", str(error), fix)]
    except sa.exc.DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        return [Finding("Store", "failed", f"Its tables cannot be set up: {reason}", fix)]
    where = "PostgreSQL with pgvector" if store.is_postgres else f"SQLite at {store.engine.url.database}"
    return [Finding("Store", "ok", f"{where}, up to date.")]


async def check_redis(settings: Settings) -> list[Finding]:
    if not settings.redis_url:
        return [Finding("Redis", "info", "Not set. One process needs none; separate workers do.")]
    try:
        async with redis.from_url(settings.redis_url) as client:
            await client.ping()
    except redis.AuthenticationError:
        return [Finding("Redis", "failed", "It refused the user name or password.", REDIS_FIX)]
    except redis.RedisError as error:
        return [Finding("Redis", "failed", f"It cannot be reached ({type(error).__name__}).", REDIS_FIX)]
    except ValueError, TypeError:
        return [Finding("Redis", "failed", "REDIS_URL is not a valid URL.", REDIS_FIX)]
    return [Finding("Redis", "ok", "It answers.")]
