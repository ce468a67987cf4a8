"""The `answer` tool: run the final queries, and end the conversation unless they need repair."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from agent.answer import Answer, Draft, Part
from agent.checks.dropped_filters import dropped_filters
from agent.model.conversation import Conversation
from agent.model.tools.arguments import Chart, Export, Text, Texts, as_list
from agent.present.language import known_language
from agent.present.phrases import say
from agent.querying import Attempt, with_doubts
from agent.warehouse.errors import QueryError, TooCostly

MOST_PARTS = 8
MOST_ASSUMPTIONS = 4


class Query(BaseModel):
    sql: str = Field(min_length=1)
    headline: Text = None
    chart: Chart = None
    assumptions: Texts = []


class AnswerCall(Query):
    export: Export = None
    language: Text = None
    more: Annotated[list[Query], BeforeValidator(as_list), Field(max_length=MOST_PARTS - 1)] = []
    standalone: Text = None
    instead: Text = None


async def answer(conversation: Conversation, /, **arguments: Any) -> str:
    run, call = conversation.run, AnswerCall.model_validate(arguments)
    run.language = known_language(call.language, run.language)
    run.suggestions = [conversation.proposed(call.instead, 200)] if call.instead else []
    drafts = [Draft(query.sql.strip(), query.headline or "", query.chart) for query in (call, *call.more)]
    try:
        attempts, errors = await _attempt_each(conversation, drafts)
    except TooCostly:
        conversation.outcome = _ask_for_consent(conversation, call, drafts)
        return "The asker must agree to this."
    if not attempts:
        return "\n".join(errors)
    reply = _as_answer(conversation, call, attempts, unanswered=len(errors))
    if errors:
        conversation.so_far = reply
        return "\n".join([*errors, "Call `answer` again, with every part."])
    repairs = [repair for attempt in attempts for repair in attempt.repairs]
    if repairs and not conversation.sent_back:
        conversation.so_far, conversation.sent_back = reply, True
        return "\n".join([*repairs, "Fix this, keeping every filter, or send the same SQL if it is right."])
    conversation.outcome = _keeping_filters(conversation, reply)
    return "Done."


async def _attempt_each(
    conversation: Conversation, drafts: Sequence[Draft]
) -> tuple[list[Attempt], list[str]]:
    attempts, errors = [], []
    for number, draft in enumerate(drafts, 1):
        try:
            attempts.append(await conversation.querier.attempt(conversation.run, draft, weigh=True))
        except QueryError as error:
            message = conversation.query_failed(draft.sql, error)
            errors.append(f"Part {number}: {message}" if len(drafts) > 1 else message)
    return attempts, errors


def _as_answer(
    conversation: Conversation, call: AnswerCall, attempts: list[Attempt], unanswered: int
) -> Answer:
    run = conversation.run
    reply = run.answer_from(
        (with_doubts(attempt, run.language) for attempt in attempts), **_wording(conversation, call)
    )
    if not unanswered:
        return reply
    missing = say(run.language, "I could not answer every part: {count} failed.", count=unanswered)
    return replace(reply, text=f"{reply.text}\n{missing}", assumptions=(*reply.assumptions, missing))


def _ask_for_consent(conversation: Conversation, call: AnswerCall, drafts: list[Draft]) -> Answer:
    language = conversation.run.language
    return conversation.run.answer(
        "clarify",
        say(
            language,
            "The warehouse expects this query to be very heavy. Run it anyway, or narrow the question?",
        ),
        options=(say(language, "Run anyway"),),
        held=tuple(drafts),
        **_wording(conversation, call),
    )


def _wording(conversation: Conversation, call: AnswerCall) -> dict[str, Any]:
    run, queries = conversation.run, (call, *call.more)
    sql = [query.sql for query in queries]
    stated = [text for query in queries for text in query.assumptions if text.strip()][:MOST_ASSUMPTIONS]
    assumptions = tuple(conversation.checked(text, 300, sql) for text in stated)
    preferences = tuple(conversation.context.preferences)
    question = run.in_context()
    if call.standalone and (run.turns or preferences):
        question = conversation.checked(call.standalone, 500, sql)
    return {
        "assumptions": assumptions,
        "preferences": preferences,
        "question": question,
        "export": call.export,
    }


def _keeping_filters(conversation: Conversation, reply: Answer) -> Answer:
    """A repair may not get its rows by asking a wider question. A true zero is an answer."""
    dialect, before = conversation.querier.warehouse.dialect.name, conversation.so_far
    for old, new in zip(before.parts if before else (), reply.parts, strict=False):
        if before and _found_nothing(old) and dropped_filters(old.draft.sql, new.draft.sql, dialect):
            return before
    if len(reply.parts) > 1 or not conversation.errors:
        return reply
    part, failed = reply.parts[0], next(iter(conversation.errors))
    dropped = dropped_filters(failed, part.draft.sql, dialect)
    if not dropped:
        return reply
    note = say(
        reply.language,
        "My first query failed, and this one lacks its filter: {filters}",
        filters="; ".join(dropped),
    )
    return replace(reply, parts=(replace(part, notes=(note, *part.notes)),))


def _found_nothing(part: Part) -> bool:
    return len(part.result.rows) <= 1 and not any(cell for row in part.result.rows for cell in row)
