"""What is known and done while one question is being answered."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from agent.answer import Answer, Part, Status, Usage
from agent.memory import Turn
from agent.question import Question
from agent.warehouse.access import Access

MOST_CONTEXT = 600


@dataclass
class Trace:
    """Each step with the time that it took. Details, such as prompts, are for the operator only."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    detailed: list[dict[str, Any]] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)
    _elapsed: float = 0

    @property
    def milliseconds(self) -> float:
        return (time.perf_counter() - self.started) * 1000

    def record(self, step: str, detail: Any = None, **facts: Any) -> None:
        before, self._elapsed = self._elapsed, self.milliseconds
        entry = {"step": step, "ms": round(self._elapsed - before, 1), **facts}
        self.steps.append(entry)
        self.detailed.append(entry if detail is None else entry | {"detail": detail})


@dataclass
class Run:
    question: Question
    language: str
    today: date
    access: Access = field(init=False)  # set once the warehouse has been read
    turns: list[Turn] = field(default_factory=list)  # those that this asker may see
    last_answer: Answer | None = None  # the last of those turns that had a result
    in_conversation: bool = False  # there are earlier turns, whether or not this asker may see them
    consented: bool = False  # to a costly query
    asked: bool = True  # by a person, and not by a schedule or a correction
    worth_remembering: bool = True
    retold: str = ""  # what the thread keeps in place of a reply that quotes a result, or private words
    groups: frozenset[str] = frozenset()  # whose rights the run has drawn on so far
    evidence: list[str] = field(default_factory=list)  # text whose figures the reply may repeat
    suggestions: list[str] = field(default_factory=list)  # other questions to offer with a result
    usage: Usage = field(default_factory=Usage)
    trace: Trace = field(default_factory=Trace)

    @property
    def earlier_questions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for turn in self.turns for text in (turn.standalone, turn.question)))

    def in_context(self) -> str:
        """The question after the one that it follows, for want of a wording that stands alone."""
        if not self.turns:
            return self.question.text
        return f"{self.turns[-1].standalone[-MOST_CONTEXT:]} → {self.question.text}"

    def answer(self, status: Status, text: str, **fields: Any) -> Answer:
        question = self.question
        known: dict[str, Any] = {
            "question": question.text,
            "asker": question.asker.id,
            "private": question.private,
        }
        return Answer(question.id, status, text, language=self.language, **known | fields)

    def answer_from(self, parts: Iterable[Part], **fields: Any) -> Answer:
        parts = tuple(parts)
        self.groups = self.groups.union(*(part.result.groups for part in parts))
        personal = any(part.result.personal for part in parts)
        offered = tuple(dict.fromkeys(self.suggestions))
        text = "\n".join(part.headline for part in parts)
        return self.answer("answered", text, parts=parts, personal=personal, suggestions=offered, **fields)
