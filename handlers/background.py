"""Work that nobody waits for."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any

import structlog

log = structlog.get_logger()


class Background(AbstractAsyncContextManager["Background"]):
    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[Any]] = set()

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
        self.tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def repeat(
        self, work: Callable[[], Awaitable[Any]], every_seconds: float, first_after: float = 0
    ) -> None:
        async def repeating() -> None:
            await asyncio.sleep(first_after)
            while True:
                try:
                    await work()
                except Exception:
                    log.exception("periodic_work_failed", work=getattr(work, "func", work).__name__)
                await asyncio.sleep(every_seconds)

        self.start(repeating())

    async def stop(self, grace_seconds: float = 0) -> None:
        """Let the work finish for so long, then cancel it."""
        if self.tasks and grace_seconds:
            await asyncio.wait(self.tasks, timeout=grace_seconds)
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("background_work_failed", work=task.get_name(), exc_info=task.exception())
