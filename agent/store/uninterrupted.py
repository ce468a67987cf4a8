"""SQLite calls that a cancellation waits for.

SQLAlchemy drops a connection that is cancelled in mid-call. With aiosqlite that can leak the connection, and
leave a task waiting for a thread that has ended, so that the process never exits.
"""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine


class _Connection(AsyncConnection):
    async def execute(self, *arguments: Any, **options: Any) -> Any:
        return await _to_its_end(super().execute(*arguments, **options))

    async def commit(self) -> None:
        await _to_its_end(super().commit())


@asynccontextmanager
async def connect_uninterrupted(engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
    db = _Connection(engine)
    try:
        yield await _to_its_end(db.start())
    finally:
        if db.sync_connection:
            await _to_its_end(db.close())


async def _to_its_end[T](call: Coroutine[Any, Any, T]) -> T:
    task = asyncio.create_task(call)
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):  # the first one is already on its way up
                await asyncio.wait([task])
