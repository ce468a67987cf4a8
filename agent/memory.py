"""A thread's last three turns, in Redis. They are rebuilt from the store when Redis has lost them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from agent.answer import Answer, Status
from agent.history import History
from agent.question import Question
from agent.store.cache import Cache
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse

TURNS = 3
REPLY_LENGTH = 400
EXPIRY_SECONDS = 24 * 3600
# How far back a rebuild looks for the last turn that had SQL.
REBUILD_TURNS = 20


@dataclass(frozen=True)
class Turn:
    id: str
    question: str
    standalone: str
    status: Status
    sql: tuple[str, ...] = ()
    tables: frozenset[str] = frozenset()
    assumptions: tuple[str, ...] = ()
    reply: str = ""  # what Tally said, when it ran no query
    options: tuple[str, ...] = ()
    groups: frozenset[str] = frozenset()

    @classmethod
    def of(cls, question: Question, answer: Answer) -> Turn:
        return cls(
            id=answer.id,
            question=question.text,
            standalone=answer.question,
            status=answer.status,
            sql=tuple(part.draft.sql for part in answer.parts),
            tables=frozenset().union(*(part.result.tables for part in answer.parts)),
            assumptions=answer.assumptions,
            reply="" if answer.parts or answer.status == "failed" else answer.text[:REPLY_LENGTH],
            options=answer.options,
            groups=answer.groups,
        )

    def to_json(self) -> str:
        return ONE.dump_json(self).decode()


ONE = TypeAdapter(Turn)
MANY = TypeAdapter(list[Turn])


class Memory:
    def __init__(self, cache: Cache | None, history: History) -> None:
        """A process that asks one question and exits has no use for an in-process cache."""
        self.cache = cache
        self.history = history

    async def recall(self, question: Question) -> list[Turn]:
        if question.standalone:
            return []
        turns = await self._cached(question.session) or await self._stored(question)
        return _last_turns([turn for turn in turns if turn.id != question.id])

    async def remember(self, session: str, turns: list[Turn]) -> None:
        if self.cache:
            await self.cache.attempt(
                ("setex", _key(session), EXPIRY_SECONDS, MANY.dump_json(_last_turns(turns)))
            )

    async def drop(self, sessions: Collection[str]) -> None:
        if self.cache and sessions:
            await self.cache.attempt(("delete", *map(_key, set(sessions))))

    async def _cached(self, session: str) -> list[Turn]:
        """Redis may have been away, come back from an old snapshot, or missed an erasure. The store knows."""
        found = self.cache and await self.cache.attempt(("get", _key(session)))
        turns = MANY.validate_json(found[0]) if found and found[0] else []
        is_current = turns and await self.history.ends_with(session, [turn.id for turn in turns])
        return turns if is_current else []

    async def _stored(self, question: Question) -> list[Turn]:
        stored = await self.history.turns(question.session, REBUILD_TURNS)
        first = question.follows and await self.history.turn(question.follows)
        return [ONE.validate_json(turn) for turn in (first, *stored) if turn]


def visible_turns(turns: Sequence[Turn], warehouse: Warehouse, access: Access) -> list[Turn]:
    """Someone who joins a thread, or has lost a right since, is not told what others could see."""
    return [
        turn for turn in turns if turn.groups <= access.groups and _still_allowed(turn, warehouse, access)
    ]


def _still_allowed(turn: Turn, warehouse: Warehouse, access: Access) -> bool:
    try:
        queries = [warehouse.check(sql, access) for sql in turn.sql]
    except QueryError:
        return False
    # A table that was open then may be filtered now.
    return bool(turn.groups) or not any(query.groups for query in queries)


def _last_turns(turns: list[Turn]) -> list[Turn]:
    """The last SQL carries the filters of the turns before it, so talk never pushes it out."""
    last = turns[-TURNS:]
    with_sql = [turn for turn in turns if turn.sql]
    return [with_sql[-1], *last[1:]] if with_sql and with_sql[-1] not in last else last


def _key(session: str) -> str:
    return f"tally:memory:{session}"
