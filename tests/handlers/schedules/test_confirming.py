from datetime import UTC, datetime, time

import pytest
import sqlalchemy as sa

from agent.model.tools.scheduling import SUGGESTS_A_SCHEDULE
from agent.periods import Calendar
from agent.question import Asker, question_from
from agent.schedules import timetable
from agent.store.answers import answers
from bot.playground.slack import pings, visible_text
from tests.handlers.schedules.scheduling import DAILY, DAY, during, propose, run_at, schedules_of, set_up
from tests.model_server import call
from tests.slack_harness import ANA, BEN
from tests.small_shop import REVENUE

MONDAYS = {"every": "week", "weekdays": ["mon"], "at": "09:00"}


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


async def test_the_tool_is_offered_only_where_it_can_apply(bot, model):
    question = await bot.ask("monthly revenue for every country")
    await bot.ask("and again", thread=question)
    await bot.ask("tell me if refunds pass 50 a day")
    await bot.tally.analyst.answer(question_from("api", "send me revenue every day", Asker(ANA), None))
    assert ["schedule" in offered(request) for request in model.requests] == [False, True, True, False]


def test_words_suggest_a_schedule_in_each_language():
    wishes = [
        "send me this every monday 9am",
        "Every morning, post yesterday's orders here",
        "send me revenue weekly",
        "send me revenue on the first Monday of the month",
        "let me know when stock is under 10",
        "Schick mir das jeden Montag",
        "envíame esto cada lunes",
        "préviens-moi si les ventes baissent",
        "me avise se os reembolsos passarem de 50",
        "每周一把这个发给我",
        "毎週月曜に送って",
    ]
    questions = [
        "show monthly revenue by country",
        "orders of every customer",
        "users with unread notifications",
    ]
    assert [text for text in wishes + questions if SUGGESTS_A_SCHEDULE.search(text)] == wishes


async def test_code_writes_what_is_confirmed_and_only_the_owners_press_creates_it(bot, slack, model):
    slack.users[ANA]["tz"] = "Etc/UTC"
    model.script(call("answer", sql=during("last week")))
    thread = await bot.ask("revenue last week")
    proposal = await propose(bot, model, "send me this every monday 9am", thread, **MONDAYS)
    assert "Only the person who asked" in await bot.whisper_after(BEN, proposal, "proposal:confirm")
    assert not await schedules_of(bot) and not await schedules_of(bot, BEN)
    await bot.restart()
    unpressed = dict(proposal)
    await bot.press(ANA, proposal, "proposal:confirm")
    assert "settled already" in await bot.whisper_after(ANA, unpressed, "proposal:confirm")
    (schedule,) = await schedules_of(bot)
    first, text = schedule.wake_at, visible_text(bot.replies(thread)[-1])
    assert (first.weekday(), first.time()) == (0, time(9))
    covered = Calendar().find_periods("last week", first.date())[0].label()
    for said in ("every Monday at 09:00 (Etc/UTC)", f"{first.day} {first:%B %Y}", "direct message", covered):
        assert said in text
    assert "✓ Confirmed" in text and not slack.refusals


async def test_a_cancelled_proposal_cannot_be_confirmed(bot, model):
    proposal = await propose(bot, model, **DAILY)
    unpressed = dict(proposal)
    await bot.press(ANA, proposal, "proposal:cancel")
    assert "settled already" in await bot.whisper_after(ANA, unpressed, "proposal:confirm")
    assert not await schedules_of(bot)


async def test_an_old_answer_rolls_from_the_day_it_was_written(bot, model):
    then = datetime(2025, 1, 15, 12, tzinfo=UTC)
    model.script(
        call("answer", sql=f"{REVENUE} WHERE placed_on >= '2025-01-06' AND placed_on < '2025-01-13'")
    )
    thread = await bot.ask("revenue last week")
    async with bot.tally.store.write() as db:
        await db.execute(sa.update(answers).values(created_at=then))
    assert "they move with each run" in (await propose(bot, model, thread=thread, **MONDAYS))["text"]


async def test_dates_that_cannot_move_get_one_repair_and_then_a_plain_no(bot, model):
    stuck = DAILY | {"sql": f"{REVENUE} WHERE placed_on >= '{Asker().today() - DAY * 11}'"}
    assert "cannot make its dates move" in (await propose(bot, model, **stuck))["text"]
    assert len(model.requests) == 2
    repaired = DAILY | {"sql": during("last week"), "period": "last week"}
    model.script(call("schedule", **stuck), call("schedule", **repaired))
    assert "they move with each run" in bot.reply(await bot.ask("send me recent revenue every day"))["text"]


async def test_what_cannot_be_scheduled_is_refused_with_the_reason(start_bot, model):
    bot = await start_bot({"hidden": ["salaries"]})
    below = {"sql": during("today"), "period": "today", "alert_if": "<", "value": 5, "every": "hour"}
    for arguments, reason in [
        ({"every": "minute", "interval": 5}, "once an hour at most"),
        ({"every": "stop"}, "Home tab"),
        ({"sql": "SELECT pay FROM salaries"}, "salaries"),
        ({"sql": "DELETE FROM orders"}, "cannot run that query"),
        ({"sql": "SELECT name FROM customers", "alert_if": ">", "value": 1}, "one number to watch"),
        (below, "a finished period"),
        ({"every": "month", "weekdays": ["Monday"], "day": 5}, "could not make a schedule"),
        ({"weekdays": ["someday"]}, "could not make a schedule"),
        ({"time_zone": "Nowhere/Known"}, "did not come up with"),
        ({"at": "25:00"}, "did not come up with"),
    ]:
        reply = await propose(bot, model, **DAILY | arguments)
        assert reason in reply["text"] and "Confirm" not in visible_text(reply)


async def test_a_person_has_a_limit_and_no_duplicates(start_bot, either_servers, model, monkeypatch):
    monkeypatch.setattr(timetable, "MOST_PER_PERSON", 2)
    bot = await start_bot(**either_servers)
    await set_up(bot, model, **DAILY)
    same, second, third = [await propose(bot, model, **DAILY, at=at) for at in ("9", "10", "11")]
    assert "already" in await bot.whisper_after(ANA, same, "proposal:confirm")
    await bot.press(ANA, second, "proposal:confirm")
    assert "limit" in await bot.whisper_after(ANA, third, "proposal:confirm")
    assert "limit" in (await propose(bot, model, **DAILY))["text"] and len(await schedules_of(bot)) == 2


async def test_a_report_may_come_on_the_first_monday_of_the_month(bot, model):
    schedule = await set_up(bot, model, **DAILY | {"every": "month", "weekdays": ["Monday"], "day": 1})
    (post,) = await run_at(bot, schedule.wake_at)
    assert "every month on its first Monday" in visible_text(post)
    (later,) = await schedules_of(bot)
    first, second = (schedule.plan.cadence.day_of(one.wake_at) for one in (schedule, later))
    assert (second - first).days in (28, 35)
    assert all(day.weekday() == 0 and day.day <= 7 for day in (first, second))


@pytest.mark.parametrize(("day", "months"), [(1, (2, 5, 8, 11)), (-1, (1, 4, 7, 10))])
async def test_a_quarterly_report_follows_the_fiscal_year(start_bot, model, day, months):
    bot = await start_bot({"fiscal_year_start": 2})
    question = "revenue <!channel> @here"
    proposal = await propose(bot, model, **DAILY | {"every": "quarter", "day": day, "question": question})
    await bot.press(ANA, proposal, "proposal:confirm")
    assert (await schedules_of(bot))[0].wake_at.month in months and not pings(proposal)
