"""Which entries a person may be shown."""

import re

from agent.gold.entries import split_queries
from agent.gold.slots.fixed_dates import years_in
from agent.gold.slots.template import Template
from agent.gold.slots.values import is_flag
from agent.gold.wording import words_of
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse


def curator_may_see(sql: str, warehouse: Warehouse, access: Access | None) -> bool:
    """With no policy, as on the command line, everything shows."""
    return access is None or all(_names_nothing_hidden(one, warehouse, access) for one in split_queries(sql))


def _names_nothing_hidden(sql: str, warehouse: Warehouse, access: Access) -> bool:
    if _is_accepted(sql, warehouse, access):
        return True
    if _is_accepted(sql, warehouse, warehouse.indexing_access()):
        return False
    # It is broken for everyone, and a curator has to see it to mend it.
    text = sql.lower()
    return not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in access.hidden_names)


def _is_accepted(sql: str, warehouse: Warehouse, access: Access) -> bool:
    try:
        warehouse.check(sql, access)
    except QueryError:
        return False
    return True


def may_suggest(template: Template, warehouse: Warehouse, access: Access) -> bool:
    """A question can itself give data away: "revenue for Acme" says that Acme is a customer."""
    statement = template.statement
    filtered = any(access.is_filtered(table.key) for table in statement.tables)
    if not filtered and not warehouse.check(statement.sql, access).personal:
        return True
    picks = [literal for literal in statement.literals if literal.role in ("=", "<>", "like")]
    asked = set(template.question.words)
    return all(years_in(pick) or (is_flag(pick) and asked.isdisjoint(words_of(pick.text))) for pick in picks)
