"""What many names start with: `crm_` on one application's tables, `o_` or `xxord` on one table's columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from agent.knowledge.words import stem
from agent.warehouse.catalog import Table

MIN_TABLES = 3
MIN_COLUMNS = 4
MAX_INITIALS = 3  # letters in a prefix of tables that has nothing to mark its end
ROLES = ("dim", "fact", "fct", "stg", "tbl", "ref", "raw")  # they say what kind of table it is
_COLUMN_PREFIX = re.compile(r"[^\W\d_]{1,3}_|[^\W\d_]{2,}$")
_SOURCE = re.compile(r".+?__(?=.{3})")  # as dbt names a model: stg_billing__invoices
_GAP = re.compile("(?<=[^_])_(?=[^_])")


def table_prefixes(tables: Collection[Table]) -> dict[str, str]:
    """By Table.key, and empty for a table that has none."""
    sources = {table.key: found[0] for table in tables if (found := _SOURCE.match(table.name))}
    return _first_words(tables) | _initials(tables) | sources


def column_prefix(table: Table) -> str:
    names = [column.name for column in table.columns]
    found = _COLUMN_PREFIX.match(_shared_start(names)) if len(names) >= MIN_COLUMNS else None
    return found[0] if found else ""


def is_label(prefix: str) -> bool:
    """Whether it says only where a table comes from. In `library_loans` it is half of the meaning."""
    return prefix.endswith("__") or not prefix.endswith("_")


def without(prefix: str, name: str) -> str:
    return name.removeprefix(prefix) or name


def _first_words(tables: Collection[Table]) -> dict[str, str]:
    """The most that enough tables share. `order_` is no prefix where there is a table of orders."""
    names = {(table.schema, stem(table.name)) for table in tables}
    sharing = Counter((table.schema, start) for table in tables for start in _starts(table.name))

    def prefix_of(table: Table) -> str:
        starts = takewhile(lambda start: (table.schema, stem(start[:-1])) not in names, _starts(table.name))
        return max((start for start in starts if sharing[table.schema, start] >= MIN_TABLES), default="")

    return {table.key: prefix_of(table) for table in tables}


def _starts(name: str) -> Iterator[str]:
    return (name[: gap.end()] for gap in _GAP.finditer(name))


def _initials(tables: Collection[Table]) -> dict[str, str]:
    """With no underscore to go by, a prefix shows in that the tables' columns have it too."""
    alike = defaultdict(list)
    for table in tables:
        if column_prefix(table)[:2] == table.name[:2]:
            alike[table.schema, table.name[:2]].append(table)
    groups = (group for group in alike.values() if len(group) >= MIN_TABLES)
    shared = ((_shared_start([table.name for table in group]), group) for group in groups)
    return {table.key: prefix for prefix, group in shared if len(prefix) <= MAX_INITIALS for table in group}


def _shared_start(names: Sequence[str]) -> str:
    letters = takewhile(lambda column: len(set(column)) == 1, zip(*names, strict=False))
    return "".join(column[0] for column in letters)
