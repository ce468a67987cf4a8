"""The server: HTTP, the connection to Slack and, unless it runs elsewhere, the worker."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import structlog
import uvicorn
from fastapi import FastAPI, Request, Response
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from agent.errors import TallyError
from bot.http import build_http
from bot.settings import Settings
from bot.wiring import Tally
from bot.worker import open_desk, require_shared_servers, stop_signal, working
from handlers.app import build_app
from handlers.background import Background
from handlers.slack.api import Json, SlackDown, SlackRefused, call_once

log = structlog.get_logger()

PING_SECONDS = 2  # also how soon a dropped socket is noticed


@asynccontextmanager
async def serving(tally: Tally, *, worker: bool = True) -> AsyncIterator[FastAPI]:
    """The app's `state.desk` is the handlers' Desk, or None without Slack."""
    settings = tally.settings
    _require_lasting_store(tally)
    _require_whole_slack_settings(settings)
    if not worker:
        require_shared_servers(tally, "tally serve --no-worker")
    async with open_desk(tally) as desk, AsyncExitStack() as stack:
        http = build_http(tally, desk.people.identify if desk else None)
        http.state.desk = desk
        if not desk:
            log.info("no_slack", hint="Set SLACK_BOT_TOKEN to answer there.")
        elif me := await _check_token("SLACK_BOT_TOKEN", desk.people.me()):
            log.info("slack_connected", workspace=me.get("team"), bot=me.get("user"))
        await stack.enter_async_context(working(tally, desk if worker else None))
        if desk:
            bolt = build_app(desk, settings.slack_signing_secret)
            if settings.slack_signing_secret:
                _add_events_route(http, bolt)
            if settings.slack_app_token:
                await stack.enter_async_context(_socket_mode(bolt, settings.slack_app_token))
        yield http


async def serve_http(app: FastAPI, host: str, port: int) -> None:
    """Until SIGINT or SIGTERM."""
    server, stopping = HttpServer(app), stop_signal()
    async with server.listening(host, port):
        await stopping.wait()


class HttpServer(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        quiet = {"log_config": None, "access_log": False, "log_level": "warning"}
        super().__init__(uvicorn.Config(app, timeout_graceful_shutdown=5, **quiet))  # type: ignore[arg-type]

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again on its way out, before the worker is done."""
        yield

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Gives the port, which the system chooses if `port` is 0."""
        with _listen(host, port) as listener:
            running = asyncio.create_task(self.serve([listener]))
            log.info("listening", host=host, port=(port := listener.getsockname()[1]))
            try:
                yield port
            finally:
                self.should_exit = True
                await running


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = str(error).partition(" (while attempting")[0]  # which repeats the address
        raise TallyError(f"Cannot listen on {host}:{port}. Check TALLY_HOST and PORT. {reason}") from error
    # Connections inherit it. Without it, a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _require_lasting_store(tally: Tally) -> None:
    if "DYNO" in os.environ and not tally.store.is_postgres:
        raise TallyError(
            "Heroku wipes its disk at every restart, and the embedded store with it. "
            "Set TALLY_STORE_URL to a PostgreSQL database."
        )


def _require_whole_slack_settings(settings: Settings) -> None:
    hears = settings.slack_app_token or settings.slack_signing_secret
    if settings.slack_bot_token and not hears:
        raise TallyError(
            "To hear from Slack, set SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP)."
        )
    if hears and not settings.slack_bot_token:
        raise TallyError("To answer in Slack, set SLACK_BOT_TOKEN.")


async def _check_token(name: str, using_it: Awaitable[Json]) -> Json:
    """Slack's reply, which is empty if Slack is away. That is no reason not to start."""
    try:
        return await using_it
    except SlackRefused as error:
        raise TallyError(f"Slack refused {name}: {error.code}.") from error
    except SlackDown as error:
        log.warning("slack_unavailable", error=error.code)
        return {}


def _add_events_route(http: FastAPI, bolt: AsyncApp) -> None:
    handler = AsyncSlackRequestHandler(bolt)

    async def events(request: Request) -> Response:
        try:
            return await handler.handle(request)
        except ValueError, AttributeError, TypeError, RecursionError:  # Bolt parses before it verifies
            return Response("This is not a Slack event.", 400)

    http.add_route("/slack/events", events, methods=["POST"])


@asynccontextmanager
async def _socket_mode(bolt: AsyncApp, app_token: str) -> AsyncIterator[None]:
    await _check_token("SLACK_APP_TOKEN", call_once(bolt.client.apps_connections_open, app_token=app_token))
    handler = AsyncSocketModeHandler(bolt, app_token, ping_interval=PING_SECONDS)

    async def forget_address() -> None:
        """An address works once, yet after a failed connection the SDK would retry the same one for ever."""
        handler.client.wss_uri = None

    async with Background() as background:
        background.repeat(forget_address, PING_SECONDS)
        # It keeps trying for as long as Slack is away, and HTTP need not wait for that.
        await asyncio.wait([background.start(handler.connect_async())], timeout=PING_SECONDS)
        try:
            yield
        finally:
            await handler.close_async()
