"""Carries events and interactions to the app, by Socket Mode or signed HTTP, and retries as Slack does."""

import asyncio
import contextlib
import itertools
import json
import random
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from bot.playground.slack.wire import APP_ID, Json
from handlers.background import Background

MAX_SOCKETS = 10


@dataclass(frozen=True)
class Attempt:
    payload: Json
    retry: int
    acknowledged: bool
    seconds: float


class Delivery:
    def __init__(self, signing_secret: str) -> None:
        self.url: str | None = None
        self.ack_seconds = 3.0
        self.retry_seconds: tuple[float, ...] = (0, 1, 5)  # Slack waits 0, 1 and 5 minutes
        self.redelivered_share = 0.0
        self.attempts: list[Attempt] = []
        self.sockets: dict[web.WebSocketResponse, web.Request] = {}
        self.held: list[Json] | None = None
        self.background = Background()
        self._signer = SignatureVerifier(signing_secret)
        self._random = random.Random(0)
        self._turns = itertools.count()
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as self._http:
            try:
                yield
            finally:
                self.drop_sockets()
                await self.background.stop()

    async def settle(self) -> None:
        while self.background.tasks:
            await asyncio.wait(self.background.tasks)

    async def send_event(self, payload: Json) -> None:
        """Returns after the first attempt; retries go on in the background."""
        if self.held is not None:
            self.held.append(payload)
        elif await self.attempt(payload) is None or self._random.random() < self.redelivered_share:
            self.background.start(self._retry(payload))

    async def _retry(self, payload: Json) -> None:
        for retry, seconds in enumerate(self.retry_seconds, start=1):
            await asyncio.sleep(seconds)
            if await self.attempt(payload, retry) is not None:
                return

    async def attempt(self, payload: Json, retry: int = 0) -> Json | None:
        """What the app acknowledged with, or None if it did not in time."""
        started, response = time.perf_counter(), None
        with contextlib.suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
            async with asyncio.timeout(self.ack_seconds):
                response = await (
                    self._post(self.url, payload, retry) if self.url else self._push(payload, retry)
                )
        self.attempts.append(Attempt(payload, retry, response is not None, time.perf_counter() - started))
        return response

    async def _post(self, url: str, payload: Json, retry: int) -> Json:
        body, content_type = json.dumps(payload), "application/json"
        if "event" not in payload:
            body, content_type = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = {"Content-Type": content_type, **self._signature(body)}
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        async with self._http.post(url, data=body, headers=headers, raise_for_status=True) as response:
            text = await response.text()
        return json.loads(text) if text.startswith("{") else {}

    def _signature(self, body: str) -> dict[str, str]:
        now = str(int(time.time()))
        signature = self._signer.generate_signature(timestamp=now, body=body)
        return {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature or ""}

    async def _push(self, payload: Json, retry: int) -> Json:
        while not self.sockets:
            await asyncio.sleep(0.02)
        socket = list(self.sockets)[next(self._turns) % len(self.sockets)]
        envelope = _envelope(payload, retry)
        ack = self._acks[envelope["envelope_id"]] = asyncio.get_running_loop().create_future()
        try:
            await socket.send_json(envelope)
            return await ack
        finally:
            del self._acks[envelope["envelope_id"]]

    def new_ticket(self) -> str:
        self._tickets.add(ticket := secrets.token_hex(16))
        return ticket

    async def serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        ticket = request.match_info["ticket"]
        if ticket not in self._tickets or len(self.sockets) >= MAX_SOCKETS:
            raise web.HTTPForbidden
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        hello = {"num_connections": len(self.sockets) + 1, "connection_info": {"app_id": APP_ID}}
        await socket.send_json({"type": "hello", **hello})
        self.sockets[socket] = request
        try:
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._acknowledge(frame.json())
        finally:
            self.sockets.pop(socket, None)
        return socket

    def _acknowledge(self, frame: Json) -> None:
        ack = self._acks.get(frame.get("envelope_id", ""))
        if ack and not ack.done():
            ack.set_result(frame.get("payload") or {})

    def drop_sockets(self) -> None:
        while self.sockets:
            hang_up(self.sockets.popitem()[1])


def hang_up(request: web.Request) -> None:
    if request.transport:
        request.transport.abort()


def _envelope(payload: Json, retry: int) -> Json:
    envelope = {"envelope_id": secrets.token_hex(16), "payload": payload}
    if "event" not in payload:
        return envelope | {
            "type": "interactive",
            "accepts_response_payload": payload["type"] == "view_submission",
        }
    retries = {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
    return envelope | {"type": "events_api", "accepts_response_payload": False, **retries}
