"""How much Tally is used, and how well it does."""

import math
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.gold.review.votes import count_votes
from agent.store.answers import answers
from agent.store.database import Store

# Nobody asked for a schedule's runs. A quiet one is erased, which leaves it no session, and it has no cost.
ASKED = ~answers.c.session.startswith("schedule:") & ((answers.c.session != "") | (answers.c.model_calls > 0))


@dataclass(frozen=True)
class Totals:
    questions: int
    people: int
    answered: int
    failed: int
    verified: int
    prompt_tokens: int
    completion_tokens: int
    median_milliseconds: int
    slow_milliseconds: int  # the 95th percentile
    up: int
    down: int

    def cost(self, input_price: float, output_price: float) -> float:
        """Prices are for a million tokens."""
        return (self.prompt_tokens * input_price + self.completion_tokens * output_price) / 1e6


async def totals_since(store: Store, since: datetime) -> Totals:
    row, recent, count = answers.c, ASKED & (answers.c.created_at >= since), sa.func.count()
    sums = sa.select(
        count,
        sa.func.count(sa.distinct(sa.func.nullif(row.asker, ""))),
        *(count.filter(which) for which in (row.status == "answered", row.status == "failed", row.verified)),
        *(sa.func.coalesce(sa.func.sum(tokens), 0) for tokens in (row.prompt_tokens, row.completion_tokens)),
    )
    async with store.read() as db:
        found = (await db.execute(sums.where(recent))).one()
        times = [await _time_at(db, recent, math.ceil(found[0] * share)) for share in (0.5, 0.95)]
        votes = await count_votes(db, since)
    return Totals(*[*found, *times, votes["up"], votes["down"]])


async def _time_at(db: AsyncConnection, among: sa.ColumnElement[bool], rank: int) -> int:
    quickest_first = sa.select(answers.c.milliseconds).where(among).order_by(answers.c.milliseconds)
    return await db.scalar(quickest_first.offset(max(rank - 1, 0)).limit(1)) or 0
