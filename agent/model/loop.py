"""LangChain's tool-calling agent, with the middleware that bounds it and runs its tools."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from typing import Any

import langsmith
import openai
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from agent.model.chat import ModelSettings, make_chat_model
from agent.model.conversation import Conversation
from agent.model.failures import MODEL_ERRORS, as_failure, is_too_long
from agent.model.text_reply import read_text
from agent.model.tools import call_tool
from agent.question import new_id

# After a failure the first model is left alone this long, so that not every question waits for it.
REST_SECONDS = 30

Handler = Callable[[ModelRequest[Conversation]], Awaitable[ModelResponse[Any]]]


@tool(return_direct=True)
def finish() -> None:
    """Never offered to the model. A tool result under this name ends the graph, with no further step."""


async def _run_in_place(
    _default: object, context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """LangChain wraps middleware for LangSmith, which takes two trips to a thread even with tracing off."""
    return context.run(function, *args, **kwargs)


class Loop(AgentMiddleware[AgentState[Any], Conversation]):
    def __init__(self, first: ModelSettings, fallback: ModelSettings | None) -> None:
        langsmith.set_runtime_overrides(aio_to_thread=_run_in_place)
        # The default client's pool looks at every connection on every request.
        self.http = openai.DefaultAioHttpClient()
        self.first = make_chat_model(first, 0 if fallback else 2, self.http)
        self.fallback = make_chat_model(fallback, 2, self.http) if fallback else None
        self.resting_until = 0.0
        self.without_tools: set[str] = set()
        self.agent = create_agent(self.first, [finish], middleware=[self], context_schema=Conversation)

    async def converse(self, conversation: Conversation) -> None:
        messages: list[Any] = [
            SystemMessage(conversation.prompt.system),
            HumanMessage(conversation.prompt.user),
        ]
        await self.agent.ainvoke({"messages": messages}, context=conversation)

    async def complete(self, prompt: str) -> str:
        request: ModelRequest[Conversation] = ModelRequest(model=self.first, messages=[HumanMessage(prompt)])

        async def send(request: ModelRequest[Conversation]) -> ModelResponse[Any]:
            return ModelResponse([await request.model.ainvoke(request.messages)])

        return (await self._ask(request, send, "en")).text

    async def awrap_model_call(
        self, request: ModelRequest[Conversation], handler: Handler
    ) -> ModelResponse[Any]:
        """Call the model until it calls a tool. A reply with no call ends the graph."""
        conversation = request.runtime.context
        new: list[AnyMessage] = []
        while conversation.goes_on():
            full = request.override(messages=[*request.messages, *new], tools=list(conversation.tools))
            reply = await self._ask(full, handler, conversation.run.language)
            _count(reply, conversation)
            if reply.tool_calls and not reply.invalid_tool_calls:
                return ModelResponse(
                    [*new, AIMessage(reply.content, tool_calls=_as_one_answer(reply.tool_calls))]
                )
            if reply.invalid_tool_calls:
                feedback = conversation.unusable("The arguments of your tool call were not valid JSON.")
            else:
                feedback = await read_text(conversation, reply.text)
            # A server that ignores tools drops tool messages too, so this goes back as the user's.
            question = conversation.run.question.text
            new += [AIMessage(reply.text or "…"), HumanMessage(f"{feedback}\n\nQuestion: {question}")]
        return ModelResponse([AIMessage("")])

    async def awrap_tool_call(self, request: ToolCallRequest, handler: object) -> ToolMessage:
        call = request.tool_call
        conversation: Any = request.runtime.context
        result = await call_tool(conversation, call["name"], call["args"])
        return ToolMessage(
            result, tool_call_id=call["id"], name=None if conversation.goes_on() else finish.name
        )

    async def _ask(self, request: ModelRequest[Conversation], handler: Handler, language: str) -> AIMessage:
        try:
            if self.fallback and time.monotonic() < self.resting_until:
                return await self._send(self.fallback, request, handler)
            try:
                return await self._send(self.first, request, handler)
            except MODEL_ERRORS as error:
                if not self.fallback or is_too_long(error):
                    raise
            self.resting_until = time.monotonic() + REST_SECONDS
            return await self._send(self.fallback, request, handler)
        except MODEL_ERRORS as error:
            raise as_failure(error, language) from error

    async def _send(
        self, model: ChatOpenAI, request: ModelRequest[Conversation], handler: Handler
    ) -> AIMessage:
        """Some models refuse a temperature, and some servers tools. Each is learnt from the first refusal."""
        tools = [] if model.model_name in self.without_tools else request.tools
        temperature = model.temperature
        try:
            reply = (await handler(request.override(model=model, tools=tools))).result[0]
        except ModelError as error:
            if temperature is not None and "temperature" in str(error):
                model.temperature = None
            elif tools and ("not support tools" in str(error) or "enable-auto-tool-choice" in str(error)):
                self.without_tools.add(model.model_name)
            else:
                raise
            return await self._send(model, request, handler)
        assert isinstance(reply, AIMessage)
        return reply


def _count(reply: AIMessage, conversation: Conversation) -> None:
    usage = reply.usage_metadata
    said = {
        "text": reply.text,
        "calls": [{"tool": c["name"], "arguments": c["args"]} for c in reply.tool_calls],
    }
    conversation.count_call(
        usage["input_tokens"] if usage else None, usage["output_tokens"] if usage else 0, said
    )


def _as_one_answer(calls: Sequence[ToolCall]) -> list[ToolCall]:
    """Several `answer` calls in one reply are the parts of one answer.

    Some servers give calls no id, or all the same one.
    """
    answers = [call for call in calls if call["name"] == "answer"]
    if len(answers) > 1:
        merged = answers[0]["args"] | {"more": [call["args"] for call in answers[1:]]}
        calls = [call for call in calls if call["name"] != "answer"] + [answers[0] | {"args": merged}]
    ids = [call["id"] for call in calls]
    return [call if call["id"] and ids.count(call["id"]) == 1 else call | {"id": new_id()} for call in calls]
