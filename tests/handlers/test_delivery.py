import asyncio
import threading
from datetime import timedelta

import pytest
import redis

from bot.playground.slack import visible_text
from handlers.inbox.entry import Entry, Place
from handlers.inbox.leases import Leases
from handlers.inbox.table import Inbox
from tests.model_server import call
from tests.slack_harness import ANA, BEN, GENERAL, blocks_of, count_unfinished, table_of
from tests.small_shop import BY_COUNTRY, REVENUE


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("handlers.inbox.runner.RENEW_SECONDS", 0.05)
    monkeypatch.setattr("handlers.inbox.runner.SWEEP_SECONDS", 0.1)
    monkeypatch.setattr("handlers.replies.attachments.PROCESSING_SECONDS", (0.05,))
    monkeypatch.setattr("handlers.replies.sender.SHARING_SECONDS", (0.05,))
    monkeypatch.setattr("bot.worker.GRACE_SECONDS", 0.1)
    monkeypatch.setattr("handlers.slack.api.BACKOFF_SECONDS", (0.01, 0.02, 0.03))


@pytest.fixture
def gate(model, start_bot):
    """The model repeats each question as its headline, but holds those that say "slow" until this is set."""
    gate = threading.Event()

    def repeat(request):
        question = request["messages"][-1]["content"].split()[-1]
        if "slow" in question:
            gate.wait(30)
        return call("answer", sql=REVENUE, headline=f"{question} {{revenue}}")

    model.script(repeat)
    yield gate
    gate.set()


def headlines(bot, question):
    return [message["text"].split()[0].lower() for message in bot.replies(question)]


async def test_a_redelivered_question_is_answered_once(start_bot, either_servers, slack, model):
    bot = await start_bot(**either_servers)
    question = await bot.mention("revenue")
    await slack.redeliver(question)
    await bot.idle()
    await bot.restart()
    await slack.redeliver(question)
    await slack.unfurl(question)
    await bot.idle()
    assert len(bot.replies(question)) == 1 and len(model.requests) == 1


async def test_a_thread_is_answered_in_order_and_others_do_not_wait(start_bot, either_servers, slack, gate):
    bot = await start_bot(**either_servers)
    question = await bot.mention("slow")
    async with slack.reversed_events():
        await bot.mention("second", thread=question)
        await bot.mention("third", thread=question)
    other = await bot.mention("other")
    await slack.wait_for(lambda: bot.replies(other))
    assert not bot.replies(question)
    gate.set()
    await bot.idle()
    assert headlines(bot, question) == ["slow", "second", "third"]


async def test_a_busy_asker_leaves_room_for_others(start_bot, slack, gate):
    bot = await start_bot(worker_concurrency=5)
    flood = [await bot.mention(f"slow{letter}") for letter in "abcdefghijkl"]
    other = await bot.mention("other", user=BEN)
    await slack.wait_for(lambda: bot.replies(other))
    gate.set()
    await bot.idle()
    assert all(len(bot.replies(question)) == 1 for question in flood)


async def test_an_edit_replaces_the_answer_and_a_deletion_removes_it(
    start_bot, either_servers, slack, model, gate
):
    bot = await start_bot(**either_servers)
    question = await bot.ask("apples")
    await slack.edit(question, f"<@{slack.bot_user_id}> pears")
    await slack.redeliver(question)
    await bot.idle()
    assert headlines(bot, question) == ["pears"] and "apples" not in model.prompt()
    follow_up = await bot.say("plums", thread=question)
    await slack.delete(follow_up)
    await bot.idle()
    assert headlines(bot, question) == ["pears"]
    await slack.delete(question)
    await bot.idle()
    assert not bot.replies(question) and not slack.working


async def test_an_edit_or_a_deletion_may_arrive_before_its_question(bot, slack, model, gate):
    async with slack.reversed_events():
        edited, deleted = await bot.mention("apples"), await bot.mention("figs")
        await slack.edit(edited, f"<@{slack.bot_user_id}> pears")
        await slack.edit(edited, f"<@{slack.bot_user_id}> plums")
        await slack.delete(deleted)
    await bot.idle()
    assert headlines(bot, edited) == ["plums"] and len(model.requests) == 1


async def test_stopping_editing_or_deleting_cancels_the_work_in_flight(bot, slack, model, gate):
    stopped, edited, deleted = [await bot.mention(f"slow{letter}") for letter in "abc"]
    await slack.wait_for(lambda: len(model.requests) == 3)
    await slack.stop(BEN, GENERAL, edited["ts"])
    await slack.stop(ANA, GENERAL, stopped["ts"])
    await slack.edit(edited, f"<@{slack.bot_user_id}> quick")
    await slack.delete(deleted)
    await bot.idle()
    assert (headlines(bot, stopped), headlines(bot, edited)) == (["stopped."], ["quick"])
    assert len(slack.calls_to("chat.postMessage")) == 2 and not slack.working


async def test_work_is_handed_back_at_shutdown_and_done_after_the_restart(bot, slack, model, gate):
    question = await bot.mention("slow")
    await slack.wait_for(lambda: model.requests)
    await bot.stop()
    gate.set()
    await bot.start()
    await bot.idle()
    assert headlines(bot, question) == ["slow"] and not slack.working


async def test_a_stop_between_posting_and_recording_does_not_post_twice(bot, slack, model):
    with slack.holding("chat.postMessage", after_write=True) as reached:
        question = await bot.mention("revenue")
        await reached.wait()
        await bot.stop()
    await bot.start()
    await bot.idle()
    assert len(bot.replies(question)) == 1 and len(model.requests) == 1
    assert REVENUE in await bot.whisper_after(ANA, bot.reply(question), "sql")


