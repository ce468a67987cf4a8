"""Checks of the chat model, its fallback and the embedding model."""

import asyncio
import contextlib

from agent.errors import TallyError
from agent.model.chat import ModelSettings
from bot.settings import Settings
from bot.setup.finding import Finding
from bot.wiring import embedder_for

DOWNLOAD_SECONDS = 60
MODEL_FIX = "docs/setup.md has the settings for each provider. Most base URLs end in /v1."
FALLBACK_FIX = (
    "The fallback has its own: TALLY_FALLBACK_MODEL, TALLY_FALLBACK_BASE_URL, TALLY_FALLBACK_API_KEY."
)
EMBEDDINGS_FIX = (
    "Check the TALLY_EMBEDDING_ settings, or set TALLY_EMBEDDING_MODEL=off to search by keywords."
)


async def check_model(settings: Settings) -> list[Finding]:
    if settings.model_settings:
        return [await _check_chat("Model", settings.model_settings, MODEL_FIX)]
    detail = "None is set, so only verified questions are answered."
    return [Finding("Model", "warning", detail, "Set TALLY_MODEL, or run `tally init`.")]


async def check_fallback(settings: Settings) -> list[Finding]:
    fallback = settings.fallback_settings
    return [await _check_chat("Fallback model", fallback, FALLBACK_FIX)] if fallback else []


async def _check_chat(check: str, model: ModelSettings, fix: str) -> Finding:
    if not (model.base_url or model.api_key):
        return Finding(check, "failed", "Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server.", fix)
    from bot.setup.probe import probe

    return await probe(check, model, fix)


async def check_embeddings(settings: Settings) -> list[Finding]:
    if settings.embedding_model == "off":
        return [Finding("Embeddings", "info", "Off, so search goes by keywords.")]
    try:
        embedder = embedder_for(settings)
        with contextlib.suppress(TimeoutError):
            if await asyncio.wait_for(embedder.ready(wait=True), DOWNLOAD_SECONDS):
                await embedder.embed(["revenue"])
                return [Finding("Embeddings", "ok", f"{embedder.name} works.")]
    except TallyError as error:
        return [Finding("Embeddings", "failed", str(error), EMBEDDINGS_FIX)]
    detail = f"{embedder.name} could not be downloaded from Hugging Face, so search goes by keywords for now."
    return [Finding("Embeddings", "warning", detail, EMBEDDINGS_FIX)]
