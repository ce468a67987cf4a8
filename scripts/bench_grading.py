"""Whether `tally eval` passes right queries and catches wrong ones: python -m scripts.bench_grading DATA"""

import asyncio
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.answer import Answer, Draft, Part
from agent.gold.evaluation.cases import Case, read_cases
from agent.gold.evaluation.grading import Grader
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse
from scripts import servers

MISTAKES = [
    (r"\bdesc\b", "ASC"),
    (r"\bwhere\b", "WHERE NOT"),
    (r"\bdistinct\b", ""),
    (r"\b(avg|max)\(", "MIN("),
    (r"\bcount\(", "1 + COUNT("),
    (r"\blimit (\d+)", r"LIMIT 1\1"),
]


def seeded_mistakes(sql: str) -> Iterator[str]:
    changed = (re.sub(pattern, mistake, sql, count=1, flags=re.IGNORECASE) for pattern, mistake in MISTAKES)
    return (wrong for wrong in changed if wrong != sql)


async def examine(case: Case, warehouse: Warehouse, counts: Counter) -> None:
    access = warehouse.access(frozenset())
    right = await warehouse.run(case.sql[0], access)
    for sql in [case.sql[0], *seeded_mistakes(case.sql[0])]:
        try:
            result = await warehouse.run(sql, access)
        except QueryError:
            continue
        answer = Answer("", "answered", "", parts=(Part(Draft(sql), result, ""),))
        verdict = (await Grader(warehouse, access).grade(case, answer)).verdict
        kind = "gold" if sql == case.sql[0] else _effect(right.rows, result.rows, case)
        counts[f"{kind}: {verdict}"] += 1
        if (kind, verdict) == ("mistake that changes the rows", "right"):
            print("Passed:", case.id, right.rows[:5], result.rows[:5], sep="\n  ")


def _effect(right: tuple, wrong: tuple, case: Case) -> str:
    same = right == wrong if case.ordered else Counter(map(repr, right)) == Counter(map(repr, wrong))
    return "mistake with no effect on this data" if same else "mistake that changes the rows"


async def examine_set(folder: Path, url_of: Callable[[str], str]) -> None:
    conversations, counts = read_cases(folder / "questions.jsonl"), Counter()
    for database in sorted({conversation.database for conversation in conversations}):
        warehouse = Warehouse(url_of(database))
        await warehouse.refresh()
        for case in (c.turns[0] for c in conversations if c.database == database):
            await examine(case, warehouse, counts)
        await warehouse.close()
    print(folder.name, *(f"  {name}: {count}" for name, count in sorted(counts.items())), sep="\n")


async def main(data: Path) -> None:
    await examine_set(data / "spider", lambda name: f"sqlite:///{data}/spider/databases/{name}.sqlite")
    with servers.postgres() as server:
        dumps = data / "defog" / "databases"
        await examine_set(data / "defog", lambda name: servers.create_database(server, dumps / f"{name}.sql"))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
