"""Finding the stored spelling of what a question mentions."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent.knowledge.countries import country_names
from agent.knowledge.values.mentions import Mentions, Span, root
from agent.knowledge.values.sampling import Sample
from agent.knowledge.words import ASKING_WORDS, IS_UNSPACED, tokens

SHORT_LIST = 25
LIST_WITH_INITIALS = 100  # values of a column in which NY may stand for New York
SHORT_WORD = 3
LETTERS_FOR_TWO_SLIPS = 10
COMMON_PART = 1000  # a word that more values have is part of no name in particular
MAX_NEAR = 100
MAX_PARTIAL_MATCHES = 5
_COUNTRY_COLUMN = re.compile("countr|nation|land|pays|pais|国", re.IGNORECASE)

Place = tuple[str, str, str]  # table, column and stored value
Allowed = Callable[[str, str], bool]


@dataclass(frozen=True)
class ValueMatch:
    table: str
    column: str
    value: str
    exact: bool  # the same but for case, accents, spaces and punctuation


class ValueIndex:
    def __init__(self, samples: Mapping[str, Mapping[str, Sample]]) -> None:
        self.samples = samples
        self.size = sum(len(sample.values) for columns in samples.values() for sample in columns.values())

    @cached_property
    def lookup(self) -> Lookup:
        """Slow to build for many values, and not needed to replay a verified query."""
        return Lookup(self.samples)


class Lookup:
    def __init__(self, samples: Mapping[str, Mapping[str, Sample]]) -> None:
        self._samples = samples
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._keys_with_word: dict[str, list[str]] = defaultdict(list)
        self._keys_with_initials: dict[str, list[str]] = defaultdict(list)
        self._keys_by_shape: dict[tuple[str, int], list[str]] = defaultdict(list)
        for table, columns in samples.items():
            for column, sample in columns.items():
                for value in sample.values:
                    self._add((table, column, value))
        has_countries = any(_COUNTRY_COLUMN.search(name) for columns in samples.values() for name in columns)
        self._countries = country_names() if has_countries else {}
        known = (self._places, self._keys_with_word, self._keys_with_initials, self._countries)
        self._roots = {root(key) for keys in known for key in keys}

    def mentioned(self, question: str, allowed: Allowed, schema_words: Collection[str]) -> list[ValueMatch]:
        """Values that a question mentions: longer mentions first, and no word counted twice."""
        mentions = Mentions(question, schema_words)
        known, odd = mentions.among(self._roots), mentions.maybe_misspelt()
        matches: list[ValueMatch] = []
        taken: set[int] = set()
        ways = (self._same, known), (self._akin, known), (self._misspelt, odd), (self._partial, known)
        for find, spans in ways:
            exact = find == self._same
            for span in spans:
                free = not taken.issuperset(span.positions) if exact else taken.isdisjoint(span.positions)
                if (free or (span.quoted and find == self._partial)) and (places := find(span, allowed)):
                    matches += [ValueMatch(*place, exact=exact) for place in places]
                    taken.update(span.positions)
        return list(dict.fromkeys(matches))

    def resembling(self, text: str, allowed: Allowed) -> list[ValueMatch]:
        """Values like a text that is known to be a value, the exact ones first."""
        if not (words := tuple(tokens(text))):
            return []
        span = Span(start=0, words=words, key="".join(words), typed=text.upper(), quoted=True, common=False)
        same = self._same(span, allowed)
        near = self._akin(span, allowed) + self._misspelt(span, allowed)
        if len(span.key) > 2:
            near += self._at((key for key in self._places if span.key in key), allowed)
        matches = {place: ValueMatch(*place, exact=place in same) for place in [*same, *near[:MAX_NEAR]]}
        return list(matches.values()) or self.mentioned(text, allowed, ())

    def _add(self, place: Place) -> None:
        parts = tokens(place[2])
        key = "".join(parts)
        if key and key not in self._places:
            self._keys_by_shape[key[0], len(key)].append(key)
            for word in parts if len(parts) > 1 else ():
                self._keys_with_word[word].append(key)
            if 1 < len(parts) < 5:
                self._keys_with_initials["".join(word[0] for word in parts)].append(key)
        self._places[key].append(place)

    def _at(self, keys: Iterable[str], allowed: Allowed) -> list[Place]:
        return [place for key in keys for place in self._places.get(key, ()) if allowed(place[0], place[1])]

    def _same(self, span: Span, allowed: Allowed) -> list[Place]:
        if span.key not in self._places or (span.is_filler and not span.is_marked):
            return []
        places = self._at([span.key], allowed)
        if len(span.words) > 1:
            places = [place for place in places if _same_breaks(span, place[2])]
        if span.quoted or not (span.is_ordinary or (span.is_everyday and not span.is_capitalised)):
            return places
        # An ordinary word may well be a status. It is hardly the title of a song.
        return [place for place in places if self._is_short_list(place) and span.key not in ASKING_WORDS]

    def _akin(self, span: Span, allowed: Allowed) -> list[Place]:
        """Another name of a country, a plural, or initials."""
        key = span.key
        if countries := self._same_country(span, allowed):
            return countries
        if span.is_ordinary or span.is_filler or span.is_everyday:
            return []
        if span.is_code and len(keys := self._keys_with_initials.get(key, ())) <= LIST_WITH_INITIALS:
            return _if_few([p for p in self._at(keys, allowed) if self._is_short_list(p, LIST_WITH_INITIALS)])
        forms = [key.removesuffix("s"), key.removesuffix("es"), key + "s"] if len(key) > SHORT_WORD else []
        return self._at(forms, allowed)

    def _same_country(self, span: Span, allowed: Allowed) -> list[Place]:
        key = span.key
        if key not in self._countries or key == "id":  # in a question about data, that is not Indonesia
            return []
        spelt_out = len(key) > SHORT_WORD or IS_UNSPACED.match(key) or key in ("usa", "uk", "uae")
        dotted = len(key) == len(span.words) > 1 and span.typed.isupper()
        if not (spelt_out or span.is_code or dotted):
            return []
        places = self._at(sorted(self._countries[key]), allowed)
        return [place for place in places if _COUNTRY_COLUMN.search(place[1])]

    def _misspelt(self, span: Span, allowed: Allowed) -> list[Place]:
        if not span.may_be_misspelt:
            return []
        key = span.key
        slips = 1 if len(key) < LETTERS_FOR_TWO_SLIPS else 2
        near = [
            (distance, found)
            for length in range(len(key) - slips, len(key) + slips + 1)
            if (keys := self._keys_by_shape.get((key[0], length)))
            for found, distance, _ in process.extract(
                key, keys, scorer=OSA.distance, score_cutoff=slips, limit=20
            )
        ]
        if not near or span.is_plain_english:
            return []
        by_distance = (self._at((k for slip, k in near if slip == n), allowed) for n in range(1, slips + 1))
        return next(filter(None, by_distance), [])

    def _partial(self, span: Span, allowed: Allowed) -> list[Place]:
        """Part of a name, as Zeppelin is of Led Zeppelin."""
        keys = self._keys_with_word.get(span.key, ())
        if span.is_ordinary or len(span.words) > 1 or len(span.key) <= SHORT_WORD or len(keys) > COMMON_PART:
            return []
        named = span.quoted or span.is_capitalised
        return _if_few([place for place in self._at(keys, allowed) if named or self._is_short_list(place)])

    def _is_short_list(self, place: Place, limit: int = SHORT_LIST) -> bool:
        return len(self._samples[place[0]][place[1]].values) <= limit


def _same_breaks(span: Span, value: str) -> bool:
    """The words "on hold" are ON_HOLD and OnHold, but "a la" is not Ala."""
    return len(tokens(value)) > 1 or len(span.key) > 4 or span.typed.isupper()


def _if_few(places: list[Place]) -> list[Place]:
    return places if len({value for _, _, value in places}) <= MAX_PARTIAL_MATCHES else []
