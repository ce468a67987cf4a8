"""All that the first prompt says about the warehouse, fitted to a budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from agent.knowledge.documents import Passage
from agent.knowledge.examples import Example
from agent.knowledge.tables.layout import best_tables
from agent.knowledge.tables.text import size
from agent.knowledge.terms import Term
from agent.knowledge.values.lookup import ValueMatch
from agent.knowledge.view import View
from agent.warehouse.catalog import Table

EXTRAS_SHARE = 0.4  # of the budget, when tables are competing for it
COLUMNS_SHARE = 0.8  # of what the extras leave
MAX_VALUE_LINES = 8
MAX_VALUES = 6  # on a line
HEADINGS = {
    "notes": "About columns",
    "values": "Stored values that the question may mean",
    "terms": "Glossary",
    "passages": "From the team's documents",
    "examples": "Verified examples",
    "preferences": "This person's standing preferences",
}


@dataclass(frozen=True)
class Context:
    schema: str
    whole: bool  # every visible table and column is in `schema`, which is the same for every question
    tables: tuple[str, ...]  # the most relevant first
    other_tables: int
    values: str
    notes: str
    terms: tuple[Term, ...]
    passages: tuple[Passage, ...]
    preferences: tuple[str, ...]
    examples: tuple[Example, ...]
    version: int

    @property
    def text(self) -> str:
        sections = {
            "notes": self.notes,
            "values": self.values,
            "terms": "\n".join(map(term_text, self.terms)),
            "passages": "\n".join(map(passage_text, self.passages)),
            "examples": "\n".join(map(example_text, self.examples)),
            "preferences": "\n".join(f"- {preference}" for preference in self.preferences),
        }
        return "\n\n".join(f"{HEADINGS[name]}:\n{body}" for name, body in sections.items() if body)


@dataclass(frozen=True)
class Found:
    """What the search turned up, each kind best first."""

    tables: Sequence[Table]
    values: Sequence[ValueMatch]
    named_terms: Sequence[Term]
    near_terms: Sequence[Term]
    passages: Sequence[Passage]
    examples: Sequence[Example]
    preferences: tuple[str, ...]


@dataclass(frozen=True)
class _Extras:
    values: tuple[str, ...]
    terms: tuple[Term, ...]
    passages: tuple[Passage, ...]
    examples: tuple[Example, ...]


def fit(view: View, question: str, found: Found, budget: int, version: int) -> Context:
    whole = view.whole(budget)
    purse = _Purse(budget - size(whole.text) if whole else int(budget * EXTRAS_SHARE))
    taken = _extras(found, _value_lines(view, found), purse)
    room = budget - purse.spent
    layout = whole or best_tables(
        view.text, found.tables, _pointers(question, found, taken), int(max(room, budget / 2) * COLUMNS_SHARE)
    )
    room -= size(layout.text) + _heading_size("notes")
    ranked = [table.key for table in found.tables if table.key in layout.tables]
    return Context(
        schema=layout.text,
        whole=layout.whole,
        tables=tuple(dict.fromkeys([*ranked, *layout.tables])),
        other_tables=len(view.tables) - len(layout.tables),
        values="\n".join(taken.values),
        notes=view.notes.write(layout, found.tables, question, room),
        terms=taken.terms,
        passages=taken.passages,
        preferences=found.preferences,
        examples=taken.examples,
        version=version,
    )


def _extras(found: Found, value_lines: Sequence[str], purse: _Purse) -> _Extras:
    """The best of each kind comes before the second best of any."""
    # An answer that ignores these two is wrong, so they go in at any price.
    purse.take("preferences", found.preferences, "- {}".format, regardless=True)
    terms = purse.take("terms", found.named_terms, term_text, regardless=True)
    values = purse.take("values", value_lines, str)
    passages = purse.take("passages", found.passages[:1], passage_text)
    examples = purse.take("examples", found.examples[:1], example_text)
    terms += purse.take("terms", found.near_terms, term_text)
    passages += purse.take("passages", found.passages[1:], passage_text)
    examples += purse.take("examples", found.examples[1:], example_text)
    return _Extras(values, terms, passages, examples)


def _pointers(question: str, found: Found, taken: _Extras) -> str:
    """All the text that may point to a column."""
    terms = (f"{term.definition} {term.sql}" for term in taken.terms)
    return " ".join([question, *terms, *(e.sql for e in taken.examples), *(m.column for m in found.values)])


def _value_lines(view: View, found: Found) -> list[str]:
    places = {table.key: place for place, table in enumerate(found.tables)}
    by_column = defaultdict(list)
    for match in sorted(found.values, key=lambda match: places.get(match.table, len(places))):
        by_column[match.table, match.column].append(view.dialect.literal(match.value))
    return [
        f"{view.text.name(view.tables[table])}.{view.dialect.quote(column)}: {', '.join(values[:MAX_VALUES])}"
        for (table, column), values in islice(by_column.items(), MAX_VALUE_LINES)
    ]


def term_text(term: Term) -> str:
    also = f" (also {', '.join(term.synonyms)})" if term.synonyms else ""
    return f"- {term.name}{also}: {term.definition}" + (f" SQL: {term.sql}" if term.sql else "")


def passage_text(passage: Passage) -> str:
    return f"[{passage.source}] {passage.text}"


def example_text(example: Example) -> str:
    lines = (line.strip() for line in example.sql.splitlines())
    return f"Q: {example.question}\nSQL: {' '.join(filter(None, lines))}"


class _Purse:
    def __init__(self, characters: int) -> None:
        self._characters, self.spent = characters, 0
        self._opened: set[str] = set()

    def take[T](
        self, section: str, items: Iterable[T], text: Callable[[T], str], regardless: bool = False
    ) -> tuple[T, ...]:
        taken = []
        for item in items:
            cost = size(text(item)) + 2 + (0 if section in self._opened else _heading_size(section))
            if regardless or self.spent + cost <= self._characters:
                self.spent += cost
                self._opened.add(section)
                taken.append(item)
        return tuple(taken)


def _heading_size(section: str) -> int:
    return size(f"\n\n{HEADINGS[section]}:\n")
