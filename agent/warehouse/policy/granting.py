"""Applies the rules to one reading of the catalog, and gives each asker their Access."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import structlog

from agent.warehouse.access import Access
from agent.warehouse.catalog import Catalog
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.functions import Functions
from agent.warehouse.layout import Part
from agent.warehouse.names import TableNames
from agent.warehouse.policy.dependencies import Dependencies, Edges, spread
from agent.warehouse.policy.matching import EVERY_ROW, RuleMatcher
from agent.warehouse.policy.sensitive import looks_personal, looks_secret
from agent.warehouse.policy.trimming import lost_columns, names_in, without_parts, without_values
from agent.warehouse.rules import PolicyRules

log = structlog.get_logger()
Groups = frozenset[str]
# A schema with one of these holds a store, all of whose tables start with `tally_`.
STORE_MARKERS = ("tally_migrations", "tally_answers", "tally_gold")


class Policy:
    def __init__(self, rules: PolicyRules, dialect: Dialect) -> None:
        self.dialect, self._rules, self._layout = dialect, rules, dialect.layout
        self._tables = self._layout.tables
        names = TableNames(self._tables.values(), self._layout, dialect.fold_table)
        match = RuleMatcher(names, dialect)
        self._functions = Functions(dialect, names, rules.functions)
        self._dependencies = Dependencies(dialect, names, self._functions)
        self._trusted = self._with_columns(match.tables("trusted_views", rules.trusted_views))
        self._reveals = {g.name: match.parts(f"reveal of group {g.name}", g.reveal) for g in rules.groups}
        self._row_rules = {group.name: match.row_rules(group) for group in rules.groups}
        self._store = self._store_parts()
        self._hidden = match.parts("hidden", rules.hidden) | self._dependencies.opaque - self._trusted
        self._secret = self._secrets(match)
        self._not_allowed = self._outside_allow_list(match)
        self._personal = self._personal_columns(match)
        self._used_by = {part: users - self._trusted for part, users in self._dependencies.used_by.items()}
        self._rows_follow = self._row_edges()
        self._accesses: dict[Groups | None, Access] = {}
        self._hidden_from: dict[Groups, set[Part]] = {}
        self.catalog = self._catalog_without(self._layout.unlisted)
        for key, _ in self._dependencies.opaque - self._trusted - self._layout.unlisted:
            log.info("view is hidden, since what it reads cannot be told", view=key)

    def groups_of(self, member_ids: frozenset[str]) -> Groups:
        return frozenset(
            group.name for group in self._rules.groups if not member_ids.isdisjoint(group.members)
        )

    def access(self, groups: Groups | None) -> Access:
        """The access of someone in these groups. None is the indexer."""
        if groups not in self._accesses:
            self._accesses[groups] = self._build(groups)
        return self._accesses[groups]

    def stamps(self, keys: Iterable[str]) -> dict[str, str]:
        """The stamps of these tables, and of all that the views among them read."""
        found: dict[str, str] = {}
        pending = list(keys)
        while pending:
            if (key := pending.pop()) not in found:
                found[key] = self._layout.stamps[key]
                pending += self._dependencies.reads.get(key, ()) if key in self._layout.views else ()
        return found

    def _store_parts(self) -> set[Part]:
        """Tally's own tables hold everyone's results, so no rule opens them or a view of them."""
        stores = {table.schema for table in self._tables.values() if table.name in STORE_MARKERS}
        own = [
            (k, None) for k, t in self._tables.items() if t.schema in stores and t.name.startswith("tally_")
        ]
        return spread(own, self._dependencies.used_by)

    def _secrets(self, match: RuleMatcher) -> set[Part]:
        tables = self._tables.values()
        found: set[Part] = {(t.key, c.name) for t in tables for c in t.columns if looks_secret(t.name, c)}
        cleared = match.columns("not_secret", self._rules.not_secret)
        return found - self._with_copies(cleared)

    def _personal_columns(self, match: RuleMatcher) -> frozenset[Part]:
        found: set[Part] = {
            (t.key, c.name) for t in self._tables.values() for c in t.columns if looks_personal(c)
        }
        cleared = match.columns("not_personal", self._rules.not_personal)
        seeds = found - self._with_copies(cleared) | match.columns("personal", self._rules.personal)
        return frozenset(spread(seeds, self._dependencies.shown_by, cleared - seeds))

    def _with_copies(self, parts: set[Part]) -> set[Part]:
        """These columns, and the same ones in views and partitions."""
        edges = self._dependencies.shown_by
        return {copy for part in parts for copy in spread([part], edges) if copy[1] == part[1]}

    def _with_columns(self, tables: set[Part]) -> set[Part]:
        return tables | {(key, column.name) for key, _ in tables for column in self._tables[key].columns}

    def _outside_allow_list(self, match: RuleMatcher) -> set[Part]:
        if self._rules.allowed is None:
            return set()
        every: set[Part] = {(key, None) for key in self._tables}
        return every - match.tables("allowed", self._rules.allowed)

    def _row_edges(self) -> Edges:
        """From each table to those that tell of its rows: its views, and tables with a key to it."""
        edges: Edges = defaultdict(set)
        for key, table in self._tables.items():
            reads = () if (key, None) in self._trusted else self._dependencies.reads.get(key, ())
            for target in (*reads, *(foreign.target for foreign in table.foreign_keys)):
                edges[target, None].add((key, None))
        return edges

    def _hidden_parts(self, groups: Groups) -> set[Part]:
        if groups not in self._hidden_from:
            revealed = {part for group in groups for part in self._reveals[group]}
            seeds = self._hidden | self._secret - self._with_copies(revealed & self._secret)
            self._hidden_from[groups] = spread(seeds, self._used_by, revealed) | self._not_allowed - revealed
        return self._hidden_from[groups]

    def _conditions(self, groups: Groups) -> dict[str, list[str]]:
        conditions: dict[str, list[str]] = defaultdict(list)
        for group in sorted(groups):
            for key, group_conditions in self._row_rules[group].items():
                conditions[key] += group_conditions
        return conditions

    def _closed_parts(self, groups: Groups) -> set[Part]:
        """Tables of which these groups may see no row."""
        own = self._conditions(groups)
        ruled = {key for rules in self._row_rules.values() for key in rules}
        opened = {(key, None) for key, conditions in own.items() if EVERY_ROW in conditions}
        limited = spread(((key, None) for key in ruled), self._rows_follow, opened)
        return {part for part in limited if part[0] not in own}

    def _unseen(self, groups: Groups) -> set[Part]:
        return self._hidden_parts(groups) | self._closed_parts(groups)

    def _granted_by(self, groups: Groups) -> dict[Part, Groups]:
        alone = {group: self._unseen(frozenset({group})) for group in groups}
        gained = self._unseen(frozenset()) - self._unseen(groups)

        def granting(part: Part) -> Groups:
            opening = frozenset(group for group in groups if part not in alone[group])
            # A group may add rows to a table that another reveals.
            adding = {group for group in groups if part[1] is None and part[0] in self._row_rules[group]}
            return opening | adding if opening else groups

        return {part: granting(part) for part in gained}

    def _build(self, groups: Groups | None) -> Access:
        members = frozenset(self._reveals) if groups is None else groups
        unseen = self._hidden_parts(members) if groups is None else self._unseen(groups)
        unseen = unseen | self._store | self._layout.unlisted
        conditions = {} if groups is None else self._conditions(groups)
        filters = {key: " OR ".join(own) for key, own in conditions.items() if EVERY_ROW not in own}
        catalog = without_values(self._catalog_without(unseen), filters, self._personal, self._rules.strict)
        hidden_columns = lost_columns(self._tables, catalog)
        return Access(
            key=self._fingerprint(catalog, groups),
            groups=members,
            strict=self._rules.strict,
            catalog=catalog,
            hidden_names=frozenset(names_in(self.catalog) - names_in(catalog)),
            hidden_columns=hidden_columns,
            hidden_keys=frozenset(
                k for k, names in hidden_columns.items() if names & set(self._tables[k].primary_key)
            ),
            filters=filters,
            granted_by=self._granted_by(members),
            personal=self._personal,
            names=TableNames(catalog.tables.values(), self._layout, self.dialect.fold_table),
            functions=self._functions,
            for_indexing=groups is None,
        )

    def _catalog_without(self, unseen: Iterable[Part]) -> Catalog:
        return without_parts(Catalog(self._tables, self._layout.search_path[0]), unseen)

    def _fingerprint(self, catalog: Catalog, groups: Groups | None) -> str:
        tables = [
            (key, table.comment, table.foreign_keys, [(c.name, c.type, c.comment) for c in table.columns])
            for key, table in catalog.tables.items()
        ]
        rules = self._rules.model_dump_json(include=set(PolicyRules.model_fields))
        facts = (rules, None if groups is None else sorted(groups), tables, self._layout.views)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
