"""What one question, one asker and one day may cost."""

import time
from collections import Counter
from dataclasses import dataclass

from agent.answer import Answer
from agent.errors import TallyError
from agent.history import History
from agent.present.phrases import say
from agent.question import Question
from agent.store.batch import Batch
from agent.store.cache import Cache
from agent.store.schema import now

MINUTE = 60
RECOUNT_SECONDS = 10
COUNTERS = "tally:counters"
LATENCY_BUCKETS_MS = (50, 250, 1000, 2500, 5000, 10_000, 30_000, 60_000)


@dataclass(frozen=True)
class Budget:
    question_characters: int
    questions_per_minute: int
    tokens_per_question: int
    tokens_per_day: int
    deadline_seconds: float


class OverLimit(TallyError):
    """The question is declined. Nothing is broken."""


class Meter:
    def __init__(self, budget: Budget, cache: Cache | None, history: History) -> None:
        self.budget = budget
        self.cache = cache
        self.history = history
        self._counts = Batch(self._add_up)
        self._tokens_today = 0
        self._counted_at = float("-inf")

    async def admit(self, question: Question, language: str, count: bool = True) -> None:
        if not question.text.strip():
            raise OverLimit(say(language, "The question is empty."))
        if len(question.text) > (limit := self.budget.question_characters):
            raise OverLimit(
                say(
                    language,
                    "That question is too long. The limit is {limit} characters.",
                    limit=f"{limit:,}",
                )
            )
        if count and await self._asks_too_often(question):
            limit = self.budget.questions_per_minute
            raise OverLimit(
                say(
                    language,
                    "You have reached the limit of {limit} questions a minute. Try again shortly.",
                    limit=limit,
                )
            )

    async def admit_to_model(self, language: str) -> None:
        """The store has the count, so a restart does not reset it. Other workers' use shows late."""
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
            self._tokens_today = await self.history.tokens_since(midnight)
        if self._tokens_today >= self.budget.tokens_per_day:
            raise OverLimit(
                say(
                    language,
                    "Today's token budget is used up until midnight UTC. Verified questions still work.",
                )
            )

    async def count(self, answer: Answer, milliseconds: int) -> None:
        """The counters are in Redis, so that any process can report on every worker."""
        self._tokens_today += answer.usage.prompt_tokens + answer.usage.completion_tokens
        bucket = next((limit for limit in LATENCY_BUCKETS_MS if milliseconds <= limit), "inf")
        counts = vars(answer.usage) | {
            f"status:{answer.status}": 1,
            f"bucket:{bucket}": 1,
            "verified": int(answer.verified),
            "milliseconds": milliseconds,
        }
        await self._counts.join(Counter(counts))

    async def _add_up(self, counts: list[Counter[str]]) -> None:
        if self.cache:
            total = sum(counts, Counter())
            await self.cache.attempt(*(("hincrby", COUNTERS, name, n) for name, n in total.items()))

    async def counters(self) -> Counter[str]:
        found = self.cache and await self.cache.attempt(("hgetall", COUNTERS))
        return Counter({name.decode(): int(count) for name, count in found[0].items()} if found else {})

    async def _asks_too_often(self, question: Question) -> bool:
        """A sliding minute, keyed by question, so that one resumed after a crash counts once."""
        if not self.cache:
            return False
        key, moment = f"tally:rate:{question.asker.id}", time.time()
        replies = await self.cache.attempt(
            ("zremrangebyscore", key, 0, moment - MINUTE),
            ("zadd", key, {question.id: moment}),
            ("expire", key, MINUTE),
            ("zcard", key),
        )
        if not replies or replies[-1] <= self.budget.questions_per_minute:
            return False
        await self.cache.attempt(("zrem", key, question.id))
        return True
