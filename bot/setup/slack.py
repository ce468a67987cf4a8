"""The Slack app: the link that creates it, and checks of its tokens and scopes."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from bot.settings import Settings
from bot.setup.finding import Finding
from handlers.slack.api import SlackDown, SlackError, call_once, open_client

MANIFEST = Path(__file__).parents[1] / "manifest.yaml"
BOT_TOKEN_FIX = "Set SLACK_BOT_TOKEN to the xoxb- token on the app's Install App page."
APP_TOKEN_FIX = (
    "Set SLACK_APP_TOKEN to an xapp- token with the scope connections:write "
    "(Basic Information > App-Level Tokens), and turn Socket Mode on."
)


def read_manifest() -> dict[str, Any]:
    return yaml.safe_load(MANIFEST.read_text(encoding="utf-8"))


def creation_link() -> str:
    manifest = json.dumps(read_manifest(), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"


async def check_slack(settings: Settings) -> list[Finding]:
    if not (settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret):
        return [
            Finding("Slack", "warning", "Not set up.", "Run `tally init`, which links to a ready-made app.")
        ]
    return await check_bot_token(settings) + await check_events(settings)


async def check_bot_token(settings: Settings) -> list[Finding]:
    if not (settings.slack_bot_token or "").startswith(("xoxb-", "xoxe.xoxb-")):
        return [Finding("Slack", "failed", "A bot token is needed, and starts with xoxb-.", BOT_TOKEN_FIX)]
    headers: dict[str, str] = {}

    async def auth_test() -> Any:
        response = await client.auth_test()
        headers.update((name.lower(), value) for name, value in response.headers.items())
        return response

    try:
        async with open_client(str(settings.slack_bot_token), settings.slack_api_url) as client:
            bot = await call_once(auth_test)
    except SlackError as error:
        return [_failure("Slack", error, BOT_TOKEN_FIX)]
    signed_in = Finding("Slack", "ok", f"Signed in to {bot.get('team')} as @{bot.get('user')}.")
    return [signed_in, _check_scopes(headers.get("x-oauth-scopes", ""))]


def _check_scopes(header: str) -> Finding:
    granted = {scope.strip() for scope in header.split(",")}
    missing = [scope for scope in read_manifest()["oauth_config"]["scopes"]["bot"] if scope not in granted]
    if not missing:
        return Finding("Slack scopes", "ok", "The app has every scope that Tally needs.")
    fix = "Add them under OAuth & Permissions > Bot Token Scopes, then reinstall the app."
    return Finding("Slack scopes", "failed", f"Missing: {', '.join(missing)}.", fix)


async def check_events(settings: Settings) -> list[Finding]:
    if settings.slack_app_token:
        return [await _check_socket_mode(settings.slack_app_token, settings.slack_api_url)]
    if settings.slack_signing_secret:
        detail = "Signed HTTP at /slack/events. Slack tests the secret when you save the app's Request URL."
        return [Finding("Slack events", "info", detail)]
    fix = f"{APP_TOKEN_FIX}\nOr, for HTTP events, set SLACK_SIGNING_SECRET."
    return [Finding("Slack events", "failed", "Slack has no way to send Tally a message.", fix)]


async def _check_socket_mode(app_token: str, api_url: str) -> Finding:
    # Slack is only asked for an address. A connection to it would take events away from a running Tally.
    try:
        async with open_client(app_token, api_url) as client:
            await call_once(client.apps_connections_open, app_token=app_token)
    except SlackError as error:
        return _failure("Slack events", error, APP_TOKEN_FIX)
    return Finding("Slack events", "ok", "Slack accepts the app token for Socket Mode.")


def _failure(check: str, error: SlackError, token_fix: str) -> Finding:
    if isinstance(error, SlackDown) or error.code.startswith("http_"):
        fix = "Check the network, and SLACK_API_URL if it is set. Then try again."
        return Finding(check, "failed", f"Slack did not answer ({error.code}).", fix)
    return Finding(check, "failed", f"Slack refused the token ({error.code}).", token_fix)
