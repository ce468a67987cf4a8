"""Adding many queries at once: all of them, or none."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import batched

from agent.answer import ChartKind
from agent.errors import TallyError
from agent.gold.entries import TRUSTED, Entries, Entry, Status, tidy
from agent.gold.replay.templates import Templates
from agent.gold.review.changes import acting
from agent.gold.wording import question_key, words_of
from agent.warehouse.errors import QueryError, WarehouseDown

MAX_QUESTION_CHARACTERS = 4000
TRIED_AT_ONCE = 8
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")


@dataclass(frozen=True)
class VerifiedQuery:
    question: str
    sql: str
    headline: str = ""
    chart: ChartKind | None = None
    asked_on: date | None = None  # when "last month" meant the SQL's dates; today if not given
    language: str = "en"
    status: Status = "verified"
    source: str = ""  # where it was written, for error messages


@dataclass(frozen=True)
class ImportReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0


async def add_queries(
    queries: Sequence[VerifiedQuery], entries: Entries, templates: Templates
) -> ImportReport:
    _refuse_rivals(queries)
    known = {(question_key(entry.question), entry.sql): entry for entry in await entries.read()}
    pairs = [(query, known.get((question_key(query.question), tidy(query.sql)))) for query in queries]
    changed = [new async for new, old in _prepared(pairs, templates) if new != old]
    updated = 0
    if changed:
        async with acting(entries, by="") as action:
            updated = await action.put_many(changed)
    return ImportReport(len(changed) - updated, updated, len(queries) - len(changed))


def check_question(question: str) -> str:
    if not any(word[0].isalnum() for word in words_of(question)) or CONTROL.search(question):
        raise TallyError("The question has no words, or is not plain text.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise TallyError(f"The question is longer than {MAX_QUESTION_CHARACTERS:,} characters.")
    return question.strip()


def _refuse_rivals(queries: Sequence[VerifiedQuery]) -> None:
    first: dict[str, VerifiedQuery] = {}
    for query in (query for query in queries if query.status in TRUSTED):
        other = first.setdefault(question_key(query.question), query)
        if tidy(other.sql) != tidy(query.sql):
            raise TallyError(f"{_name(query)}: the same question has other SQL at {_name(other)}. Keep one.")


async def _prepared(
    pairs: Sequence[tuple[VerifiedQuery, Entry | None]], templates: Templates
) -> AsyncIterator[tuple[Entry, Entry | None]]:
    """Several at once, since each waits for the warehouse. The error is that of the first bad one."""
    working: set[str] = set()
    for batch in batched(pairs, TRIED_AT_ONCE, strict=False):
        tries = [_prepare(query, old, templates, working) for query, old in batch]
        for (_, old), new in zip(batch, await asyncio.gather(*tries, return_exceptions=True), strict=True):
            if isinstance(new, BaseException):
                raise new
            yield new, old


async def _prepare(query: VerifiedQuery, old: Entry | None, templates: Templates, working: set[str]) -> Entry:
    try:
        entry = _entry(query, old)
        if entry.status not in TRUSTED:
            return entry
        is_known = entry == old and entry.status == "verified" and templates.is_at_home(entry)
        return entry if is_known else await _tested(entry, templates, working)
    except WarehouseDown:
        raise
    except TallyError as error:
        raise TallyError(f"{_name(query)}: {error}") from error


def _entry(query: VerifiedQuery, old: Entry | None) -> Entry:
    """What the file leaves out stays as it was."""
    base = old or Entry("", tidy(query.sql), asked_on=date.today())
    return replace(
        base,
        question=check_question(query.question),
        status=query.status,
        headline=query.headline or base.headline,
        chart=query.chart or base.chart,
        asked_on=query.asked_on or base.asked_on,
        language=base.language if query.language == "en" else query.language,
    )


async def _tested(entry: Entry, templates: Templates, working: set[str]) -> Entry:
    try:
        verified = templates.as_verified(entry)
        await templates.try_out(verified, working)
    except QueryError as error:
        if entry.status == "suspended":
            return replace(entry, problem=str(error))
        raise
    return verified


def _name(query: VerifiedQuery) -> str:
    return query.source or f"“{query.question}”"
