"""A whole Slack on a loopback port, with the means to watch it and to make it misbehave."""

import asyncio
import contextlib
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Self

from aiohttp import web

from bot.playground.slack.methods import EVERY_SCOPE
from bot.playground.slack.people import People
from bot.playground.slack.web_api import Call, Fault, Hold, WebApi
from bot.playground.slack.wire import Json

MAX_UPLOAD_BYTES = 1024**3


class FakeSlack(People):
    def __init__(self, manifest: Json | None = None) -> None:
        super().__init__(manifest)
        self.scopes = set(manifest["oauth_config"]["scopes"]["bot"] if manifest else EVERY_SCOPE)
        self._api = WebApi(self, self.scopes)
        self.calls = self._api.calls

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        app = web.Application(client_max_size=MAX_UPLOAD_BYTES)
        app.add_routes([*self._api.routes(), web.get("/socket/{ticket}", self.delivery.serve_socket)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            async with self.delivery.running():
                yield self
        finally:
            await runner.cleanup()

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/"

    @property
    def events_url(self) -> str | None:
        """Where signed HTTP requests go. With none, everything goes to a Socket Mode connection."""
        return self.delivery.url

    @events_url.setter
    def events_url(self, url: str | None) -> None:
        self.delivery.url = url

    def calls_to(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    @property
    def refusals(self) -> list[Call]:
        """The calls that Slack turned down of its own accord."""
        return [call for call in self.calls if call.error and not call.injected]

    async def wait_for(self, predicate: Callable[[], Any], seconds: float = 15) -> Any:
        """The first true value that `predicate`, plain or async, returns."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            value = predicate()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)
        refused = [(call.method, call.response) for call in self.refusals[-5:]]
        raise TimeoutError(f"Last calls: {[call.method for call in self.calls[-10:]]}. Refused: {refused}")

    async def settle(self) -> None:
        """Waits until every event has been acknowledged or given up on."""
        await self.delivery.settle()

    def fail(self, method: str, outcome: int | str, times: int = 1, retry_after_seconds: int = 0) -> None:
        """The next calls get this HTTP status or error. "upload" counts as a method."""
        self._api.faults[method].extend([Fault(outcome, retry_after_seconds=retry_after_seconds)] * times)

    def lose_response(self, method: str, status: int | None = None, times: int = 1) -> None:
        """The next calls take effect, but the caller gets this status or a closed connection."""
        self._api.faults[method].extend([Fault(status, after_write=True)] * times)

    def recover(self) -> None:
        self._api.faults.clear()

    def throttle(self, share: float, retry_after_seconds: int = 0) -> None:
        """Answers this share of all calls with 429."""
        self._api.throttled_share = share
        self._api.throttle = Fault(429, retry_after_seconds=retry_after_seconds)

    @contextlib.contextmanager
    def holding(self, method: str, after_write: bool = False) -> Iterator[asyncio.Event]:
        """Calls hang, before or after they take effect, until the block ends. The event marks the first."""
        hold = self._api.holds[method] = Hold(after_write)
        try:
            yield hold.reached
        finally:
            del self._api.holds[method]
            hold.released.set()

    @contextlib.asynccontextmanager
    async def reversed_events(self) -> AsyncIterator[None]:
        """The block's events are delivered when it ends, the last one first."""
        held = self.delivery.held = []
        try:
            yield
        finally:
            self.delivery.held = None
        for payload in reversed(held):
            await self.delivery.send_event(payload)

    def drop_sockets(self) -> None:
        self.delivery.drop_sockets()
