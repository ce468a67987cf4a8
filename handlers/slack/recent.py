"""Facts from Slack, remembered briefly."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Callers who want the same key at once share one look-up. A failure is not remembered."""

    def __init__(self, look_up: Callable[[str], Coroutine[Any, Any, T]], seconds: float) -> None:
        self._look_up = look_up
        self._seconds = seconds
        self._known: dict[str, tuple[float, asyncio.Task[T]]] = {}

    async def get(self, key: str = "") -> T:
        return await asyncio.shield(self.start(key))

    def start(self, key: str) -> asyncio.Task[T]:
        expires, task = self._known.get(key, (0, None))
        if task is None or (task.done() and (expires < time.monotonic() or _failed(task))):
            task = asyncio.create_task(self._look_up(key))
            task.add_done_callback(_failed)  # so that asyncio does not log an error that nobody waited for
            self._known[key] = (time.monotonic() + self._seconds, task)
        return task

    def forget(self, key: str) -> None:
        self._known.pop(key, None)

    def clear(self) -> None:
        self._known.clear()


def _failed(task: asyncio.Task[Any]) -> bool:
    return task.cancelled() or task.exception() is not None