async def test_a_dead_workers_lease_runs_out(start_bot, shared_servers, slack, redis_url, monkeypatch):
    web = await start_bot(worker=False, **shared_servers)
    abandoned, forgotten = await web.mention("revenue"), await web.mention("sales")
    with monkeypatch.context() as patch:
        patch.setattr("handlers.inbox.leases.LEASE", timedelta(seconds=0.5))
        assert await Leases(web.tally.store).claim(Place(GENERAL, abandoned["ts"]).session)
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()
        worker = await start_bot(**shared_servers)
        await worker.idle()
        client.flushall()
    later = await web.ask("takings")
    assert all(table_of(web.reply(question)) for question in (abandoned, forgotten, later))


async def test_a_question_is_not_acknowledged_until_it_is_stored(start_bot, shared_servers, slack):
    bot = await start_bot(**shared_servers)
    async with bot.tally.store.write() as db:
        await db.exec_driver_sql("ALTER TABLE tally_inbox RENAME TO away")
    question = await bot.mention("revenue")
    assert not any(attempt.acknowledged for attempt in slack.delivery.attempts)
    async with bot.tally.store.write() as db:
        await db.exec_driver_sql("ALTER TABLE away RENAME TO tally_inbox")
    await slack.redeliver(question)
    await bot.idle()
    assert table_of(bot.reply(question))


async def test_slacks_faults_neither_lose_nor_double_a_reply(bot, slack):
    faults = [
        lambda: slack.fail("chat.postMessage", 429, times=2),
        lambda: slack.fail("chat.postMessage", 503, times=5),
        lambda: slack.lose_response("chat.postMessage"),
        lambda: slack.lose_response("chat.postMessage", 500),
        lambda: slack.fail("agents.sessions.setStatus", 429, times=3),
    ]
    for fault in faults:
        fault()
        question = await bot.ask("revenue")
        assert table_of(bot.reply(question)) and not slack.working


async def test_the_sign_is_cleared_even_if_slack_throttles_that_for_long(bot, slack, gate):
    await bot.mention("slow")
    await slack.wait_for(lambda: slack.working)
    slack.fail("agents.sessions.setStatus", 429, times=10)
    gate.set()
    await bot.idle()
    assert not slack.working


async def test_rejected_blocks_give_way_to_plainer_messages(bot, slack):
    slack.fail("chat.postMessage", "invalid_blocks")
    answer = bot.reply(await bot.ask("revenue"))
    assert (
        not blocks_of(answer, "table") and blocks_of(answer, "actions") and "1,665.5" in visible_text(answer)
    )
    slack.fail("chat.postMessage", "msg_blocks_too_long", times=2)
    answer = bot.reply(await bot.ask("revenue"))
    assert not answer.get("blocks") and "```" in answer["text"] and REVENUE in answer["text"]


async def test_an_answer_that_its_channel_will_not_take_goes_to_the_dm(bot, slack):
    slack.fail("chat.postMessage", "is_archived")
    await bot.ask("revenue")
    assert table_of(bot.sent_to(ANA)[0])


async def test_optional_methods_may_be_missing(bot, slack, model):
    for method in ("agents.sessions.setStatus", "reactions.add", "reactions.remove", "conversations.open"):
        slack.fail(method, 404, times=99)
    slack.scopes.remove("usergroups:read")
    assert table_of(bot.reply(await bot.ask("revenue")))
    model.script(call("answer", sql="SELECT email FROM customers"))
    await bot.ask("emails")
    assert table_of(bot.sent_to(ANA)[0])


async def test_a_chart_never_delays_or_loses_its_answer(bot, slack, model):
    model.script(call("answer", sql=BY_COUNTRY))
    with slack.holding("upload") as reached:
        question = await bot.mention("revenue by country")
        await reached.wait()
        await bot.mention("once more", thread=question)
        await slack.wait_for(lambda: len(bot.replies(question)) == 2)
    await bot.idle()

    slack.lose_response("files.completeUploadExternal")
    model.script(call("answer", sql=REVENUE, export="csv"))
    assert len(bot.replies(await bot.ask("revenue as a file"))) == 2

    slack.fail("files.getUploadURLExternal", "file_uploads_disabled", times=99)
    model.script(call("answer", sql=BY_COUNTRY))
    (answer,) = bot.replies(await bot.ask("sales by country"))
    assert table_of(answer) and "could not attach" in slack.ephemerals[-1]["text"]


async def test_a_chart_that_slack_will_not_show_in_a_block_is_shared_as_a_file(
    bot, slack, model, monkeypatch
):
    monkeypatch.setattr(slack, "is_image", lambda _: False)
    model.script(call("answer", sql=BY_COUNTRY))
    _, chart = bot.replies(await bot.ask("revenue by country"))
    assert chart["files"] and len(slack.files) == 1
    await slack.react(ANA, chart, "-1")
    assert (await slack.wait_for(bot.tally.gold.queue.listing))[0].down == 1


async def test_one_entry_of_a_session_is_held_at_a_time_and_people_can_be_erased(store):
    inbox, place = Inbox(store), Place(GENERAL, "1.0")
    for key, asker in [("a", ANA), ("b", BEN)]:
        await inbox.add(Entry(key, "question", asker, place, place.session))
    claims = await asyncio.gather(*(Leases(store).claim(place.session) for _ in range(8)))
    assert [entry.key for entry in claims if entry] == ["a"] and not await Leases(store).unattended()
    await inbox.erase(ANA)
    await inbox.expire(keep_days=1)
    assert await Leases(store).unattended() == [(place.session, BEN)]
    await inbox.expire(keep_days=0)
    assert not await count_unfinished(store)
