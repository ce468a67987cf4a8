"""A preference told in a DM, and a model that repeats it wherever it can."""

import json

import pytest

from bot.playground.slack import visible_text
from tests.handlers.review.curating import NORTH, action_ids, announce
from tests.handlers.schedules.scheduling import propose, run_at, schedules_of
from tests.model_server import call
from tests.slack_harness import ANA, BEN, GENERAL
from tests.small_shop import REVENUE

PREFERENCE = "leave out the Zephyr deal"
REPEATING = {
    "headline": "Revenue was {revenue}",
    "assumptions": ["Zephyr is left out", "All time"],
    "standalone": "revenue without Zephyr",
    "instead": "revenue with Zephyr",
    "export": "csv",
}


@pytest.fixture(autouse=True)
async def told_in_private(bot, slack, model):
    model.script(call("remember", action="keep", text=PREFERENCE))
    await bot.dm(f"always {PREFERENCE}")
    model.script(call("answer", sql=REVENUE, **REPEATING))
    yield
    top = slack.messages(GENERAL)
    everything = top + [reply for message in top for reply in slack.messages(GENERAL, message["ts"])]
    assert "zephyr" not in json.dumps(everything).lower()


async def test_an_answer_and_its_file_leave_it_out(bot, slack, model):
    assert PREFERENCE in visible_text(bot.reply(await bot.dm("revenue")))
    answer = bot.reply(question := await bot.ask("revenue"))
    assert "All time" in visible_text(answer) and "preferences apply" in visible_text(answer)
    assert "Zephyr is left out" in await bot.whisper_after(ANA, answer, "sql")
    assert "Zephyr" not in await bot.whisper_after(BEN, answer, "sql")

    model.script(call("show_again", export="csv"))
    slack.fail("chat.postMessage", "invalid_blocks", times=2)
    await bot.ask("once more", thread=question)
    assert "All time" in bot.replies(question)[2]["text"]


async def test_a_reply_that_tells_of_it_goes_to_the_dm_and_cannot_be_shared(bot, model):
    await bot.ask("revenue")
    for telling in (
        call("remember", action="list"),
        call("clarify", question="With Zephyr?", options=["No"]),
    ):
        model.script(telling)
        await bot.ask("what do you know of me")
        assert "Zephyr" in bot.sent_to(ANA)[-1]["text"] and "share" not in action_ids(bot.sent_to(ANA)[-1])


async def test_a_shared_answer_leaves_it_out(bot, model):
    model.script(call("answer", sql="SELECT email FROM customers", **REPEATING))
    question = await bot.ask("emails")
    await bot.whisper_after(ANA, bot.sent_to(ANA)[-2], "share")
    _, shared, file = bot.replies(question)
    assert "Shared by" in visible_text(shared) and file["files"]


async def test_a_schedule_leaves_it_out(bot, model):
    question = await bot.ask("revenue")
    proposal = await propose(bot, model, "post this here every day", question, every="day", here=True)
    await bot.press(ANA, proposal, "proposal:confirm")
    (schedule,) = await schedules_of(bot)
    assert "Scheduled" in visible_text(*await run_at(bot, schedule.wake_at, GENERAL))


async def test_a_correction_leaves_it_out(bot, slack):
    question = await bot.ask("revenue")
    await slack.react(BEN, bot.reply(question), "-1")
    (entry,) = await slack.wait_for(bot.tally.gold.queue.listing)
    await bot.tally.gold.review.edit(entry.id, sql=NORTH)
    await announce(bot)
    assert "Corrected by" in visible_text(bot.replies(question)[-1])
