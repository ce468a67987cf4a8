"""The tools that end a run with no new query."""

from dataclasses import replace
from typing import Any, Literal

from agent.answer import Answer
from agent.model.conversation import Conversation
from agent.model.tools.arguments import Chart, Export, Texts
from agent.present.phrases import say

MOST_OPTIONS = 5


async def clarify(conversation: Conversation, /, question: str, options: Texts = [], **_: Any) -> str:  # noqa: B006
    run = conversation.run
    if run.question.resumes:
        return "You have asked once already. Answer now, and state what you assume."
    choices = dict.fromkeys(conversation.proposed(text, 200) for text in options if text.strip())
    text = conversation.proposed(question, 500)
    conversation.outcome = run.answer(
        "clarify", text, options=tuple(choices)[:MOST_OPTIONS], question=run.in_context()
    )
    return "Asked."


async def reply(
    conversation: Conversation,
    /,
    kind: Literal["decline", "explain", "overview"] = "decline",
    text: str = "",
    **_: Any,
) -> str:
    run = conversation.run
    if kind == "overview":
        conversation.outcome = run.answer("answered", conversation.querier.knowledge.overview(run.access))
        return "Shown."
    if not text.strip() and not run.question.overheard:
        return conversation.unusable("The reply has no text.")
    if (loose := conversation.loose_figures(text)) and not conversation.sent_back:
        conversation.sent_back = True
        return f"Error: no query backs these figures: {', '.join(loose)}. Leave them out, or use `answer`."
    words = conversation.checked(text, 2000)
    if kind == "explain" and words:
        conversation.outcome = _explanation(conversation, words)
    else:
        conversation.outcome = run.answer("declined", words, question=run.in_context())
    return "Shown."


def _explanation(conversation: Conversation, words: str) -> Answer:
    """It must rest on something that the model was shown. If that can only be documents, they are named."""
    run, context = conversation.run, conversation.context
    if not (run.turns or conversation.tool_results or context.terms):
        if not context.passages:
            nothing = say(run.language, "I found nothing about that in the glossary or the documents.")
            return run.answer("declined", nothing)
        if not conversation.names_a_document(words):
            words += f" ({'; '.join(dict.fromkeys(passage.source for passage in context.passages))})"
    return run.answer("answered", words, question=run.in_context())


async def show_again(
    conversation: Conversation, /, chart: Chart = None, export: Export = None, **_: Any
) -> str:
    run, last = conversation.run, conversation.run.last_answer
    if not last:
        return "Error: there is no earlier result. Use `answer`."
    run.groups |= last.groups
    parts = (replace(part, draft=replace(part.draft, chart=chart or part.draft.chart)) for part in last.parts)
    if last.asker != run.question.asker.id:  # its wording may repeat its asker's preferences
        turn = next(turn for turn in run.turns if turn.id == last.id)
        last = replace(last, question=turn.standalone, assumptions=turn.assumptions, preferences=())
    conversation.outcome = run.answer_from(
        parts,
        question=last.question,
        assumptions=last.assumptions,
        preferences=last.preferences,
        export=export,
    )
    return "Shown."
