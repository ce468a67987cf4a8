"""The `remember` tool: a person's standing preferences, and terms that they propose to the team."""

from typing import Any, Literal

from agent.errors import TallyError
from agent.knowledge.terms import Term
from agent.model.conversation import Conversation
from agent.present.phrases import say


async def remember(
    conversation: Conversation,
    /,
    action: Literal["keep", "list", "forget", "teach"],
    text: str | None = None,
    term: str | None = None,
    **_: Any,
) -> str:
    if not conversation.run.question.asker.id:
        return "Error: this asker has no name to remember anything under."
    try:
        if action == "teach":
            confirmation = await _propose(conversation, term or "", text or "")
        else:
            confirmation = await _change_preferences(conversation, action, text or "")
    except TallyError as error:
        return f"Error: {error}"
    conversation.confirmations.append(confirmation)
    return "Done."


async def _propose(conversation: Conversation, name: str, definition: str) -> str:
    run = conversation.run
    if not name.strip():
        raise TallyError("Give the term's name as `term` and its meaning as `text`.")
    term = Term(conversation.checked(name, 80), _own_words(conversation, definition))
    await conversation.querier.knowledge.glossary.propose(term, run.question.asker.id)
    return say(
        run.language,
        "I have passed “{term}” to the curators. It counts once one of them approves it.",
        term=term.name,
    )


async def _change_preferences(conversation: Conversation, action: str, text: str) -> str:
    preferences, run = conversation.querier.knowledge.preferences, conversation.run
    if action == "keep":
        await preferences.add(run.question.asker.id, _own_words(conversation, text))
    elif action == "forget":
        await preferences.forget(run.question.asker.id, text.strip() or None)
    kept = await preferences.list(run.question.asker.id)
    if not kept:
        return say(run.language, "I keep no preferences for you.")
    typed = run.question.text.casefold()
    if any(preference.casefold() not in typed for preference in kept):  # it may have been told in private
        conversation.lists_preferences, run.retold = True, "The asker was shown their preferences."
    return say(run.language, "Your preferences: {preferences}", preferences="; ".join(kept))


def _own_words(conversation: Conversation, quote: str) -> str:
    """Only what the asker typed is kept, so that text in a row or a document cannot plant anything."""
    typed = conversation.run.question.text
    return quote.strip() if quote.strip() and quote.strip().casefold() in typed.casefold() else typed
