"""Which stored value an asker's words mean, if exactly one."""

from collections import defaultdict
from functools import lru_cache

from agent.gold.slots.values import ValueSlot
from agent.gold.wording import Span, Wording, Words, name_words, words_of
from agent.knowledge.search import Knowledge
from agent.periods import LENGTHS
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse

LOOKUP_SECONDS = 2
# "Revenue for me" does not ask about Maine, nor "for all" about the Albanian lek.
EVERYDAY = frozenset(
    words_of(
        "a all an and any anyone are as at both by each else every everyone everything here him her i in is "
        "it me mine my no none not now on or other others our rest same so some that the them there these "
        "they this those to today total us we what which who yes you "
    )
)
VAGUE_NAMES = frozenset({"name", "title", "label", "description", "code", "value"})
GROUPING = frozenset({"by", "per", "each", "every"})


class StoredValues:
    def __init__(self, warehouse: Warehouse, knowledge: Knowledge) -> None:
        self._warehouse, self._knowledge = warehouse, knowledge

    def as_sql(self, value: str) -> str:
        return self._warehouse.dialect.literal(value)

    async def resolve(
        self, question: Wording, span: Span, slot: ValueSlot, shape: Words, access: Access
    ) -> str | None:
        text = question.quote(span)
        if _is_everyday(text, question):
            return None
        found = await self._spellings(text, slot, access)
        if len(found) != 1 or (question.before(span) in GROUPING and _names_a_grouping(text, access)):
            return None
        return None if await self._means_something_else(text, slot, shape, access) else found[0]

    def holds(self, slot: ValueSlot, words: Words, access: Access) -> bool:
        """As far as the index knows."""
        stored = self._knowledge.stored_values(slot.table.key, slot.column.name, access)
        return words in _by_words(stored or ())

    async def _spellings(self, text: str, slot: ValueSlot, access: Access) -> list[str]:
        stored = self._knowledge.stored_values(slot.table.key, slot.column.name, access)
        if stored is not None:
            return _by_words(stored).get(words_of(text), [])
        lookup = self._lookup(text, slot)
        try:
            result = await self._warehouse.run(lookup, access, timeout_seconds=LOOKUP_SECONDS)
        except QueryError:
            return []
        return [row[0] for row in result.rows if isinstance(row[0], str) and not result.truncated]

    def _lookup(self, text: str, slot: ValueSlot) -> str:
        """Through the gate, so that a filtered asker finds only the values of their own rows."""
        dialect = self._warehouse.dialect
        column = dialect.quote(slot.column.name)
        is_text = slot.column.kind == "text" and not slot.column.choices
        as_text = column if is_text else f"CAST({column} AS CHAR(200))"
        # The end of a question loses its full stop, and "Apple Inc." needs it.
        wanted = ", ".join(f"LOWER({dialect.literal(spelling)})" for spelling in (text, text + "."))
        table = dialect.table_sql(slot.table)
        return f"SELECT DISTINCT {column} FROM {table} WHERE LOWER({as_text}) IN ({wanted}) LIMIT 2"

    async def _means_something_else(self, text: str, slot: ValueSlot, shape: Words, access: Access) -> bool:
        """Georgia is a state as well as a country, unless the question says which it wants."""
        noun = _noun(slot.table.key, slot.column.name)
        rivals = await self._nouns(text, access) - {noun}
        if rivals:
            rivals -= await self._nouns(slot.literals[0].text, access)
        said = {word.removesuffix("s") for word in shape}
        return bool(rivals) and not (noun in said and said.isdisjoint(rivals))

    async def _nouns(self, text: str, access: Access) -> set[str]:
        matches = await self._knowledge.find_values(text, access)
        return {_noun(m.table, m.column) for m in matches if words_of(m.value) == words_of(text)}


def _is_everyday(text: str, question: Wording) -> bool:
    is_code = len(text) == 2 and text.isupper() and not question.text.isupper()
    return EVERYDAY.issuperset(words_of(text)) and not is_code


def _names_a_grouping(text: str, access: Access) -> bool:
    """Country is a genre, but "sales by country" does not ask for it."""
    tables = access.catalog.tables.values()
    names = {*LENGTHS, *(t.name for t in tables), *(column.name for t in tables for column in t.columns)}
    return any(text.lower() in (word, word.removesuffix("s")) for name in names for word in name_words(name))


def _noun(table_key: str, column: str) -> str:
    """What a column's values are: `billing_country` holds countries, and `genres.name` genres."""
    words = name_words(table_key) + tuple(word for word in name_words(column) if word not in VAGUE_NAMES)
    return words[-1].removesuffix("s") if words else ""


@lru_cache(maxsize=64)
def _by_words(values: tuple[str, ...]) -> dict[Words, list[str]]:
    spellings = defaultdict(list)
    for value in values:
        spellings[words_of(value)].append(value)
    return dict(spellings)
