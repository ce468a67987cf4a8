"""Calling Slack's Web API. Whatever goes wrong is either a refusal or an outage."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import structlog
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from agent.errors import TallyError

log = structlog.get_logger()

Json = dict[str, Any]
Method = Callable[..., Awaitable[Any]]

TIMEOUT_SECONDS = 15
BACKOFF_SECONDS = (0.2, 0.8, 2.0)
LONGEST_WAIT_SECONDS = 30
PASSING_ERRORS = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class SlackError(TallyError):
    def __init__(self, code: str) -> None:
        super().__init__(f"A call to Slack failed: {code}.")
        self.code = code


class SlackRefused(SlackError):
    """Slack said no, and will say so again."""


class SlackDown(SlackError):
    """Worth another try. Unless it was throttled, the call may have taken effect all the same."""

    def __init__(self, code: str, retry_after_seconds: float = 0) -> None:
        super().__init__(code)
        self.retry_after_seconds = retry_after_seconds

    @property
    def throttled(self) -> bool:
        return self.code == "ratelimited"


@asynccontextmanager
async def open_client(token: str, api_url: str) -> AsyncIterator[AsyncWebClient]:
    timeout = aiohttp.ClientTimeout(sock_connect=TIMEOUT_SECONDS, sock_read=TIMEOUT_SECONDS, total=300)
    async with aiohttp.ClientSession(timeout=timeout) as session:
        # The SDK's own retry after a broken connection could post a message twice.
        yield AsyncWebClient(token, base_url=api_url.rstrip("/") + "/", session=session, retry_handlers=[])


async def call_once(method: Method, /, **arguments: Any) -> Json:
    try:
        return (await method(**arguments)).data
    except SlackApiError as error:
        raise _translate(error.response) from error
    except (SlackClientError, aiohttp.ClientError, TimeoutError) as error:
        raise SlackDown(type(error).__name__) from error


async def call(method: Method, /, **arguments: Any) -> Json:
    """Make a call that is safe to repeat, waiting out throttling and brief outages."""
    for seconds in BACKOFF_SECONDS:
        try:
            return await call_once(method, **arguments)
        except SlackDown as outage:
            await wait_out(outage, seconds)
    return await call_once(method, **arguments)


async def attempt(method: Method, /, **arguments: Any) -> Json | None:
    """Make a call that Tally can do without."""
    try:
        return await call(method, **arguments)
    except SlackError as error:
        log.warning("slack_call_failed", method=method.__name__, error=error.code)
        return None


async def collect(method: Method, field: str, /, **arguments: Any) -> list[Any]:
    """The items of every page."""
    items, cursor = [], None
    while True:
        page = await call(method, cursor=cursor, limit=999, **arguments)
        if field not in page:
            raise SlackRefused(f"no_{field}")
        items += page[field]
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return items


async def wait_out(outage: SlackDown, at_least_seconds: float) -> None:
    if outage.retry_after_seconds > LONGEST_WAIT_SECONDS:
        raise outage
    await asyncio.sleep(max(outage.retry_after_seconds, at_least_seconds))


def _translate(response: Any) -> SlackError:
    status = getattr(response, "status_code", 502)  # it has none if the body was broken JSON
    data = getattr(response, "data", None)
    code = (isinstance(data, dict) and data.get("error")) or f"http_{status}"
    if status == 429 or code in ("ratelimited", "rate_limited"):
        return SlackDown("ratelimited", float(response.headers.get("Retry-After", 1)))
    passing = (status >= 500 and status != 501) or code in PASSING_ERRORS
    return SlackDown(code) if passing else SlackRefused(code)
