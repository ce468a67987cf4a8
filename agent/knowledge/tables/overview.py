"""The answer to "What data do you have?"."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from agent.knowledge.tables.joins import is_key_name
from agent.knowledge.tables.text import shortened
from agent.knowledge.view import View
from agent.warehouse.catalog import Table

TABLES_IN_DETAIL = 20
MAX_SCHEMAS = 25
MAX_CHARACTERS = 2800  # one Slack section holds 3,000


def overview(view: View) -> str:
    if not view.tables:
        return "There are no tables that you may see."
    referenced = Counter(key.target for keys in view.joins.values() for key in keys)
    tables = sorted(view.tables.values(), key=lambda t: (-referenced[t.key] - len(view.joins[t.key]), t.key))
    lines = [_table(view, table) for table in tables] if len(tables) <= TABLES_IN_DETAIL else []
    if not lines or len("\n".join(lines)) > MAX_CHARACTERS:
        lines = _schemas(tables)
    return "\n".join([f"I can see {_count(len(tables), 'table')}:", *lines])


def _table(view: View, table: Table) -> str:
    name = table.name if table.schema == view.access.catalog.default_schema else table.key
    rows = f" (about {_count(table.row_estimate, 'row')})" if table.row_estimate else ""
    columns = [c.name for c in table.columns if not is_key_name(c.name) and c.name.lower() != "id"]
    about = shortened(table.comment, 100) or _some(columns or [column.name for column in table.columns], 90)
    return f"• {name}{rows}: {about}"


def _schemas(tables: Sequence[Table]) -> list[str]:
    names = defaultdict(list)
    for table in tables:
        names[table.schema].append(table.name)
    largest = sorted(names, key=lambda schema: -len(names[schema]))
    shown, rest = largest[:MAX_SCHEMAS], largest[MAX_SCHEMAS:]
    room = (MAX_CHARACTERS - 400 * bool(rest)) // len(shown)
    lines = [f"• {s}, {_count(len(names[s]), 'table')}: {_some(names[s], room - len(s) - 35)}" for s in shown]
    return [*lines, f"• Other schemas: {_some(rest, 350)}"] if rest else lines


def _some(names: Sequence[str], room: int) -> str:
    shown: list[str] = []
    for name in names:
        room -= len(name) + 2
        if room < 0 and shown:
            break
        shown.append(name)
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
