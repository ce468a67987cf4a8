"""The Web API over HTTP: tokens, scopes, a record of every call, and faults on demand."""

import asyncio
import json
import random
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from bot.playground.slack.delivery import hang_up
from bot.playground.slack.methods import KINDS, METHODS
from bot.playground.slack.wire import Json, Refused
from bot.playground.slack.workspace import Workspace

JSON_ARGUMENTS = ("blocks", "files", "metadata", "prompts", "view")
FLAGS = (
    "include_all_metadata",
    "include_users",
    "inclusive",
    "link_names",
    "mrkdwn",
    "unfurl_links",
    "unfurl_media",
)


@dataclass
class Call:
    method: str
    args: Json
    response: Json = field(default_factory=dict)  # empty until it is answered
    injected: bool = False

    @property
    def error(self) -> str | None:
        return self.response.get("error")


@dataclass(frozen=True)
class Fault:
    outcome: int | str | None = None  # an HTTP status, one of Slack's errors, or None to hang up
    after_write: bool = False
    retry_after_seconds: int = 0


@dataclass(frozen=True)
class Hold:
    after_write: bool
    reached: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)


class WebApi:
    def __init__(self, slack: Workspace, scopes: set[str]) -> None:
        self.slack = slack
        self.scopes = scopes
        self.calls: list[Call] = []
        self.faults: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self.holds: dict[str, Hold] = {}
        self.throttled_share = 0.0
        self.throttle = Fault(429)
        self._random = random.Random(0)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._serve_method),
            web.post("/upload/{id}", self._serve_upload),
        ]

    async def _serve_method(self, request: web.Request) -> web.Response:
        sent = await request.json() if request.content_type == "application/json" else await request.post()
        call = Call(request.match_info["method"], {**request.query, **sent})
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or call.args.pop("token", "")
        return await self._serve(request, call, lambda: self._invoke(call, token))

    async def _serve_upload(self, request: web.Request) -> web.Response:
        call, content = Call("upload", {"file": request.match_info["id"]}), await request.read()
        file = self.slack.files.get(call.args["file"])
        if file is None or file.completed:
            raise web.HTTPNotFound

        def keep() -> Json:
            file.content = content
            return {}

        return await self._serve(request, call, keep)

    async def _serve(self, request: web.Request, call: Call, act: Callable[[], Json]) -> web.Response:
        self.calls.append(call)
        fault = self._next_fault(call.method)
        await self._wait_if_held(request, call, after_write=False)
        if fault is None or fault.after_write:
            call.response = _outcome(act)
            self.slack.touch()
        await self._wait_if_held(request, call, after_write=True)
        if fault:
            return _fail(request, call, fault)
        return web.json_response(call.response, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    def _next_fault(self, method: str) -> Fault | None:
        if self.faults[method]:
            return self.faults[method].popleft()
        return self.throttle if self._random.random() < self.throttled_share else None

    async def _wait_if_held(self, request: web.Request, call: Call, after_write: bool) -> None:
        hold = self.holds.get(call.method)
        if hold and hold.after_write == after_write:
            hold.reached.set()
            await hold.released.wait()
            if request.transport is None:  # the caller died meanwhile, so the call never arrived
                raise web.HTTPRequestTimeout

    def _invoke(self, call: Call, token: str) -> Json:
        if call.method not in METHODS:
            raise Refused("unknown_method")
        method, scope = METHODS[call.method]
        self._check_token(call.method, token)
        call.args = {name: _decode(name, value) for name, value in call.args.items() if value is not None}
        self._check_scope(scope, call.args)
        return method(self.slack, call.args)

    def _check_token(self, method: str, token: str) -> None:
        if token not in (self.slack.bot_token, self.slack.app_token):
            raise Refused("invalid_auth" if token else "not_authed")
        if (token == self.slack.app_token) != (method == "apps.connections.open"):
            raise Refused("not_allowed_token_type")

    def _check_scope(self, scope: str, args: Json) -> None:
        if "{kind}" in scope:
            scope = scope.format(kind=KINDS[self.slack.channel(args["channel"]).kind])
        if scope and scope not in self.scopes:
            raise Refused("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))


def _outcome(act: Callable[[], Json]) -> Json:
    try:
        return {"ok": True, **act()}
    except Refused as refusal:
        return refusal.response
    except KeyError as missing:
        return Refused("invalid_arguments", f"missing required field: {missing}").response
    except ValueError as malformed:
        return Refused("invalid_arguments", str(malformed)).response


def _decode(name: str, value: object) -> object:
    """A form or a query string carries lists, objects and flags as text."""
    if isinstance(value, str) and name in JSON_ARGUMENTS:
        return json.loads(value)
    if isinstance(value, str) and name in FLAGS:
        return value.lower() in ("1", "true")
    return value


def _fail(request: web.Request, call: Call, fault: Fault) -> web.Response:
    error = "ratelimited" if fault.outcome == 429 else str(fault.outcome or "connection_lost")
    call.response, call.injected = Refused(error).response, True
    if fault.outcome == 429:
        headers = {"Retry-After": str(fault.retry_after_seconds)}
        return web.json_response(call.response, status=429, headers=headers)
    if isinstance(fault.outcome, int):
        return web.Response(status=fault.outcome, text="Server error")
    if fault.outcome is None:
        hang_up(request)
    return web.json_response(call.response)
