"""One part of the store, kept in memory."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from agent.store.database import Store


class Topic[T]:
    """Loaded again whenever any process has bumped its version."""

    def __init__(self, store: Store, name: str, load: Callable[[], Awaitable[T]], empty: T) -> None:
        self.name, self.value, self.version = name, empty, 0
        self._store, self._load = store, load
        self._loading = asyncio.Lock()

    async def current(self, versions: Mapping[str, int] | None = None) -> T:
        version = (await self._store.versions() if versions is None else versions).get(self.name, 0)
        if version > self.version:
            async with self._loading:
                if version > self.version:
                    self.value, self.version = await self._load(), version
        return self.value
