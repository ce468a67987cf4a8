"""The model's tools, and when each is offered. prompts/tools.yaml has what the model is told of them.

A tool takes the conversation and its arguments, and returns what to tell the model. It ends the run by
setting the conversation's outcome.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from agent.errors import explain_invalid
from agent.knowledge.context import Context
from agent.model.conversation import Conversation
from agent.model.tools.answering import answer
from agent.model.tools.looking_up import describe_tables, find_tables, find_values, run_sql
from agent.model.tools.remembering import remember
from agent.model.tools.replying import clarify, reply, show_again
from agent.model.tools.scheduling import may_schedule, schedule
from agent.present.text import shorten
from agent.run import Run
from agent.store.encoding import storable

RESULT_LENGTH = 12_000
_validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))
TOOLS: dict[str, Callable[..., Awaitable[str]]] = {
    tool.__name__: _validated(tool)
    for tool in (
        answer,
        run_sql,
        find_tables,
        describe_tables,
        find_values,
        clarify,
        reply,
        show_again,
        remember,
        schedule,
    )
}


def offered_tools(run: Run, context: Context) -> list[str]:
    applies = {
        "find_tables": context.other_tables > 0,
        "find_values": not run.access.strict,
        "show_again": run.last_answer is not None,
        "remember": bool(run.question.asker.id),
        "schedule": may_schedule(run),
    }
    return [name for name in TOOLS if applies.get(name, True)]


async def call_tool(conversation: Conversation, name: str, arguments: Mapping[str, Any]) -> str:
    if name not in TOOLS:
        return conversation.unusable(f"There is no tool named {shorten(name, 40)}.")
    try:
        result = await TOOLS[name](conversation, **storable(arguments))
    except ValidationError as error:
        result = conversation.unusable(f"Bad arguments: {explain_invalid(error)}.")
    result = shorten(result, RESULT_LENGTH)
    conversation.tool_results.append(result)
    conversation.run.trace.record("tool", result, tool=name)
    if conversation.calls_left == 1:
        return f"{result}\nThis is your last call: answer or decline now."
    return result
