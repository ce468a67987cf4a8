"""Redis, the fast shared layer. The store is the truth, so nothing here has to last."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import structlog

from agent.errors import TallyError
from agent.question import new_id
from agent.store.batch import Batch

if TYPE_CHECKING:
    from docket import Docket

log = structlog.get_logger()

# redis-py's pool holds 100 by default, and a pydocket worker that exhausts it stops taking work.
MAX_CONNECTIONS = 2000
PATIENCE_SECONDS = 2

Command = tuple[Any, ...]


class Cache:
    def __init__(self, url: str | None) -> None:
        self.url = _with_larger_pool(_checked(url)) if url else f"memory://{new_id()}"
        self._docket: Docket | None = None
        self._opening = asyncio.Lock()
        self._stack = AsyncExitStack()
        self._trips = Batch(self._send)

    async def docket(self) -> Docket:
        async with self._opening:
            if self._docket is None:
                from docket import Docket

                docket = Docket("tally", self.url, execution_ttl=timedelta(0))
                self._docket = await self._stack.enter_async_context(docket)
            return self._docket

    @asynccontextmanager
    async def redis(self) -> AsyncIterator[Any]:
        if self.url.startswith("memory://"):
            async with (await self.docket()).redis() as client:
                yield client
        else:
            yield self._client

    @cached_property
    def _client(self) -> Any:
        """Not pydocket's, since importing that would add a quarter to a one-off command's time."""
        from redis.asyncio import Redis

        client = Redis.from_url(self.url)
        self._stack.push_async_callback(client.aclose)
        return client

    async def attempt(self, *commands: Command) -> list[Any] | None:
        """Send commands, each a method's name and its arguments, for their replies. None if Redis is down."""
        replies: list[Any] = []
        return replies if await self._trips.join((commands, replies)) else None

    async def _send(self, callers: list[tuple[Sequence[Command], list[Any]]]) -> bool:
        """Each caller gives its commands, and a list for their replies."""
        from redis.exceptions import RedisError

        try:
            async with self.redis() as client, asyncio.timeout(PATIENCE_SECONDS):
                pipeline = client.pipeline()
                for name, *arguments in (command for commands, _ in callers for command in commands):
                    getattr(pipeline, name)(*arguments)
                everyones = iter(await pipeline.execute())
        except (RedisError, OSError) as error:
            log.warning("redis_unavailable", error=type(error).__name__)
            return False
        for commands, replies in callers:
            replies += islice(everyones, len(commands))
        return True

    async def close(self) -> None:
        await self._stack.aclose()


def _checked(url: str) -> str:
    from redis.asyncio.connection import parse_url

    try:
        parse_url(url)
    except ValueError:
        # The cause may quote part of the password.
        raise TallyError("REDIS_URL is not a URL such as redis://:password@host:6379/0.") from None
    return url


def _with_larger_pool(url: str) -> str:
    if "max_connections=" in url:
        return url
    return f"{url}{'&' if '?' in url else '?'}max_connections={MAX_CONNECTIONS}"
