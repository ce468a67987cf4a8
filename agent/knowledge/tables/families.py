"""Which tables belong together, where one schema holds those of many applications."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from agent.knowledge.tables.joins import Joins
from agent.warehouse.catalog import Table

LARGE_SCHEMA = 200  # tables; a smaller schema is taken to be of one piece


def find_families(tables: Sequence[Table], prefixes: Mapping[str, str], joins: Joins) -> list[str]:
    """A name for each table's family: those that share its prefix or join it. The rest go by their schema."""
    sizes = Counter(table.schema for table in tables)
    crowded = {table.key: table for table in tables if sizes[table.schema] > LARGE_SCHEMA}
    kin = defaultdict(set)
    for a, b in _ties(crowded, prefixes, joins):
        kin[a].add(b)
        kin[b].add(a)
    families = _components(kin)
    return [families.get(table.key, table.schema) for table in tables]


def _ties(
    tables: Mapping[str, Table], prefixes: Mapping[str, str], joins: Joins
) -> Iterator[tuple[str, str]]:
    declared = {end for t in tables.values() for key in t.foreign_keys for end in (t.key, key.target)}
    for name, table in tables.items():
        if prefixes[name]:
            yield name, f"{table.schema}.{prefixes[name]}*"
        # One wrong guess at a key would make two families one, so guesses place only what nothing else does.
        keys = table.foreign_keys if prefixes[name] or name in declared else joins[name]
        yield from ((name, key.target) for key in keys if key.target in tables and key.target != name)


def _components(neighbours: Mapping[str, set[str]]) -> dict[str, str]:
    """For each node, the first that it is connected to."""
    firsts: dict[str, str] = {}
    for first in neighbours:
        waiting = [first]
        while waiting:
            if (node := waiting.pop()) not in firsts:
                firsts[node] = first
                waiting += neighbours[node]
    return firsts
