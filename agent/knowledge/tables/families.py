"""Which tables belong together, where one schema holds those of many applications."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from agent.knowledge.tables.joins import Joins
from agent.warehouse.catalog import Table

LARGE_SCHEMA = 200  # tables; a smaller schema is taken to be of one piece


def find_families(tables: Sequence[Table], joins: Joins) -> list[str]:
    """A name for each table's family: all that its joins connect it to. The rest go by their schema."""
    sizes = Counter(table.schema for table in tables)
    crowded = {table.key: table for table in tables if sizes[table.schema] > LARGE_SCHEMA}
    declared = {end for t in crowded.values() for key in t.foreign_keys for end in (t.key, key.target)}
    kin = defaultdict(set)
    for name, table in crowded.items():
        # One wrong guess at a key would make two families one, so guesses place only what nothing else does.
        for key in table.foreign_keys if name in declared else joins[name]:
            if key.target in crowded and key.target != name:
                kin[name].add(key.target)
                kin[key.target].add(name)
    families = _components(kin)
    return [families.get(table.key, table.schema) for table in tables]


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
