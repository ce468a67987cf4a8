"""Which terms a question uses, and how much of each its asker may see."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agent.knowledge.screen import MASK, without_contacts
from agent.knowledge.terms import BadTerm, Term
from agent.knowledge.vectors import Corpus
from agent.knowledge.view import View, Visible
from agent.knowledge.words import STOP_WORDS, TOKEN, stem, tokens, topic_words
from agent.warehouse.errors import QueryError

MAX_NAMED = 8
MAX_NEAR = 3
MIN_COSINE = 0.42
MAX_TABLES_MEANT = 5  # a fragment of SQL that fits more tables points to none
MAX_NAME_TOKENS = 12


@dataclass(frozen=True)
class Shown:
    term: Term
    tables: frozenset[str] = frozenset()
    discreet: bool = False  # its name is itself a withheld value, so only someone who types it learns of it


class TermSet:
    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms, self.is_warm = terms, not terms
        self._by_phrase: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_topics: dict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)
        for position, term in enumerate(terms):
            for name in (term.name, *term.synonyms):
                self._add_name(name, position)
        self._corpora: dict[bool, Corpus] = {}

    def warm(self, view: View) -> None:
        _ = self.corpus(view).positions
        self.is_warm = True

    def corpus(self, view: View) -> Corpus:
        strict = view.access.strict
        if strict not in self._corpora:
            texts = [_strict_text(view, term) if strict else _embedded_text(term) for term in self.terms]
            self._corpora[strict] = Corpus("term", texts)
        return self._corpora[strict]

    def listed(self, view: View) -> list[Term]:
        return [shown.term for shown in self._shown(view, range(len(self.terms))) if not shown.discreet]

    def named_in(self, view: View, text: str) -> list[Shown]:
        named = self._shown(view, self._named(text) if self.terms else ())
        return list(islice((s for s in named if not s.discreet or _says(text, s.term.name)), MAX_NAMED))

    def near(self, view: View, cosines: Mapping[int, float]) -> list[Shown]:
        near = self._shown(view, (position for position, cosine in cosines.items() if cosine >= MIN_COSINE))
        return list(islice((shown for shown in near if not shown.discreet), MAX_NEAR))

    def _shown(self, view: View, positions: Iterable[int]) -> Iterator[Shown]:
        return filter(None, (view.visible.shown(self.terms[position], _screened) for position in positions))

    def _add_name(self, name: str, position: int) -> None:
        # "Average order value (AOV)" goes by either part.
        for part in {name, *re.split(r"[()（）]", name)}:
            self._by_phrase[_phrase(part)].append(position)
        topics = topic_words(name)
        if len(topics) > 1:
            self._by_topics[min(topics)].append((topics, position))

    def _named(self, text: str) -> list[int]:
        """Longer names first; then names whose words all occur, in any order."""
        spoken, topics = _phrase(text), topic_words(text)
        lengths = range(min(MAX_NAME_TOKENS, len(spoken)), 0, -1)
        phrases = (spoken[start : start + n] for n in lengths for start in range(len(spoken) - n + 1))
        found = [position for phrase in phrases for position in self._by_phrase.get(phrase, ())]
        found += [
            at for word in sorted(topics) for needs, at in self._by_topics.get(word, ()) if needs <= topics
        ]
        return list(dict.fromkeys(found))


def _screened(visible: Visible, term: Term) -> Shown | None:
    if visible.screen.names_hidden(f"{term.name}\n{term.definition}\n{term.sql}"):
        return None
    synonyms = tuple(synonym for synonym in term.synonyms if visible.screen.clean(synonym) == synonym)
    term = replace(term, definition=without_contacts(term.definition), synonyms=synonyms)
    if not term.sql:
        return Shown(term)
    try:
        resolved = visible.resolver.resolve(term.sql)
        query = visible.check(resolved.query)
    except BadTerm, QueryError:
        return None  # about something that is hidden, or gone
    withheld = visible.screen.withheld_literals(query.tree, resolved.tables, query.personal)
    if any(node.comments for node in query.tree.walk()):
        term = replace(term, sql=re.sub(r"('[^']*')|--.*|/\*[\s\S]*?\*/", r"\1", term.sql).strip())
    tables = resolved.tables if len(resolved.tables) <= MAX_TABLES_MEANT else frozenset()
    return _without(term, withheld, tables) if withheld else Shown(term, tables)


def _without(term: Term, literals: Sequence[str], tables: frozenset[str]) -> Shown:
    spellings = (r"[\W_]*".join(map(re.escape, TOKEN.findall(literal))) for literal in literals)
    either = "|".join(sorted(filter(None, spellings), key=len, reverse=True)) or "(?!)"
    pattern = re.compile(f"(?<![a-z0-9])(?:{either})(?![a-z0-9])", re.IGNORECASE)
    masked = Term(term.name, pattern.sub(MASK, term.definition))
    return Shown(masked, tables, discreet=bool(pattern.search(term.name)))


def _strict_text(view: View, term: Term) -> str:
    shown = view.visible.shown(term, _screened)
    return _embedded_text(shown.term) if shown and not shown.discreet else "withheld"


def _embedded_text(term: Term) -> str:
    return without_contacts(f"{', '.join((term.name, *term.synonyms))}: {term.definition}")


def _phrase(text: str) -> tuple[str, ...]:
    # IT and US are names; it and us are not.
    typed = TOKEN.findall(text)
    return tuple(w if w.isupper() and len(w) > 1 and w.lower() in STOP_WORDS else _stemmed(w) for w in typed)


def _stemmed(word: str) -> str:
    return stem("".join(tokens(word)))


def _says(text: str, name: str) -> bool:
    return set(_phrase(name)) <= set(_phrase(text))
