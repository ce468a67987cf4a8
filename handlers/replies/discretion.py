"""Preferences may have been told in private, and the model repeats them. A channel is not shown that."""

from dataclasses import dataclass, replace

from agent.answer import Answer
from agent.knowledge.words import topic_words
from handlers.desk import Desk
from handlers.inbox.entry import Entry


@dataclass(frozen=True)
class Discretion:
    answer: Answer
    private_words: frozenset[str]

    @classmethod
    async def about(cls, desk: Desk, entry: Entry, answer: Answer) -> Discretion:
        """A headline has to name its filters, or its figure would mislead. So its words are not private."""
        kept = desk.knowledge.preferences
        if entry.kind == "question":  # the analyst has just read them
            typed, preferences = entry.text, kept.topic.value.get(answer.asker, ())
        else:
            typed, preferences = "", await kept.list(answer.asker)
        if words := topic_words(" ".join([*preferences, *answer.preferences])):
            words -= topic_words(" ".join([typed, *(part.headline for part in answer.parts)]))
        return cls(answer, words)

    @property
    def needs_the_dm(self) -> bool:
        """A reply with no result is nothing but the model's words, so none of them can be left out."""
        answer = self.answer
        said = " ".join([answer.text, *answer.options])
        return answer.usage.model_calls > 0 and not answer.parts and self.forbids(said)

    def forbids(self, text: str) -> bool:
        return bool(self.private_words and self.private_words & topic_words(text))

    def for_a_channel(self, intro: str) -> tuple[Answer, str]:
        """The answer and the line above it, which may quote the question as the model restated it."""
        answer = self.answer
        assumptions = tuple(text for text in answer.assumptions if not self.forbids(text))
        suggestions = tuple(text for text in answer.suggestions if not self.forbids(text))
        if self.forbids(answer.question):
            intro = intro.replace(answer.question, "…")
        return replace(answer, assumptions=assumptions, suggestions=suggestions), intro
