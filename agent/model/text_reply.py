"""Reads a reply that came as text. Many local servers ignore tools, or leave a call unparsed."""

import json
import re
from typing import Any

from agent.model.conversation import Conversation
from agent.model.tools import call_tool
from agent.present.phrases import say
from agent.store.encoding import storable

THINKING = re.compile(r"<think>.*?(?:</think>|$)", re.S)
FENCED = re.compile(r"```(?:[\w-]*[ \t]*\n|(?:sql )?)(.*?)(?:```|$)", re.S | re.I)
STATEMENT = (
    r"\(*\s*(?:select\s|with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\))?\s*as\s*(?:materialized\s*)?\("
    r"|delete\s+from\s|insert\s+into\s|update\s+\S+\s+set\s|(?:drop|alter|create|truncate)\s+table\s)"
)
STARTS_A_STATEMENT = re.compile(rf"^[ \t]*{STATEMENT}", re.I | re.M)
ENDS_A_STATEMENT = re.compile(r";[ \t]*$|\n\s*\n(?=[A-Z][a-z]+ [a-z])", re.M)
# Any other text from a model that ran no query is an answer that it made up.
REFUSES_OR_ASKS = re.compile(
    r"\b(no|not|cannot|unable|sorry|only|nicht|keine?|pas|não)\b|n['’]t\b|[?？]|无法|没有|不能|ません", re.I
)


async def read_text(conversation: Conversation, text: str) -> str:
    """Act on a reply that called no tool, and return what to tell the model if it must go on."""
    text, run = THINKING.sub("", storable(text)).strip(), conversation.run
    calls = calls_in(text)
    if len(calls) == 1:
        return await call_tool(conversation, *calls[0])
    if calls:
        return conversation.unusable("That is more than one query.")
    if conversation.so_far:  # it stands by its answer
        conversation.stuck = True
    elif conversation.explored_sql:  # it takes the rows that it looked at for the answer
        return await call_tool(conversation, "answer", {"sql": conversation.explored_sql})
    elif conversation.names_a_document(text):
        return await call_tool(conversation, "reply", {"kind": "explain", "text": text})
    elif not REFUSES_OR_ASKS.search(text) or conversation.loose_figures(text):
        return conversation.unusable("Nothing that you write about the data is shown without a query.")
    else:
        # Even so it may hold an invented fact, so it is quoted, and not given as Tally's word.
        words = conversation.checked(text, 600)
        conversation.outcome = run.answer(
            "declined", say(run.language, "I ran no query for this. The model says: {words}", words=words)
        )
    return ""


def calls_in(text: str) -> list[tuple[str, dict[str, Any]]]:
    """The tool calls that the text amounts to. One SQL query, fenced or bare, counts as `answer`."""
    if call := _written_call(text):
        return [call]
    blocks = [block.strip() for block in FENCED.findall(text) if STARTS_A_STATEMENT.search(block)]
    return [("answer", {"sql": sql}) for sql in dict.fromkeys(blocks or _bare_statements(text))]


def _bare_statements(text: str) -> list[str]:
    statements = []
    while start := STARTS_A_STATEMENT.search(text):
        statement, *rest = ENDS_A_STATEMENT.split(text[start.start() :], maxsplit=1)
        statements.append(statement.strip())
        text = "".join(rest)
    return statements


def _written_call(text: str) -> tuple[str, dict[str, Any]] | None:
    try:
        written = json.loads(text[text.find("{") : text.rfind("}") + 1])
    except ValueError, RecursionError:
        return None
    arguments = written.get("arguments", written.get("parameters"))
    if isinstance(arguments, dict):
        return str(written.get("name")), arguments
    return ("answer", written) if "sql" in written else None
