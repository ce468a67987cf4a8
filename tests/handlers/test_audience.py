import json

import httpx
import pytest

from bot.playground.slack import visible_text
from handlers.inbox.entry import Place
from tests.model_server import call
from tests.slack_harness import ANA, BEN, GENERAL, GUEST, OUTSIDER, table_of
from tests.small_shop import BY_COUNTRY

PAY = "SELECT role, pay FROM salaries"
NOTICE = "I have replied in a direct message."


def payroll(members=(ANA,), **group):
    return {
        "hidden": ["salaries"],
        "groups": [{"name": "hr", "members": members, "reveal": ["salaries"], **group}],
    }


def was_diverted(bot, question):
    return [message["text"] for message in bot.replies(question)] == [NOTICE] and bot.sent_to(
        question["user"]
    )


async def test_guests_and_outsiders_are_refused_unless_allowed(start_bot, slack, model):
    bot = await start_bot(api_token="token")
    assert "guests" in bot.reply(await bot.dm("revenue", user=GUEST))["text"]
    assert "no a invitados" in bot.reply(await bot.dm("¿Cuántos pedidos hay?", user=GUEST))["text"]
    assert "other organisations" in bot.reply(await bot.dm("revenue", user=OUTSIDER))["text"]
    async with httpx.AsyncClient(headers={"authorization": "Bearer token"}) as http:
        response = await http.post(f"{bot.url}/api/query", json={"question": "revenue", "user": GUEST})
    assert response.status_code == 403 and not model.requests and not slack.working
    await bot.stop()
    bot = await start_bot({"allow_guests": True})
    assert table_of(bot.reply(await bot.dm("revenue", user=GUEST)))


async def test_someone_who_cannot_be_looked_up_is_refused(start_bot, slack, model):
    slack.add_user_group("SHR", [ANA])
    bot = await start_bot(payroll(["SHR"]))
    slack.fail("users.info", "missing_scope")
    assert "could not check" in bot.reply(await bot.dm("revenue"))["text"]
    slack.scopes.remove("usergroups:read")
    assert "could not check" in bot.reply(await bot.dm("revenue"))["text"] and not model.requests


async def test_user_groups_and_the_time_zone_come_from_slack(start_bot, slack):
    slack.add_user_group("SHR", [ANA])
    slack.add_user_group("SCURATORS", [BEN])
    slack.users[ANA]["tz"], slack.users[BEN]["tz"] = "Asia/Tokyo", "Nowhere/Known"
    slack.fail("usergroups.list", "unknown_method")
    people = (await start_bot(payroll(["SHR"]) | {"curators": ["SCURATORS"]})).desk.people
    ana, ben = await people.identify(ANA), await people.identify(BEN)
    assert (ana.user_groups, ana.time_zone, ben.user_groups, ben.time_zone) == (
        {"SHR"},
        "Asia/Tokyo",
        set(),
        "UTC",
    )
    assert await people.is_curator(BEN) and not await people.is_curator(ANA)


async def test_a_restricted_answer_goes_to_the_dm_where_it_can_be_followed_up_and_shared(
    start_bot, slack, model
):
    bot = await start_bot(payroll())
    model.script(call("answer", sql=PAY, export="csv"))
    question = await bot.ask("what do we pay")
    answer, file = was_diverted(bot, question)
    assert table_of(answer)[1][0] == "Quartermaster" and file["files"]
    assert "what do we pay" in visible_text(answer) and "curators" in visible_text(answer)

    model.script(call("answer", sql=f"{PAY} ORDER BY pay"))
    for thread in (answer, None):
        await bot.dm("sort that", thread=thread)
        assert PAY in model.prompt()

    assert await bot.whisper_after(ANA, answer, "share") == "Shared."
    assert "already" in await bot.whisper_after(ANA, answer, "share")
    _, shared, _ = bot.replies(question)
    assert table_of(shared) == table_of(answer)
    assert "do not have access" in await bot.whisper_after(BEN, shared, "export:csv")
    assert "do not have access" in await bot.whisper_after(BEN, shared, "sql")


async def test_a_change_that_slack_reports_reaches_the_buttons_at_once(start_bot, slack, model):
    slack.add_user_group("SHR", [ANA, BEN])
    bot = await start_bot(payroll(["SHR"], channels=[GENERAL]))
    model.script(call("answer", sql=PAY, chart="none"))
    answer = bot.reply(await bot.ask("pay"))
    assert PAY in await bot.whisper_after(BEN, answer, "sql")
    slack.add_user_group("SHR", [ANA])
    await slack.join(GUEST, GENERAL)
    await slack.wait_for(bot.tally.store.versions)
    assert "do not have access" in await bot.whisper_after(BEN, answer, "sql")


