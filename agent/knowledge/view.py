"""The warehouse as one set of groups may know it. All that reaches a prompt is drawn from here."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from agent.knowledge.annotations import ByTable, annotate
from agent.knowledge.screen import Screen, holds_contact
from agent.knowledge.tables.joins import Equality, Joins, find_joins
from agent.knowledge.tables.layout import Layout, whole_schema
from agent.knowledge.tables.notes import Notes
from agent.knowledge.tables.text import TableText
from agent.knowledge.terms import Resolver
from agent.knowledge.values.lookup import ValueIndex, ValueMatch
from agent.knowledge.values.sampling import ANY_ROW, NO_VALUES, Sample
from agent.knowledge.vectors import Corpus
from agent.knowledge.words import keywords
from agent.warehouse.catalog import Column, Table
from agent.warehouse.gate import Access, Query, Warehouse

if TYPE_CHECKING:
    from agent.knowledge.tables.index import TableIndex
    from agent.knowledge.tables.ranking import Ranker


MAX_MATCHES = 30
MAX_VIEWS = 32
_QUOTES = str.maketrans("", "", '"`[]')


class Visible:
    """The part of a view that changes only with the catalog, the policy or the annotations."""

    def __init__(self, warehouse: Warehouse, access: Access, annotations: ByTable) -> None:
        self.access, self.annotations, self.dialect = access, annotations, warehouse.dialect
        self._warehouse = warehouse
        self.screen = Screen(access, warehouse.catalog)
        self._shown: dict[Hashable, Any] = {}

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        return {key: self._screened(table) for key, table in self.access.catalog.tables.items()}

    def column(self, table_key: str, name: str) -> Column | None:
        """One alone, since a replayed question should not wait for all the tables to be screened."""
        table = self.access.catalog.tables.get(table_key)
        columns = annotate(table, self.annotations.get(table_key, ())).columns if table else ()
        named = (column for column in columns if column.name.lower() == name.lower())
        return next((self._screened_column(table_key, column) for column in named), None)

    def shown[Item: Hashable, T](self, item: Item, screen: Callable[[Visible, Item], T]) -> T:
        """What may be shown of a term or an example. Its SQL is parsed to tell, so the verdict is kept."""
        if item not in self._shown:
            self._shown[item] = screen(self, item)
        return self._shown[item]

    @cached_property
    def index(self) -> TableIndex:
        from agent.knowledge.tables.index import TableIndex

        return TableIndex(list(self.tables.values()))

    @property
    def corpora(self) -> list[Corpus]:
        return [self.index.corpus, self.index.vocabulary]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.access.catalog, self.dialect.name)

    def check(self, sql: str) -> Query:
        return self._warehouse.check(sql, self.access)

    @cached_property
    def schema_words(self) -> frozenset[str]:
        tables = self.tables.values()
        names = {t.name for t in tables} | {column.name for t in tables for column in t.columns}
        return frozenset(word for name in names for word in keywords(name))

    @cached_property
    def choices(self) -> ValueIndex:
        """The labels of enums, and dbt's accepted values."""
        return ValueIndex(
            {
                key: {column.name: Sample(column.choices, True) for column in table.columns if column.choices}
                for key, table in self.tables.items()
            }
        )

    def _screened(self, table: Table) -> Table:
        table = annotate(table, self.annotations.get(table.key, ()))
        columns = tuple(self._screened_column(table.key, column) for column in table.columns)
        if columns == table.columns and not table.comment:
            return table
        return replace(table, columns=columns, comment=self.screen.clean(table.comment))

    def _screened_column(self, table_key: str, column: Column) -> Column:
        if not column.comment and not column.choices:
            return column
        open_to_asker = self.access.may_send_values(table_key, column.name)
        choices = column.choices if open_to_asker and not any(map(holds_contact, column.choices)) else ()
        comment = self.screen.clean(column.comment)
        # dbt projects often document a column by listing its accepted values.
        if not choices and any(choice in comment for choice in column.choices if len(choice) > 1):
            comment = ""
        return replace(column, comment=comment, choices=choices)


