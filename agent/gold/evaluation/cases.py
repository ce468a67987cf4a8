"""The questions of an evaluation, from a file or from the gold set."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from agent.errors import TallyError
from agent.gold.files import Queries, read_records
from agent.gold.gold_set import GoldSet
from agent.gold.wording import question_key
from agent.knowledge.sheets import BadFile, Columns
from agent.warehouse.access import Access

COLUMNS: Columns = {
    "question": ("prompt",),
    "sql": ("query", "sql query"),
    **dict.fromkeys(("id", "database", "hint", "category", "ordered", "answer", "status"), ()),
}


@dataclass(frozen=True)
class Case:
    id: str
    question: str
    queries: tuple[str, ...] = ()  # any of which is right; none if the question should be declined
    hint: str = ""
    category: str = ""
    ordered: bool | None = None  # None leaves it to the question's wording
    answer: str = ""  # a right answer in words, for the judge


@dataclass(frozen=True)
class Conversation:
    id: str
    turns: tuple[Case, ...]
    database: str = ""


class Turn(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    question: str = ""
    sql: Queries | None = None
    hint: str | None = None
    category: str | None = None
    ordered: bool | None = None
    answer: str | None = None


class Record(Turn):
    id: str = ""
    database: str = ""
    status: str = "verified"
    turns: list[Turn] = []


def read_cases(path: Path) -> list[Conversation]:
    found: dict[str, Conversation] = {}
    repeats: Counter[str] = Counter()
    for line, record in read_records(path, Record, COLUMNS):
        if not all(
            turn.question and (turn.sql is not None or turn.answer) for turn in record.turns or [record]
        ):
            raise BadFile(
                path, line, 'a question needs “question” and “sql”. If it has no answer, give "sql": [].'
            )
        if record.id in found:
            raise BadFile(path, line, f"the id “{record.id}” is used twice.")
        name = record.id or _name(record, repeats)
        if record.status == "verified":
            found[name] = _conversation(name, record)
    return list(found.values())


async def gold_cases(
    gold: GoldSet, access: Access, today: date, ids: Collection[str], sample: int | None, seed: int
) -> list[Conversation]:
    """The verified queries that this asker could replay, with relative periods as they stand today.

    Preparing one takes milliseconds, so it stops once it has enough for the sample.
    """
    verified = [
        entry for entry in await gold.entries() if entry.status == "verified" and (not ids or entry.id in ids)
    ]
    found = []
    for entry in random.Random(seed).sample(verified, len(verified)):
        if replay := await gold.replay(entry.question, access, today):
            found.append(Conversation(entry.id, (Case(entry.id, entry.question, (replay.draft.sql,)),)))
        if len(found) == sample and not ids:
            break
    return sorted(found, key=lambda conversation: conversation.turns[0].question)


def choose(
    conversations: Sequence[Conversation],
    database: str | None,
    ids: Collection[str],
    sample: int | None,
    seed: int,
) -> list[Conversation]:
    databases = sorted({conversation.database for conversation in conversations} - {""})
    if database is not None and database not in databases:
        raise TallyError(
            f"No question is about “{database}”. The databases are: {', '.join(databases) or 'none'}."
        )
    if unknown := set(ids) - {conversation.id for conversation in conversations}:
        raise TallyError(f"No question has the id {', '.join(sorted(unknown))}.")
    chosen = [c for c in conversations if database in (None, c.database) and (not ids or c.id in ids)]
    if not chosen:
        raise TallyError("There are no questions to ask. Verify some, or name a questions file.")
    drawn = random.Random(seed).sample(range(len(chosen)), min(sample or len(chosen), len(chosen)))
    return [chosen[position] for position in sorted(drawn)]


def _name(record: Record, repeats: Counter[str]) -> str:
    """From the wording, so that runs stay comparable when lines are added or moved."""
    key = question_key(" ".join(turn.question for turn in record.turns or [record]))[:8]
    repeats[key] += 1
    return key if repeats[key] == 1 else f"{key}-{repeats[key]}"


def _conversation(name: str, record: Record) -> Conversation:
    cases = tuple(
        Case(
            f"{name}.{number}" if record.turns else name,
            turn.question,
            tuple(turn.sql or ()),
            turn.hint or record.hint or "",
            turn.category or record.category or _kind(number, record),
            turn.ordered,
            turn.answer or "",
        )
        for number, turn in enumerate(record.turns or [record], 1)
    )
    return Conversation(name, cases, record.database)


def _kind(number: int, record: Record) -> str:
    return "" if not record.turns else "first turn" if number == 1 else "follow-up"
