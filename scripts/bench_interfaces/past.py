"""A month of use. Tally answers, counts a vote and schedules once, and those rows are copied many times."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from typing import Any

import sqlalchemy as sa

from agent.gold.wording import question_key
from scripts.bench_interfaces.asking import answered
from scripts.bench_interfaces.company import MEMBER, PAST_ANSWERS, SCHEDULES, Company
from scripts.bench_interfaces.home import proposed
from scripts.bench_interfaces.trial import Trial
from scripts.deployment import CHANNEL

DAYS = 28
RATED_SHARE = 0.05
DISLIKED_SHARE = 0.2
FAILED_SHARE = 0.02
PRIVATE_SHARE = 0.3
SCHEDULES_EACH = 5
FIRST_VOTE = "SELECT answer_id FROM tally_votes"

Row = dict[str, Any]


@dataclass(frozen=True)
class Asked:
    id: str
    asker: str
    question: str
    at: datetime

    @property
    def ts(self) -> str:
        return f"{self.at.timestamp():.6f}"

    @property
    def session(self) -> str:
        return f"{CHANNEL}:{self.ts}"

    @property
    def in_slack(self) -> Row:
        place = {"thread_ts": self.ts, "ts": self.ts, "session": self.session}
        return place | {"answer_id": self.id, "asker": self.asker, "created_at": self.at}


async def use_once(trial: Trial) -> None:
    reply = await answered(trial)
    await trial.prepare(trial.slack.react(MEMBER, reply, "+1"), lambda: trial.value(FIRST_VOTE))
    confirm = trial.slack.click(MEMBER, await proposed(trial), "proposal:confirm")
    await trial.prepare(confirm, trial.called("chat.update", "Confirmed"))


def multiply(company: Company, store: sa.Engine) -> None:
    with store.begin() as db:
        past = Past(company, db)
        asked = [past.draw() for _ in range(PAST_ANSWERS * company.scale)]
        past.add_answers(asked)
        past.add_votes(asked[: round(len(asked) * RATED_SHARE)])
        past.add_schedules()
        if store.name == "postgresql":  # as autovacuum would have, in a month
            db.execute(sa.text("ANALYZE"))


class Past:
    def __init__(self, company: Company, db: sa.Connection) -> None:
        self.company, self.random, self.db = company, company.random, db
        self.answer_id = db.scalar(sa.text(FIRST_VOTE))

    def draw(self) -> Asked:
        asker, question = map(self.random.choice, (self.company.people, self.company.past_questions))
        at = datetime.now(UTC) - timedelta(self.random.uniform(1, DAYS))
        return Asked(self.random.randbytes(8).hex(), asker, question, at)

    def add_answers(self, asked: list[Asked]) -> None:
        original = self._first("answers", id=self.answer_id)
        self._add("answers", original, (self._answer(original, each) for each in asked))
        entries = (
            a.in_slack | {"id": a.id, "key": f"message:{a.session}", "text": a.question} for a in asked
        )
        self._add("inbox", self._first("inbox", answer_id=self.answer_id), entries)
        posts = (each.in_slack | {"entry_id": each.id} for each in asked)
        self._add("posts", self._first("posts", answer_id=self.answer_id), posts)

    def add_votes(self, asked: list[Asked]) -> None:
        entries = "SELECT id AS gold_id, question, question_key, sql FROM tally_gold ORDER BY question"
        pairs = zip(asked, cycle(self.db.execute(sa.text(entries)).mappings().all()))
        rated = ({"answer_id": each.id, "asker": each.asker, **entry} for each, entry in pairs)
        self._add("rated", self._first("rated"), rated)
        self._add("votes", self._first("votes"), map(self._vote, asked))

    def add_schedules(self) -> None:
        owners = (self.company.people[n // SCHEDULES_EACH] for n in range(SCHEDULES * self.company.scale))
        schedules = ({"id": self.random.randbytes(8).hex(), "owner": owner} for owner in owners)
        self._add("schedules", self._first("schedules"), schedules)

    def _answer(self, original: Row, asked: Asked) -> Row:
        """It has no trace: those would be gigabytes, and only `tally trace` reads one."""
        answer = original["answer"].replace(original["id"], asked.id).replace(MEMBER, asked.asker)
        return {
            "id": asked.id,
            "session": asked.session,
            "asker": asked.asker,
            "question": asked.question,
            "question_key": question_key(asked.question),
            "status": "failed" if self.random.random() < FAILED_SHARE else "answered",
            "private": self.random.random() < PRIVATE_SHARE,
            "milliseconds": self.random.randint(20, 5000),
            "created_at": asked.at,
            "answer": answer.replace(original["question"], asked.question),
            "trace": "[]",
        }

    def _vote(self, asked: Asked) -> Row:
        kind = "down" if self.random.random() < DISLIKED_SHARE else "up"
        return {"answer_id": asked.id, "voter": asked.asker, "kind": kind, "created_at": asked.at}

    def _table(self, name: str) -> sa.Table:
        return sa.Table(f"tally_{name}", sa.MetaData(), autoload_with=self.db)

    def _first(self, table: str, **which: str) -> Row:
        return dict(self.db.execute(self._table(table).select().filter_by(**which).limit(1)).mappings().one())

    def _add(self, table: str, original: Row, changes: Iterable[Row]) -> None:
        self.db.execute(self._table(table).insert(), [original | change for change in changes])
