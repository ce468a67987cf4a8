"""The questions of an evaluation, from a file or from the gold set."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path

from pydantic import ConfigDict, Field

from agent.errors import TallyError
from agent.gold.files import Queries, Record, read_records
from agent.gold.gold_set import GoldSet
from agent.gold.wording import question_key
from agent.knowledge.sheets import BadFile, Columns
from agent.warehouse.access import Access

COLUMNS: Columns = {
    "question": ("prompt",),
    "sql": ("query", "sql query"),
    **dict.fromkeys(("id", "database", "hint", "category", "ordered", "answer", "status"), ()),
}
INCOMPLETE = 'a question needs “question” and “sql”. If it has no answer, give "sql": [].'


class Case(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    question: str = ""
    sql: Queries = Field(default=[])  # any of which is right; none if the question should be declined
    hint: str = ""
    category: str = ""
    ordered: bool | None = None  # None leaves it to the question's wording
    answer: str = ""  # a right answer in words, for the judge


class Conversation(Case):
    """A line of a questions file. Once it is read, a question on its own is a conversation of one turn."""

    database: str = ""
    status: str = "verified"
    turns: list[Case] = Field(default=[])


def read_cases(path: Path) -> list[Conversation]:
    found: dict[str, Conversation] = {}
    repeats: Counter[str] = Counter()
    for line, record in read_records(path, Conversation, COLUMNS):
        turns = record.turns or [record]
        if not all(turn.question and turn.model_fields_set & {"sql", "answer"} for turn in turns):
            raise BadFile(path, line, INCOMPLETE)
        if record.id in found:
            raise BadFile(path, line, f"the id “{record.id}” is used twice.")
        record.id = record.id or _name(turns, repeats)
        if record.status == "verified":
            found[record.id] = _with_turns(record)
    return list(found.values())


async def gold_cases(
    gold: GoldSet, access: Access, today: date, ids: Collection[str], sample: int | None, seed: int
) -> list[Conversation]:
    """The verified queries that this asker could replay, with relative periods as they stand today.

    Preparing one takes milliseconds, so it stops once it has enough for the sample.
    """
    entries = await gold.entries()
    verified = [entry for entry in entries if entry.status == "verified" and (not ids or entry.id in ids)]
    found = []
    for entry in random.Random(seed).sample(verified, len(verified)):
        if replay := await gold.replay(entry.question, access, today):
            found.append(
                _with_turns(Conversation(id=entry.id, question=entry.question, sql=[replay.draft.sql]))
            )
        if len(found) == sample and not ids:
            break
    return sorted(found, key=lambda conversation: conversation.question)


def choose(
    conversations: Sequence[Conversation],
    database: str | None,
    ids: Collection[str],
    sample: int | None,
    seed: int,
) -> list[Conversation]:
    databases = sorted({conversation.database for conversation in conversations} - {""})
    if database is not None and database not in databases:
        known = ", ".join(databases) or "none"
        raise TallyError(f"No question is about “{database}”. The databases are: {known}.")
    if unknown := set(ids) - {conversation.id for conversation in conversations}:
        raise TallyError(f"No question has the id {', '.join(sorted(unknown))}.")
    chosen = [c for c in conversations if database in (None, c.database) and (not ids or c.id in ids)]
    if not chosen:
        raise TallyError("There are no questions to ask. Verify some, or name a questions file.")
    drawn = random.Random(seed).sample(range(len(chosen)), min(sample or len(chosen), len(chosen)))
    return [chosen[position] for position in sorted(drawn)]


def _name(turns: Sequence[Case], repeats: Counter[str]) -> str:
    """From the wording, so that runs stay comparable when lines are added or moved."""
    key = question_key(" ".join(turn.question for turn in turns))[:8]
    repeats[key] += 1
    return key if repeats[key] == 1 else f"{key}-{repeats[key]}"


def _with_turns(record: Conversation) -> Conversation:
    for number, turn in enumerate(record.turns, 1):
        turn.id, turn.hint = f"{record.id}.{number}", turn.hint or record.hint
        turn.category = turn.category or record.category or ("first turn" if number == 1 else "follow-up")
    return record.model_copy(update={"turns": record.turns or [record]})
