"""One short request to a chat model, through the client that Tally answers with. Slow to import."""

from typing import Any
from urllib.parse import urlsplit

import openai

from agent.model.chat import ModelSettings, make_chat_model
from agent.model.failures import MODEL_ERRORS, as_failure
from agent.present.text import shorten
from bot.setup.finding import Finding

REQUEST = "Call the answer tool with the SQL query SELECT 1."
TOOL = {
    "name": "answer",
    "description": "Answer with an SQL query.",
    "parameters": {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]},
}
TOOLS_FIX = (
    "Choose a model that supports tools. vLLM needs --enable-auto-tool-choice and --tool-call-parser; "
    "llama.cpp needs --jinja."
)
MAX_QUOTED_CHARACTERS = 300


async def probe(check: str, model: ModelSettings, fix: str) -> Finding:
    try:
        calls_tools = await _calls_tools(model)
    except MODEL_ERRORS as error:
        return Finding(check, "failed", _explain(error, model), fix)
    name = f"{model.name} at {urlsplit(model.base_url or '').hostname or 'OpenAI'}"
    if calls_tools:
        return Finding(check, "ok", f"{name} answers and calls tools.")
    detail = f"{name} answers, but did not call a tool. It can write SQL, but not look around or ask back."
    return Finding(check, "warning", detail, TOOLS_FIX)


async def _calls_tools(model: ModelSettings) -> bool:
    chat = make_chat_model(model, retries=0)
    chat.temperature = None  # some models refuse one, and Tally then goes without
    async with chat.root_async_client:
        try:
            reply: Any = await chat.bind_tools([TOOL]).ainvoke(REQUEST)
        except openai.BadRequestError, openai.InternalServerError:
            await chat.ainvoke("Say OK.")  # if this works, the tools were what the server refused
            return False
    return any(call["name"] == TOOL["name"] for call in reply.tool_calls)


def _explain(error: Exception, model: ModelSettings) -> str:
    """A bad request has too many causes to list, so the server's words are added, without the key."""
    reason = str(as_failure(error, "en"))
    if not (isinstance(error, openai.BadRequestError) and isinstance(error.body, dict)):
        return reason
    said = str(error.body.get("message", ""))
    without_key = said.replace(model.api_key, "***") if model.api_key else said
    return f"{reason} {shorten(without_key, MAX_QUOTED_CHARACTERS)}"
