"""`tally doctor`: every check, whatever becomes of the others."""

import asyncio
from collections.abc import AsyncIterator

import structlog

from agent.errors import TallyError
from bot.settings import Settings, load_settings
from bot.setup.environment import SETTINGS_FIX, check_environment
from bot.setup.finding import Check, Finding
from bot.setup.model import check_embeddings, check_fallback, check_model
from bot.setup.slack import check_slack
from bot.setup.store import check_redis, check_store
from bot.setup.warehouse import check_warehouse_and_policy

log = structlog.get_logger()

CHECKS: dict[str, Check] = {
    "Settings": check_environment,
    "Warehouse": check_warehouse_and_policy,
    "Store": check_store,
    "Redis": check_redis,
    "Model": check_model,
    "Fallback model": check_fallback,
    "Embeddings": check_embeddings,
    "Slack": check_slack,
}


async def examine() -> AsyncIterator[Finding]:
    try:
        settings = load_settings()
    except TallyError as error:
        yield Finding("Settings", "failed", f"{error}\nThe other checks need the settings.", SETTINGS_FIX)
        return
    # They run side by side. The models' start first, since their import would use up the others' time limits.
    in_starting_order = sorted(CHECKS, key=lambda name: CHECKS[name] not in (check_model, check_fallback))
    running = {name: asyncio.create_task(attempt(name, CHECKS[name], settings)) for name in in_starting_order}
    for name in CHECKS:
        for finding in await running[name]:
            yield finding


async def attempt(name: str, check: Check, settings: Settings) -> list[Finding]:
    try:
        return await check(settings)
    except Exception as error:  # its text may quote a secret
        log.exception("check_failed", check=name)
        return [Finding(name, "failed", f"The check stopped on {type(error).__name__}.", SETTINGS_FIX)]
