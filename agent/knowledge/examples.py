"""Verified queries as examples for the model."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from agent.gold.homes import address_of
from agent.knowledge.screen import holds_contact, without_contacts
from agent.knowledge.tables.joins import Equality, equalities_in
from agent.knowledge.vectors import Corpus, most_relevant
from agent.knowledge.view import View, Visible
from agent.knowledge.words import digest, keywords, topic_words
from agent.store.database import Store
from agent.store.gold import gold
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse

if TYPE_CHECKING:
    import numpy as np

    from agent.knowledge.keywords import KeywordIndex

CANDIDATES = 30
MAX_EXAMPLES = 3
SHARED_WORDS = 1.15  # what the share of words that two questions have in common is worth, against a cosine

LeaveOut = Callable[[str], bool]


@dataclass(frozen=True)
class Example:
    id: str
    question: str
    sql: str
    tables: frozenset[str] = field(default=frozenset(), compare=False)


class ExampleSet:
    def __init__(self, examples: Sequence[Example], dialect: str) -> None:
        self.examples, self._dialect = examples, dialect
        self.is_warm = not examples
        self._corpora: dict[bool, Corpus] = {}

    @cached_property
    def equalities(self) -> frozenset[Equality]:
        return equalities_in((example.sql for example in self.examples), self._dialect)

    @cached_property
    def index(self) -> KeywordIndex:
        from agent.knowledge.keywords import KeywordIndex

        return KeywordIndex([keywords(example.question) for example in self.examples])

    def warm(self, view: View) -> None:
        _ = self.index, self.corpus(view).digests
        self.is_warm = True

    def corpus(self, view: View) -> Corpus:
        strict = view.access.strict
        if strict not in self._corpora:
            texts = [
                without_contacts(e.question) if not strict or view.visible.shown(e, _screened) else "withheld"
                for e in self.examples
            ]
            self._corpora[strict] = Corpus("example", texts)
        return self._corpora[strict]

    def similar(
        self, view: View, question: str, cosines: np.ndarray | None, leave_out: LeaveOut | None
    ) -> list[Example]:
        ranked = (self.examples[position] for position in self._ranked(question, cosines))
        wanted = (example for example in ranked if not (leave_out and leave_out(example.question)))
        by_sql: dict[str, Example] = {}
        for example in filter(None, (view.visible.shown(example, _screened) for example in wanted)):
            by_sql.setdefault(example.sql, example)
            if len(by_sql) == MAX_EXAMPLES:
                break
        return list(by_sql.values())

    def _ranked(self, question: str, cosines: np.ndarray | None) -> list[int]:
        from agent.knowledge.keywords import top

        candidates = self.index.best(keywords(question), CANDIDATES)
        candidates += [] if cosines is None else top(cosines, CANDIDATES)
        topics = topic_words(question)
        scores = {}
        for position in candidates:
            theirs = topic_words(self.examples[position].question)
            shared = 2 * len(topics & theirs) / (len(topics) + len(theirs) or 1)
            scores[position] = (shared * SHARED_WORDS, 0.0 if cosines is None else float(cosines[position]))
        return most_relevant(scores)


async def load_examples(store: Store, warehouse: Warehouse) -> ExampleSet:
    verified = sa.select(gold.c.id, gold.c.question, gold.c.sql).where(gold.c.status == "verified")
    at_home = (gold.c.homes == "") | gold.c.homes.contains(digest(address_of(warehouse)))
    async with store.read() as db:
        rows = await db.execute(verified.where(at_home).order_by(gold.c.id))
    examples = ExampleSet([Example(*row) for row in rows], warehouse.dialect.name)
    await asyncio.to_thread(lambda: examples.equalities)
    return examples


def _screened(visible: Visible, example: Example) -> Example | None:
    """A question repeats its SQL's literals in any spelling, so one that is withheld takes it all."""
    if visible.screen.names_hidden(f"{example.question}\n{example.sql}") or holds_contact(example.question):
        return None
    try:
        query = visible.check(example.sql)
    except QueryError:
        return None
    if visible.screen.withheld_literals(query.tree, frozenset(query.tables), query.personal):
        return None
    commented = any(node.comments for node in query.tree.walk())
    sql = query.tree.sql(visible.dialect.name, comments=False) if commented else example.sql
    return replace(example, sql=sql, tables=frozenset(query.tables))
