"""Which entries a person may be shown."""

import re
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.gold.entries import split_queries
from agent.gold.slots.fixed_dates import years_in
from agent.gold.slots.literals import Literal, Statement
from agent.gold.slots.template import Template
from agent.gold.slots.values import is_flag
from agent.gold.wording import words_of
from agent.store.gold import gold, rated
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Query, Warehouse


@dataclass(frozen=True)
class CuratorView:
    warehouse: Warehouse
    access: Access | None  # with none, as on the command line, everything shows
    # Unverified entries whose answers all drew on other groups' rights, and those that the model worded.
    foreign: frozenset[str] = frozenset()
    reworded: frozenset[str] = frozenset()

    def shows(self, entry_id: str, sql: str) -> bool:
        access = self.access
        return not access or all(self._shows(entry_id, query, access) for query in split_queries(sql))

    def _shows(self, entry_id: str, sql: str, access: Access) -> bool:
        if entry_id not in self.foreign:
            return _names_nothing_hidden(sql, self.warehouse, access)
        if not (query := _accepted(sql, self.warehouse, access)):
            return False
        if not any(map(access.is_filtered, query.tables)):
            return True
        # The model may have taken a value from the asker's rows, for the SQL or for the question's wording.
        literals = Statement.of(query).literals
        return entry_id not in self.reworded and not any(map(_may_be_a_value, literals))


async def view_of(
    db: AsyncConnection, warehouse: Warehouse, access: Access | None, *among: sa.ColumnElement[bool]
) -> CuratorView:
    if access is None or not access.filters:
        return CuratorView(warehouse, access)
    copies = sa.select(*rated.c["gold_id", "groups", "as_typed"]).join(gold)
    rows = (await db.execute(copies.where(gold.c.origin != "curator", *among))).all()
    foreign = frozenset(row.gold_id for row in rows)
    foreign -= {row.gold_id for row in rows if access.groups.issuperset(row.groups)}
    return CuratorView(warehouse, access, foreign, foreign - {row.gold_id for row in rows if row.as_typed})


def _may_be_a_value(literal: Literal) -> bool:
    is_text = literal.is_string and literal.role != "layout"
    return (is_text or literal.role in ("=", "<>")) and not years_in(literal) and not is_flag(literal)


def _names_nothing_hidden(sql: str, warehouse: Warehouse, access: Access) -> bool:
    if _accepted(sql, warehouse, access):
        return True
    if _accepted(sql, warehouse, warehouse.indexing_access()):
        return False
    # It is broken for everyone, and a curator has to see it to mend it.
    text = sql.lower()
    return not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in access.hidden_names)


def _accepted(sql: str, warehouse: Warehouse, access: Access) -> Query | None:
    try:
        return warehouse.check(sql, access)
    except QueryError:
        return None


def may_suggest(template: Template, warehouse: Warehouse, access: Access) -> bool:
    """A question can itself give data away: "revenue for Acme" says that Acme is a customer."""
    statement = template.statement
    filtered = any(access.is_filtered(table.key) for table in statement.tables)
    if not filtered and not warehouse.check(statement.sql, access).personal:
        return True
    picks = [literal for literal in statement.literals if literal.role in ("=", "<>", "like")]
    asked = set(template.question.words)
    return all(years_in(pick) or (is_flag(pick) and asked.isdisjoint(words_of(pick.text))) for pick in picks)
