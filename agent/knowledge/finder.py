"""One search, over one asker's view."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent.knowledge.context import Found
from agent.knowledge.documents import Passage, PassageSet
from agent.knowledge.examples import Example, ExampleSet, LeaveOut
from agent.knowledge.term_search import Shown, TermSet
from agent.knowledge.values.lookup import ValueMatch
from agent.knowledge.vectors import Vectors
from agent.knowledge.view import View
from agent.warehouse.catalog import Table

if TYPE_CHECKING:
    import numpy as np

    from agent.knowledge.tables.ranking import Clues

MAX_TABLES = 20

# How much to favour a table that another finding points to, where 1 is the best match of keywords.
IN_AN_EXAMPLE = 0.7
IN_A_TERM = 1.5
ASKED_FOR = 2.0


@dataclass(frozen=True)
class Inquiry:
    question: str
    earlier_questions: Sequence[str]
    thread_tables: frozenset[str]
    preferences: tuple[str, ...]
    leave_out: LeaveOut | None

    @property
    def subject(self) -> str:
        """After a turn with no query, such as a clarification, the question before names the subject."""
        earlier = () if self.thread_tables else self.earlier_questions[-1:]
        return "\n".join([*earlier, self.question])


@dataclass(frozen=True)
class _Meaning:
    question: np.ndarray | None = None
    words: Sequence[np.ndarray] = ()  # of those that no table has
    ranks_tables: bool = False


class Finder:
    def __init__(
        self, view: View, vectors: Vectors, terms: TermSet, examples: ExampleSet, passages: PassageSet
    ) -> None:
        self.view, self._vectors = view, vectors
        self._terms, self._examples, self._passages = terms, examples, passages

    @property
    def is_warm(self) -> bool:
        return all(part.is_warm for part in (self.view, self._terms, self._examples, self._passages))

    def warm(self) -> None:
        """Build the indexes. It takes seconds on a huge schema, so call it in a thread."""
        self.view.warm()
        self._terms.warm(self.view)
        self._examples.warm(self.view)
        self._passages.warm()

    async def everything(self, inquiry: Inquiry, is_large: bool) -> Found:
        view, subject = self.view, inquiry.subject
        values = view.values_in("\n".join([subject, *inquiry.preferences]))
        said = "\n".join([inquiry.question, *inquiry.earlier_questions, *inquiry.preferences])
        named = self._terms.named_in(view, said)
        defined = " ".join([subject, *(shown.term.definition for shown in named if not shown.tables)])
        meaning = await self._meaning(subject, defined, is_large)
        examples = await self._similar_examples(inquiry, meaning)
        hints = _hints(named, examples, inquiry.thread_tables)
        ranked = view.ranker.rank(await self._clues(defined, meaning, values, hints), MAX_TABLES)
        kept = [view.tables[key] for key in sorted(inquiry.thread_tables) if key in view.tables]
        return Found(
            tables=list({table.key: table for table in [*kept, *ranked]}.values()),
            values=values,
            named_terms=[shown.term for shown in named],
            near_terms=[shown.term for shown in await self._near_terms(meaning) if shown not in named],
            passages=await self._relevant_passages(subject, meaning),
            examples=examples,
            preferences=inquiry.preferences,
        )

    async def tables(self, query: str, limit: int) -> list[Table]:
        view = self.view
        hints = _hints(self._terms.named_in(view, query), (), [table.key for table in view.named(query)])
        meaning = await self._meaning(query, query, is_large=True)
        return view.ranker.rank(await self._clues(query, meaning, view.values_in(query), hints), limit)

    async def _meaning(self, question: str, worded: str, is_large: bool) -> _Meaning:
        """Embedding is the dearest step, so it is one call, and none where nothing would use it."""
        if not (is_large or self._terms.terms or self._examples.examples or self._passages.passages):
            return _Meaning()
        unknown = self.view.visible.index.unknown_words(worded) if is_large else []
        vectors = await self._vectors.of([question, *unknown])
        words = [vectors[word] for word in unknown if word in vectors]
        return _Meaning(vectors.get(question), words, ranks_tables=is_large)

    async def _clues(
        self, text: str, meaning: _Meaning, values: Sequence[ValueMatch], hints: Mapping[str, float]
    ) -> Clues:
        from agent.knowledge.tables.ranking import Clues

        index, similarities = self.view.visible.index, self._vectors.similarities
        synonyms = [await similarities(index.vocabulary, vector) for vector in meaning.words]
        by_word = index.word_scores(text, [cosines for cosines in synonyms if cosines is not None])
        cosines = await similarities(index.corpus, meaning.question) if meaning.ranks_tables else None
        return Clues(by_word, cosines, values, hints)

    async def _similar_examples(self, inquiry: Inquiry, meaning: _Meaning) -> list[Example]:
        if not self._examples.examples:
            return []
        cosines = await self._vectors.similarities(self._examples.corpus(self.view), meaning.question)
        return self._examples.similar(self.view, inquiry.subject, cosines, inquiry.leave_out)

    async def _relevant_passages(self, question: str, meaning: _Meaning) -> list[Passage]:
        if not self._passages.passages:
            return []
        cosines = await self._vectors.nearest(self._passages.corpus, meaning.question)
        return self._passages.relevant(question, cosines, self.view.screen)

    async def _near_terms(self, meaning: _Meaning) -> list[Shown]:
        if not self._terms.terms:
            return []
        cosines = await self._vectors.nearest(self._terms.corpus(self.view), meaning.question)
        return self._terms.near(self.view, cosines)


def _hints(terms: Iterable[Shown], examples: Sequence[Example], asked_for: Iterable[str]) -> dict[str, float]:
    hints = [(table, IN_A_TERM) for shown in terms for table in shown.tables]
    hints += [(table, IN_AN_EXAMPLE / n) for n, example in enumerate(examples, 1) for table in example.tables]
    hints += [(table, ASKED_FOR) for table in asked_for]
    return dict(sorted(hints, key=lambda hint: hint[1]))  # a table's strongest hint comes last, and stays
