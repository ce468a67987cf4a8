"""One question's exchange with the model: what has been tried, and when to stop."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agent.answer import Answer, Usage
from agent.knowledge.context import Context
from agent.model.prompt import Prompt
from agent.present.figures import mask_figures, unbacked_figures
from agent.present.phrases import say
from agent.present.text import shorten
from agent.querying import Querier
from agent.run import Run
from agent.warehouse.errors import QueryError, QueryRefused

MODEL_CALLS = 5
MODEL_CALLS_TO_EXPLORE = 8
CHARACTERS_PER_TOKEN = 4  # for servers that report no usage
# In a choice, "the last 90 days" or "the top 10" proposes something. It claims nothing about the data.
PROPOSAL = re.compile(
    r"(?:last|past|next|within|trailing|top|最近|过去|前)\s*\w+|\b(?:19|20)\d\d\b|\b1(?:st)?\b", re.I
)


@dataclass
class Conversation:
    run: Run
    prompt: Prompt
    tools: Sequence[dict[str, Any]]
    context: Context
    querier: Querier
    most_tokens: int
    outcome: Answer | None = None
    so_far: Answer | None = None  # stands if the model comes up with nothing better
    sent_back: bool = False  # the checks, or the figures in a reply, have had their one objection
    explored_sql: str = ""
    errors: dict[str, QueryError] = field(default_factory=dict)  # by SQL
    confirmations: list[str] = field(default_factory=list)
    lists_preferences: bool = False
    tool_results: list[str] = field(default_factory=list)
    unusable_replies: int = 0
    stuck: bool = False

    @property
    def calls_left(self) -> int:
        return (MODEL_CALLS_TO_EXPLORE if self.prompt.explores else MODEL_CALLS) - self.run.usage.model_calls

    @property
    def out_of_tokens(self) -> bool:
        return self.run.usage.prompt_tokens + self.run.usage.completion_tokens >= self.most_tokens

    @property
    def is_clean(self) -> bool:
        """It ended in a whole answer and did nothing else, so that answer may be given again."""
        return self.outcome is not None and not self.confirmations

    def goes_on(self) -> bool:
        over = self.outcome or self.confirmations or self.stuck or self.out_of_tokens
        return not over and self.calls_left > 0

    def count_call(self, prompt_tokens: int | None, completion_tokens: int, said: Mapping[str, Any]) -> None:
        if prompt_tokens is None:
            sent = len(self.prompt.system + self.prompt.user + "".join(self.tool_results) + str(self.tools))
            prompt_tokens, completion_tokens = (
                sent // CHARACTERS_PER_TOKEN,
                len(str(said)) // CHARACTERS_PER_TOKEN,
            )
        used = self.run.usage
        self.run.usage = Usage(
            used.model_calls + 1,
            used.prompt_tokens + prompt_tokens,
            used.completion_tokens + completion_tokens,
        )
        self.run.trace.record("model", said, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens)

    def query_failed(self, sql: str, error: QueryError) -> str:
        key = " ".join(sql.split()).rstrip(";")
        self.stuck |= self.errors.pop(key, None) is not None
        self.errors[key] = error
        return f"Error: {error}"

    def unusable(self, reason: str) -> str:
        self.unusable_replies += 1
        self.stuck |= self.unusable_replies > 2
        return f"Error: {reason} Call `answer`, or reply with one SQL query and nothing else."

    def loose_figures(self, text: str, more_evidence: Iterable[str] = ()) -> list[str]:
        run = self.run
        return unbacked_figures(
            text, [run.question.text, *run.earlier_questions, *run.evidence, *more_evidence]
        )

    def checked(self, text: str, length: int, more_evidence: Iterable[str] = ()) -> str:
        """Text of the model's own, fit for the asker."""
        text = shorten(text.strip(), length)
        return mask_figures(text, self.loose_figures(text, more_evidence))

    def proposed(self, text: str, length: int) -> str:
        return self.checked(text, length, PROPOSAL.findall(text))

    def names_a_document(self, text: str) -> bool:
        return any(passage.document in text for passage in self.context.passages)

    def finish(self) -> Answer:
        answer = self.outcome or self.so_far
        if answer:
            answer = replace(answer, assumptions=(*answer.assumptions, *self.confirmations))
        elif self.confirmations:
            answer = self.run.answer("answered", "\n".join(self.confirmations))
        else:
            return self._gave_up()
        return replace(answer, personal=True) if self.lists_preferences else answer

    def _gave_up(self) -> Answer:
        run, language = self.run, self.run.language
        if self.out_of_tokens and not self.stuck:
            limit = f"{self.most_tokens:,}"
            return run.answer(
                "failed", say(language, "This question used up its limit of {limit} tokens.", limit=limit)
            )
        if self.errors:
            error = list(self.errors.values())[-1]
            reason = shorten(str(error), 300)
            if isinstance(error, QueryRefused):
                return run.answer(
                    "declined", say(language, "I cannot run that query. {reason}", reason=reason)
                )
            return run.answer(
                "failed", say(language, "I could not write a query that works. {reason}", reason=reason)
            )
        if self.unusable_replies:
            return run.answer(
                "failed", say(language, "The model did not come up with a query. Try other words.")
            )
        return run.answer(
            "failed",
            say(language, "I found no answer within my limit of model calls. Try a narrower question."),
        )
