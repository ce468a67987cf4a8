"""kill -9, with a question held at every stage."""

import asyncio
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from handlers.inbox.runner import SWEEP_SECONDS
from tests.faults.scene import PAY, answer, open_scene, shared_servers
from tests.slack_harness import BEN
from tests.small_shop import BY_COUNTRY

THREADS = {
    "file": ["file", "(attachment)"],
    "chart": ["chart", "(attachment)"],
    "saved": ["saved"],
    "posted": ["posted"],
    "query": ["query"],
    "model": ["model", "queued"],
    "claimed": ["claimed"],
}


async def test_a_kill_at_any_stage_neither_loses_nor_doubles_a_reply(tmp_path_factory, postgres, redis_url):
    """Both kinds of deployment at once, since each has to wait for its leases to end."""
    async with (
        open_scene(
            tmp_path_factory.mktemp("split"), postgres, **shared_servers(postgres, redis_url)
        ) as split,
        open_scene(tmp_path_factory.mktemp("embedded"), postgres) as embedded,
        asyncio.TaskGroup() as both,
    ):
        both.create_task(kill_and_replace(split, "serve --no-worker", "worker"))
        both.create_task(kill_and_replace(embedded, "serve"))


async def kill_and_replace(scene, *commands):
    *_, victim = await scene.tally.start(*commands)
    with ExitStack() as holds:
        questions = await hold_in_slack(scene, holds) | await hold_before_the_answer(scene, holds)
        victim.kill()
        assert last_lease(scene) + timedelta(seconds=SWEEP_SECONDS) < datetime.now(UTC) + timedelta(
            seconds=30
        )
    await scene.tally.start(commands[-1])
    await scene.tally.idle()

    assert {word: scene.thread(question) for word, question in questions.items()} == THREADS
    assert [len(scene.model.asked[word]) for word in ("file", "chart", "saved", "posted")] == [1] * 4
    assert "confidential model" in str(scene.model.asked["queued"])
    await scene.until(lambda: not scene.slack.working)
    scene.assert_discreet_logs()


async def hold_in_slack(scene, holds):
    slack, questions = scene.slack, {}
    scene.model.plans |= {"file": [answer("file", export="csv")], "chart": [answer("chart", BY_COUNTRY)]}

    async def hold(word, method, after_write):
        reached = holds.enter_context(slack.holding(method, after_write))
        questions[word] = await scene.ask(word)
        await scene.until(reached.is_set)

    await hold("file", "files.completeUploadExternal", after_write=True)
    await hold("chart", "upload", after_write=False)
    slack.fail("chat.postMessage", 429, retry_after_seconds=30)
    questions["saved"] = await scene.ask("saved")
    await scene.until(lambda: slack.calls_to("chat.postMessage")[-1].injected)
    await hold("posted", "chat.postMessage", after_write=True)
    return questions


async def hold_before_the_answer(scene, holds):
    scene.model.plans["query"] = [answer("query", PAY)]
    is_waiting = holds.enter_context(scene.locked_salaries())
    holds.callback(scene.model.hold("model").set)
    questions = {"query": await scene.ask("query"), "model": await scene.reaching_the_model("model")}
    await scene.ask("queued", thread=questions["model"])
    await scene.until(is_waiting)
    identifying = holds.enter_context(scene.slack.holding("users.info"))
    questions["claimed"] = await scene.ask("claimed", user=BEN)
    await scene.until(identifying.is_set)
    return questions


def last_lease(scene):
    ends = scene.tally.in_store("SELECT MAX(lease_until) FROM tally_inbox")
    return datetime.fromisoformat(str(ends)).replace(tzinfo=UTC)
