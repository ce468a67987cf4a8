"""Calls that wait together share one trip to a server, which costs far less than a trip each."""

import asyncio
from collections.abc import Awaitable, Callable


class Batch[Item, Outcome]:
    """A call on its own leaves at once. Those that come while a trip is under way share the next one."""

    def __init__(self, send: Callable[[list[Item]], Awaitable[Outcome]]) -> None:
        self._send = send
        self._turn = asyncio.Lock()
        self._next: tuple[list[Item], asyncio.Task[Outcome]] | None = None

    async def join(self, item: Item) -> Outcome:
        """The outcome of the whole trip, which begins after this call and goes on if it is cancelled."""
        if self._next is None:
            items: list[Item] = []
            self._next = items, asyncio.create_task(self._send_in_turn(items))
        items, trip = self._next
        items.append(item)
        return await asyncio.shield(trip)

    async def _send_in_turn(self, items: list[Item]) -> Outcome:
        async with self._turn:
            self._next = None
            return await self._send(items)
