"""Rulings are made here as the command line makes them, with no Slack in sight."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import date

from agent.gold.gold_set import VerifiedQuery
from agent.warehouse.errors import WarehouseDown
from bot.playground.slack import visible_text
from bot.wiring import open_tally
from tests.handlers.review.curating import NORTH, TEAM, announce
from tests.slack_harness import ANA, BEN, GENERAL, GUEST
from tests.small_shop import REVENUE

COUNTED = "SELECT COUNT(*) AS revenue FROM orders WHERE region = 'north'"
PAY = "SELECT SUM(pay) AS revenue FROM salaries"


async def verified(bot, question, sql):
    await bot.tally.gold.add_verified([VerifiedQuery(question, sql)])
    return next(entry.id for entry in await bot.tally.gold.entries() if entry.sql == sql)


def news(bot, question):
    return [visible_text(message) for message in bot.replies(question)[1:]]


async def test_each_replay_is_corrected_once_with_its_own_values(start_bot, slack, model, either_servers):
    bot = await start_bot(TEAM, **either_servers)
    gold_id = await verified(bot, "Revenue for north", COUNTED)
    north, south = await bot.ask("revenue for north"), await bot.dm("revenue for south")
    await bot.tally.gold.review.edit(gold_id, sql=NORTH)
    slack.lose_response("chat.postMessage")
    await asyncio.gather(announce(bot), announce(bot))
    ((to_north,), (to_south,)) = news(bot, north), news(bot, south)
    assert "1,550.5" in to_north and "115" in to_south and not model.requests


async def test_a_correction_obeys_each_askers_policy_and_the_audience(start_bot):
    finance = {"name": "finance", "members": [ANA], "reveal": ["salaries"]}
    bot = await start_bot({"hidden": ["salaries"], "groups": [finance]})
    gold_id = await verified(bot, "Total cost", REVENUE)
    allowed, barred = await bot.ask("total cost"), await bot.ask("total cost", user=BEN)
    await bot.tally.gold.review.edit(gold_id, sql=PAY)
    await announce(bot)
    assert "91,234" in visible_text(*bot.sent_to(ANA)) and not bot.sent_to(BEN)
    assert news(bot, allowed) == ["A curator has corrected an answer here. I sent it in a direct message."]
    assert ["do not rely on it" in text for text in news(bot, barred)] == [True]


async def test_a_channel_that_has_gained_a_guest_gets_no_new_figures(bot, slack):
    gold_id = await verified(bot, "Our revenue", REVENUE)
    question = await bot.ask("our revenue")
    await slack.join(GUEST, GENERAL)
    bot.desk.audience.catch_up(1)
    await bot.tally.gold.review.edit(gold_id, sql=NORTH)
    await announce(bot)
    assert ["1,550" in text for text in news(bot, question)] == [False] and bot.sent_to(ANA)


async def test_a_rejection_outlasts_an_outage_and_goes_when_undone(bot, slack):
    gold_id = await verified(bot, "Our revenue", REVENUE)
    question = await bot.ask("our revenue")
    await bot.stop()
    async with open_tally(bot.settings, bot.team) as elsewhere:
        await elsewhere.warehouse.refresh()
        await elsewhere.gold.review.reject(gold_id)
    await bot.start()
    await announce(bot)
    assert ["do not rely on it" in text for text in news(bot, question)] == [True]
    await bot.tally.gold.review.undo(gold_id)
    await announce(bot)
    assert not news(bot, question)


async def test_curators_hear_once_of_what_a_schema_change_suspends(start_bot, tmp_path):
    finance = {"name": "finance", "members": [ANA], "reveal": ["salaries"]}
    bot = await start_bot({"curators": [ANA, BEN], "hidden": ["salaries"], "groups": [finance]})
    await verified(bot, "Our revenue", REVENUE)
    await verified(bot, "Our payroll", PAY)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript("ALTER TABLE orders RENAME total TO net; ALTER TABLE salaries RENAME pay TO wage")
    await bot.tally.warehouse.refresh()
    for _ in range(2):
        await bot.tally.gold.check_schema()
        await announce(bot)
    to_ana, to_ben = visible_text(*bot.sent_to(ANA)), visible_text(*bot.sent_to(BEN))
    assert "Our payroll" in to_ana and "Our revenue" in to_ben and "payroll" not in to_ben


async def test_an_edit_that_keeps_old_dates_corrects_each_period_as_it_was_asked(bot):
    dated = "SELECT {} AS revenue FROM orders WHERE placed_on >= '2023-01-01' AND placed_on < '2024-01-01'"
    old = VerifiedQuery("Revenue last year", dated.format("COUNT(*)"), asked_on=date(2024, 6, 1))
    await bot.tally.gold.add_verified([old])
    question = await bot.ask("revenue in 2024")
    await bot.tally.gold.review.edit((await bot.tally.gold.entries())[0].id, sql=dated.format("SUM(total)"))
    await announce(bot)
    assert ["290.5" in text for text in news(bot, question)] == [True]


async def test_a_replay_that_the_new_sql_cannot_fill_gets_no_other_questions_figures(bot):
    gold_id = await verified(bot, "Revenue for north", COUNTED)
    north, south = await bot.ask("revenue for north"), await bot.ask("revenue for south")
    await bot.tally.gold.review.edit(gold_id, sql=NORTH, question="Home revenue")
    await announce(bot)
    assert "1,550.5" in news(bot, north)[0] and "do not rely on it" in news(bot, south)[0]


async def test_a_correction_waits_for_the_warehouse(start_bot, monkeypatch):
    async def down(*_, **__):
        raise WarehouseDown("It is down.")

    bot = await start_bot()
    gold_id = await verified(bot, "Our revenue", REVENUE)
    question = await bot.ask("our revenue")
    await bot.tally.gold.review.edit(gold_id, sql=NORTH)
    with monkeypatch.context() as outage:
        outage.setattr(bot.tally.warehouse, "run", down)
        await announce(bot)
    await announce(bot)
    assert ["1,550.5" in text for text in news(bot, question)] == [True]
