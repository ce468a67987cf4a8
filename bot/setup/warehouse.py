"""Checks of the warehouse: the connection, the role, what is hidden and what reaches the model."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from agent.errors import TallyError
from agent.team import Team
from agent.warehouse.catalog import Catalog
from agent.warehouse.errors import WarehouseDown
from agent.warehouse.gate import Warehouse
from agent.warehouse.rules import PolicyRules
from bot.settings import Settings
from bot.setup.finding import Finding, counted
from bot.wiring import make_team

URL_FIX = (
    "Set TALLY_WAREHOUSE_URL, as in postgresql://user:password@host/database or sqlite:///path/to/file.db.\n"
    "In a password, write @ as %40, / as %2F and % as %25."
)
ROLE_FIX = "Connect as a role that can only read. docs/security.md has the SQL that makes one."


async def check_warehouse(settings: Settings) -> list[Finding]:
    """With no rules, so that a mistake in tally.toml is not taken for a bad connection."""
    try:
        async with _opened(settings.warehouse_url, PolicyRules()) as warehouse:
            return await _check_connection(warehouse)
    except TallyError as error:
        return [Finding("Warehouse", "failed", str(error), URL_FIX)]


async def check_warehouse_and_policy(settings: Settings) -> list[Finding]:
    try:
        team = make_team(settings)
        async with _opened(settings.warehouse_url, team) as warehouse:
            policy = [_policy(settings, team), *_what_is_hidden(warehouse, team), _what_is_sent(warehouse)]
            return await _check_connection(warehouse) + policy
    except WarehouseDown as error:
        unknown = Finding("Policy", "info", "What is hidden can be shown once the warehouse answers.")
        return [Finding("Warehouse", "failed", str(error), URL_FIX), unknown]
    except TallyError as error:
        wrong = Finding("Policy", "failed", str(error), f"Correct {settings.config}; see docs/security.md.")
        return [*await check_warehouse(settings), wrong]


@asynccontextmanager
async def _opened(url: str | None, rules: PolicyRules) -> AsyncIterator[Warehouse]:
    if not url:
        raise WarehouseDown("No database is set.")
    try:
        warehouse = Warehouse(url, rules)
    except TallyError as error:
        raise WarehouseDown(str(error)) from error
    try:
        await warehouse.refresh()
        yield warehouse
    finally:
        await warehouse.close()


async def _check_connection(warehouse: Warehouse) -> list[Finding]:
    return [_check_tables(warehouse), _check_role(await warehouse.can_write())]


def _check_tables(warehouse: Warehouse) -> Finding:
    title, tables = warehouse.dialect.title, len(warehouse.catalog.tables)
    if tables:
        return Finding("Warehouse", "ok", f"{title}, with {counted(tables, 'table')}.")
    fix = "Check the database's name in TALLY_WAREHOUSE_URL, and grant the role SELECT on its tables."
    return Finding("Warehouse", "failed", f"{title} answers, but has no table that Tally may read.", fix)


def _check_role(can_write: bool) -> Finding:
    if can_write:
        return Finding("Database role", "warning", "It can write, though Tally only ever reads.", ROLE_FIX)
    return Finding("Database role", "ok", "It cannot write.")


def _policy(settings: Settings, team: Team) -> Finding:
    source = settings.config if settings.config.exists() else f"No {settings.config}, so the defaults"
    detail = f"{source}: {counted(len(team.groups), 'group')}, {counted(len(team.curators), 'curator')}."
    return Finding("Policy", "ok", detail)


def _what_is_hidden(warehouse: Warehouse, team: Team) -> Iterator[Finding]:
    everyone = warehouse.access(frozenset()).catalog
    hidden = _names_in(warehouse.catalog, without=everyone)
    yield Finding("Hidden", "info", f"From anyone in no group: {_listed(hidden)}.")
    for group in team.groups:
        access = warehouse.access_of_groups(frozenset({group.name}))
        revealed = _listed(_names_in(access.catalog, without=everyone))
        filtered = _listed(list(access.filters))
        yield Finding("Group", "info", f"{group.name} also sees: {revealed}. Only some rows of: {filtered}.")


def _names_in(catalog: Catalog, without: Catalog) -> list[str]:
    names = []
    for key, table in catalog.tables.items():
        if key not in without.tables:
            names.append(key)
            continue
        shared = {column.name for column in without.tables[key].columns}
        names += [f"{key}.{column.name}" for column in table.columns if column.name not in shared]
    return names


def _what_is_sent(warehouse: Warehouse) -> Finding:
    access = warehouse.indexing_access()
    tables = access.catalog.tables
    always = (
        "The question and its thread, the names and comments of the tables that the asker may see,\n"
        "and glossary terms, documents and verified queries that bear on it."
    )
    if access.strict:
        return Finding("The model sees", "info", f"{always}\nNo stored value or row: `strict` is on.")
    columns = [(key, column.name) for key, table in tables.items() for column in table.columns]
    personal = [f"{key}.{name}" for key, name in columns if access.is_personal(key, name)]
    values = (
        "Also stored values that match the question, samples, and up to 50 rows of a query that it tries."
    )
    never = f"Never the values of personal columns: {_listed(personal)}."
    return Finding("The model sees", "info", f"{always}\n{values}\n{never}")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "none"
