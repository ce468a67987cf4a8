"""A run's scores, and how they differ from earlier runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import sqrt
from statistics import median
from typing import Any

import sqlalchemy as sa

from agent.store.database import Store
from agent.store.gold import runs
from agent.store.schema import now

Z_95 = 1.96
RUNS_LOOKED_BACK = 50


@dataclass(frozen=True)
class Outcome:
    id: str
    question: str
    category: str
    verdict: str
    reason: str
    extra_columns: int = 0
    judged: bool | None = None
    answer_id: str = ""  # empty if the question was not asked
    status: str = ""
    text: str = ""
    sql: list[str] = field(default_factory=list)
    expected_sql: list[str] = field(default_factory=list)
    replayed: bool = False
    seconds: float = 0
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class Setup:
    suite: str  # runs are compared only with earlier ones of the same suite
    model: str | None
    prompts_hash: str
    prices: tuple[float, float] | None = None  # for a million prompt and completion tokens


async def record_run(
    store: Store, setup: Setup, outcomes: Sequence[Outcome], seconds: float
) -> dict[str, Any]:
    """Score the run against each question's last verdict, and keep it."""
    report = summarise(setup, outcomes, seconds, await _last_verdicts(store, setup.suite))
    async with store.write() as db:
        await db.execute(runs.insert().values(suite=setup.suite, created_at=now(), report=report))
    return report


async def past_runs(store: Store, suite: str | None = None) -> list[dict[str, Any]]:
    """Newest first."""
    newest = sa.select(runs.c.report).order_by(runs.c.id.desc()).limit(RUNS_LOOKED_BACK)
    async with store.read() as db:
        return list(await db.scalars(newest.filter_by(suite=suite) if suite else newest))


async def _last_verdicts(store: Store, suite: str) -> dict[tuple[str, str], str]:
    questions = [question for run in reversed(await past_runs(store, suite)) for question in run["questions"]]
    return {(q["id"], q["question"]): q["verdict"] for q in questions if q["verdict"] != "ungraded"}


def summarise(
    setup: Setup, outcomes: Sequence[Outcome], seconds: float, before: Mapping[tuple[str, str], str]
) -> dict[str, Any]:
    changes = [(o.id, before.get((o.id, o.question)), o.verdict) for o in outcomes]
    categories = sorted({outcome.category for outcome in outcomes} - {""})
    judged = [outcome.judged for outcome in outcomes if outcome.judged is not None]
    return {
        "suite": setup.suite,
        "finished_at": now().isoformat(timespec="seconds"),
        "model": setup.model,
        "prompts_hash": setup.prompts_hash,
        **_score(outcomes),
        "ungraded": sum(outcome.verdict == "ungraded" for outcome in outcomes),
        "with_extra_columns": sum(outcome.extra_columns > 0 for outcome in outcomes),
        "categories": {name: _score([o for o in outcomes if o.category == name]) for name in categories},
        "judge": {"passed": sum(judged), "judged": len(judged)},
        "usage": _usage(outcomes, setup.prices, seconds),
        "regressions": [name for name, old, new in changes if old == "right" != new],
        "fixes": [name for name, old, new in changes if (old, new) == ("wrong", "right")],
        "questions": [asdict(outcome) for outcome in outcomes],
    }


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval that stays honest for few questions and for scores near 100%."""
    centre = (right + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 / (total + Z_95**2) * sqrt(right * (total - right) / total + Z_95**2 / 4)
    return round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)


def _score(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    graded = [outcome.verdict == "right" for outcome in outcomes if outcome.verdict != "ungraded"]
    right, total = sum(graded), len(graded)
    accuracy, interval = (right / total, list(wilson_interval(right, total))) if total else (None, None)
    return {"right": right, "graded": total, "accuracy": accuracy, "interval": interval}


def _usage(outcomes: Sequence[Outcome], prices: tuple[float, float] | None, seconds: float) -> dict[str, Any]:
    asked = [outcome for outcome in outcomes if outcome.answer_id] or outcomes
    calls = sum(outcome.model_calls for outcome in outcomes)
    prompt = sum(outcome.prompt_tokens for outcome in outcomes)
    completion = sum(outcome.completion_tokens for outcome in outcomes)
    return {
        "model_calls": calls,
        "calls_per_question": round(calls / len(asked), 3),
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "cost": (prompt * prices[0] + completion * prices[1]) / 1e6 if prices else None,
        "median_seconds": median(outcome.seconds for outcome in asked),
        "seconds": round(seconds, 1),
    }