async def test_a_channel_is_open_only_if_every_group_lists_it(start_bot, slack, model):
    team = payroll(channels=[GENERAL])
    team["hidden"].append("items")
    team["groups"].append({"name": "stock", "members": [ANA], "reveal": ["items"]})
    bot = await start_bot(team)
    model.script(call("answer", sql=PAY))
    assert table_of(bot.reply(await bot.ask("pay")))
    model.script(call("answer", sql="SELECT MAX(pay), MAX(product) FROM salaries, items"))
    assert was_diverted(bot, await bot.ask("pay and products"))


async def test_personal_columns_and_guests_override_a_listed_channel(start_bot, slack, model):
    bot = await start_bot(payroll([ANA, BEN], channels=[GENERAL]))
    model.script(call("answer", sql="SELECT email FROM customers"))
    assert was_diverted(bot, await bot.ask("emails"))
    await slack.join(GUEST, GENERAL)
    await slack.wait_for(bot.tally.store.versions)
    model.script(call("answer", sql=PAY))
    assert was_diverted(bot, await bot.ask("pay"))


@pytest.mark.parametrize("channel", ["shared", "guest on a later page", "unknown members", "unknown channel"])
async def test_nothing_reaches_a_channel_that_outsiders_may_read(bot, slack, model, channel):
    crowd = [slack.add_user(f"U{n}", f"user{n}") for n in range(40)]
    slack.add_channel(
        "CRISKY", "risky", [ANA, *crowd, *[GUEST] * ("guest" in channel)], shared=channel == "shared"
    )
    slack.page_size = 10
    if channel.startswith("unknown"):
        slack.fail(
            "conversations.members" if "members" in channel else "conversations.info", "unknown_method", 99
        )
    model.script(call("clarify", question="Which secret plan?", options=["Plan A", "Plan B"]))
    question = await bot.ask("revenue", channel="CRISKY")
    (clarification,) = was_diverted(bot, question)
    model.script(call("answer", sql=BY_COUNTRY, chart="none"))
    await bot.press(ANA, clarification, "option:0")
    assert table_of(bot.reply(clarification)) and "Plan" not in json.dumps(
        slack.messages("CRISKY", question["ts"])
    )
    assert len(slack.calls_to("users.info")) == 1


async def test_only_a_public_channels_question_is_not_private(bot, slack):
    slack.add_channel("CPRIVATE", "private", [ANA], private=True)
    for channel, private in [(GENERAL, False), ("CPRIVATE", True), (slack.dm(ANA), True)]:
        reply = bot.reply(await bot.ask("revenue", channel=channel))
        answer = await bot.tally.history.get(reply["metadata"]["event_payload"]["id"])
        assert answer.private == private == ("curators" in visible_text(reply))


async def test_only_the_asker_reads_the_words_of_their_preferences(bot, slack, model):
    await bot.tally.knowledge.preferences.add(ANA, "leave out the Zephyr deal")
    slack.add_channel("CPRIVATE", "private", [ANA, BEN], private=True)
    assert "Zephyr" in visible_text(bot.reply(await bot.dm("revenue")))
    for channel in (GENERAL, "CPRIVATE"):
        reply = bot.reply(question := await bot.ask("revenue", channel=channel))
        assert "Zephyr" not in json.dumps(reply) and "preferences apply" in visible_text(reply)
    await bot.ask("and sales", user=BEN, channel="CPRIVATE", thread=question)
    assert "Zephyr" not in model.prompt()

    model.script(call("answer", sql="SELECT email FROM customers"))
    (answer,) = was_diverted(bot, question := await bot.ask("emails"))
    await bot.whisper_after(ANA, answer, "share")
    assert "Zephyr" in visible_text(answer) and "Zephyr" not in json.dumps(bot.replies(question)[-1])


async def test_a_finished_answer_is_delivered_once_under_the_same_rules(start_bot, slack, model):
    bot = await start_bot(payroll())
    model.script(call("answer", sql=PAY))
    answer = await bot.tally.history.get(bot.reply(await bot.dm("pay"))["metadata"]["event_payload"]["id"])
    bot.desk.people.forget(ANA)
    slack.fail("users.info", "team_access_not_granted")
    assert [await bot.desk.queue.deliver(answer, Place(GENERAL), "monday", "Weekly") for _ in "ab"] == [
        True,
        False,
    ]
    await bot.idle()
    (sent,) = bot.sent_to(ANA)
    assert "Weekly" in visible_text(sent) and not slack.messages(GENERAL)
    assert sent["ts"] in [post.ts for post in await bot.desk.posts.of_answer(answer.id)]
