"""An answer and its parts: frozen data that every interface renders. All text in it is plain text."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from agent.present.phrases import say
from agent.warehouse.result import Result

Status = Literal["answered", "clarify", "declined", "failed"]
ChartKind = Literal["line", "bar", "stacked", "scatter", "pie", "none"]
FileFormat = Literal["csv", "xlsx"]


@dataclass(frozen=True)
class Draft:
    """A query and how to present it, written before its result exists."""

    sql: str
    headline: str = ""  # with placeholders, which code fills from the result
    chart: ChartKind | None = None  # a suggestion, which code checks against the result


@dataclass(frozen=True)
class Part:
    """One answered query. A message with several questions has several."""

    draft: Draft
    result: Result
    headline: str
    notes: tuple[str, ...] = ()
    last_period_incomplete: bool = False
    additive: frozenset[int] = frozenset()  # the columns that may be summed
    added_rows: frozenset[int] = frozenset()  # zeros for a series' empty periods, which the query left out
    scope: str = ""  # the period and the filters, for a chart that is seen without its headline
    in_doubt: bool = False  # a check objected, and the query stands all the same

    @property
    def as_queried(self) -> Result:
        rows = tuple(row for at, row in enumerate(self.result.rows) if at not in self.added_rows)
        return replace(self.result, rows=rows)


@dataclass(frozen=True)
class Usage:
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class Answer:
    id: str  # the question's id
    status: Status
    text: str  # the headline, or the reason
    question: str = ""  # in words that stand alone, also for a follow-up
    asker: str = ""
    language: str = "en"
    parts: tuple[Part, ...] = ()
    assumptions: tuple[str, ...] = ()
    preferences: tuple[str, ...] = ()  # the asker's standing ones, which only the asker may be shown
    options: tuple[str, ...] = ()  # choices that resume this question
    suggestions: tuple[str, ...] = ()  # other questions, each of which stands alone
    held: tuple[Draft, ...] = ()  # costly queries that wait for the asker's consent
    proposal: str = ""  # a schedule's Plan as JSON, which waits for the asker's button
    export: FileFormat | None = None  # the asker wants the result as a file
    gold_id: str | None = None  # the verified query that was replayed
    groups: frozenset[str] = frozenset()  # whose rights any of it drew on; empty if anyone may see it
    personal: bool = False  # it shows personal values, or lists the asker's preferences
    private: bool = True  # as Question.private
    usage: Usage = Usage()
    steps: tuple[Mapping[str, Any], ...] = ()

    @property
    def verified(self) -> bool:
        return self.gold_id is not None

    @property
    def assumed(self) -> tuple[str, ...]:
        """The assumptions and the preferences, for a place where only the asker reads."""
        preferences = say(
            self.language, "Your preferences: {preferences}", preferences="; ".join(self.preferences)
        )
        return (*self.assumptions, preferences) if self.preferences else self.assumptions

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for part in self.parts for note in part.notes))


@dataclass(frozen=True)
class Written:
    """All that the model wrote for one answer, so that it can be run again. The fields are Answer's."""

    drafts: tuple[Draft, ...]
    question: str
    language: str
    assumptions: tuple[str, ...] = ()
    preferences: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    export: FileFormat | None = None
    groups: frozenset[str] = frozenset()

    @classmethod
    def of(cls, answer: Answer) -> Written:
        same = {field.name: getattr(answer, field.name) for field in fields(cls) if field.name != "drafts"}
        return cls(answer.held or tuple(part.draft for part in answer.parts), **same)
