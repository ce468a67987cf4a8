"""The columns of a table or subquery, each with the stored columns that it comes from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent.warehouse.layout import Part


@dataclass(frozen=True)
class Field:
    name: str | None = None  # None where the engine chooses it
    shows: frozenset[Part] = frozenset()  # their values may be read off it: `lower(email)`
    uses: frozenset[Part] = frozenset()  # those, and all else that it depends on: `count(email)`


def blend(fields: Iterable[Field], name: str | None = None) -> Field:
    shows: set[Part] = set()
    uses: set[Part] = set()
    for field in fields:
        shows |= field.shows
        uses |= field.uses
    return Field(name, frozenset(shows), frozenset(uses))


@dataclass(frozen=True)
class Relation:
    fields: tuple[Field, ...]
    ordered: bool = True  # false if the number or order of the columns is not certain

    @staticmethod
    def unknown(fields: Iterable[Field]) -> Relation:
        """Any columns at all, each of which may hold any of these."""
        return Relation((blend(fields),), ordered=False)

    @cached_property
    def _by_name(self) -> dict[str | None, list[Field]]:
        by_name: dict[str | None, list[Field]] = {}
        for field in self.fields:
            by_name.setdefault(field.name, []).append(field)
        return by_name

    def has(self, name: str) -> bool:
        return name in self._by_name

    def find(self, name: str) -> list[Field]:
        """Every field that this name may mean."""
        # SQLite and DuckDB number a subquery's repeated names: `id:1`, `id_1`.
        repeated = self._by_name.get(re.sub(r"[:_]\d+$", "", name), [])
        return self._by_name.get(name, []) + self._by_name.get(None, []) + (repeated if repeated[1:] else [])

    def renamed(self, names: Sequence[str]) -> Relation:
        if not names:
            return self
        if not self.ordered or len(names) > len(self.fields):
            everything = blend(self.fields)
            return Relation((*(replace(everything, name=name) for name in names), everything), ordered=False)
        first = (replace(field, name=name) for field, name in zip(self.fields, names, strict=False))
        return Relation((*first, *self.fields[len(names) :]))

    def stacked(self, other: Relation) -> Relation:
        """The result of a set operation."""
        if self.ordered and other.ordered and len(self.fields) == len(other.fields):
            return Relation(
                tuple(blend(pair, pair[0].name) for pair in zip(self.fields, other.fields, strict=True))
            )
        everything = blend(self.fields + other.fields)
        return Relation(tuple(replace(everything, name=field.name) for field in self.fields), self.ordered)

    def aligned(self, names: Sequence[str]) -> list[Field]:
        """A field for each column that the engine reports."""
        if self.ordered and len(names) == len(self.fields):
            return list(self.fields)
        return [blend(self.find(name) or self.fields) for name in names]