class View:
    def __init__(self, visible: Visible, values: ValueIndex, equalities: frozenset[Equality]) -> None:
        self.visible, self.values, self.equalities = visible, values, equalities
        self.access, self.dialect, self.screen = visible.access, visible.dialect, visible.screen
        self.is_warm = False
        self.text = TableText(self)
        self._whole: dict[int, Layout | None] = {}

    @property
    def tables(self) -> Mapping[str, Table]:
        return self.visible.tables

    @cached_property
    def joins(self) -> Joins:
        taught = {
            table: [note.reference for note in notes if note.reference]
            for table, notes in self.visible.annotations.items()
        }
        return find_joins(self.tables, taught, self.equalities)

    @cached_property
    def ranker(self) -> Ranker:
        from agent.knowledge.tables.ranking import Ranker

        return Ranker(self.visible.index, self.joins, self._empty_tables())

    @cached_property
    def notes(self) -> Notes:
        return Notes(self.text, self.visible.schema_words)

    def _empty_tables(self) -> set[str]:
        """Those in which the index found no value. Where it found none anywhere, that says nothing."""
        unfilled = (table for table in self.tables.values() if self.values.size and not table.row_estimate)
        samples = {t.key: [self.sample(t.key, c) for c in t.columns if not c.choices] for t in unfilled}
        empty = {key for key, found in samples.items() if set(filter(None, found)) == {NO_VALUES}}
        return empty | {key for key in samples if ANY_ROW in self.values.samples.get(key, ())}

    def whole(self, budget: int) -> Layout | None:
        if budget not in self._whole:
            self._whole[budget] = whole_schema(self.text, list(self.tables.values()), budget)
        return self._whole[budget]

    def sample(self, table_key: str, column: Column) -> Sample | None:
        if not self.access.may_send_values(table_key, column.name):
            return None
        stored = self.values.samples.get(table_key, {}).get(column.name)
        if not column.choices:
            return stored
        return Sample(tuple(dict.fromkeys([*column.choices, *(stored.values if stored else ())])), whole=True)

    def values_in(self, question: str) -> list[ValueMatch]:
        """The index may be older than the policy and the catalog, so each match is checked against them."""
        allowed, words = self.access.may_send_values, self.visible.schema_words
        found = (index.lookup.mentioned(question, allowed, words) for index in self._value_indexes)
        return list(dict.fromkeys(chain.from_iterable(found)))

    def values_like(self, text: str) -> list[ValueMatch]:
        found = (index.lookup.resembling(text, self.access.may_send_values) for index in self._value_indexes)
        return sorted(dict.fromkeys(chain.from_iterable(found)), key=lambda m: not m.exact)[:MAX_MATCHES]

    @property
    def _value_indexes(self) -> list[ValueIndex]:
        return [index for index in (self.values, self.visible.choices) if index.size]

    def named(self, name: str) -> list[Table]:
        """The tables that a name, as a model or a person writes it, may mean."""
        named = self.visible.resolver.named(name.strip().translate(_QUOTES))
        return [self.tables[table.key] for table in named]

    def warm(self) -> None:
        _ = self.ranker, self.visible.index.corpus.digests, self.visible.resolver, self.values_in("")
        self.is_warm = True


class Views:
    """The views of the sets of groups that asked last. Each is made again when what it draws on changes."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._latest: dict[tuple[frozenset[str], bool], View] = {}

    def of(
        self, access: Access, annotations: ByTable, values: ValueIndex, equalities: frozenset[Equality]
    ) -> View:
        audience = (access.groups, access.for_indexing)
        view = self._latest.pop(audience, None)
        if view is None or view.access.key != access.key or view.visible.annotations is not annotations:
            view = View(Visible(self._warehouse, access, annotations), values, equalities)
        elif view.values is not values or view.equalities != equalities:
            view = View(view.visible, values, equalities)
        self._latest[audience] = view
        if len(self._latest) > MAX_VIEWS:
            del self._latest[next(iter(self._latest))]
        return view

    @property
    def corpora(self) -> list[Corpus]:
        """Those that are being searched, whose vectors must be kept."""
        return [corpus for view in self._latest.values() if view.is_warm for corpus in view.visible.corpora]
