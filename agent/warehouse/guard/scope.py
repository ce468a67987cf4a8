"""The names that are in reach at one place in a query."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from agent.warehouse.catalog import Table
from agent.warehouse.guard.relation import Field, Relation


@dataclass(eq=False)
class Source:
    """One item of a FROM clause."""

    alias: str
    relation: Relation
    table: Table | None = None


@dataclass(eq=False)
class Cte:
    node: exp.CTE
    scope: Scope
    relation: Relation | None = None
    is_being_read: bool = False
    reads_itself: bool = False


@dataclass(eq=False)
class Scope:
    outer: Scope | None = None
    ctes: dict[str, Cte] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    outputs: dict[str, Field] = field(default_factory=dict)  # aliases, which later clauses may use
    merges_columns: bool = False  # or hides some: USING, NATURAL, a SEMI or bracketed join
    star: Relation = field(default_factory=lambda: Relation(()))

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def reachable(self) -> list[Source]:
        # Engines differ on which of these hides which, so a name is taken to mean all that it could.
        return [source for scope in self.chain() for source in scope.sources]

    def called(self, alias: str) -> list[Source]:
        return [source for source in self.reachable() if source.alias.lower() == alias.lower()]

    def find(self, name: str) -> list[Field]:
        """Every field that a bare name may mean."""
        holders = [source for source in self.sources if source.relation.has(name)]
        # If another item of the same FROM had this name too, the engine would refuse it as ambiguous.
        own = holders if holders and not self.merges_columns else self.sources
        sources = own + (self.outer.reachable() if self.outer else [])
        aliases = [scope.outputs[name] for scope in self.chain() if name in scope.outputs]
        return [field for source in sources for field in source.relation.find(name)] + aliases

    def cte(self, name: str) -> Cte | None:
        return next((scope.ctes[name] for scope in self.chain() if name in scope.ctes), None)
