import time

import httpx
import pytest

from bot.playground.slack import links, pings, visible_text
from tests.model_server import call, error
from tests.slack_harness import ANA, BEN, GENERAL, GUEST, blocks_of, count_unfinished, table_of
from tests.small_shop import BY_COUNTRY, REVENUE


async def test_a_mention_gets_a_table_a_chart_a_follow_up_and_a_vote(start_bot, either_servers, slack, model):
    bot = await start_bot(**either_servers)
    model.script(call("answer", sql=BY_COUNTRY, headline="{country} leads", assumptions=["All time"]))
    question = await bot.ask("revenue by country")
    answer, chart = bot.replies(question)
    assert answer["text"].startswith("USA leads")
    assert [row[0] for row in table_of(answer)] == ["Country", "USA", "Canada", "France"]
    assert BY_COUNTRY[:50] in visible_text(answer) and "All time" in visible_text(answer)
    assert slack.files[blocks_of(chart, "image")[0]["slack_file"]["id"]].content.startswith(b"\x89PNG")
    assert len(model.requests) == 1 and not slack.working

    model.script(call("answer", sql=REVENUE))
    await bot.say("just the total", thread=question)
    assert len(bot.replies(question)) == 3 and BY_COUNTRY in model.prompt()

    await slack.react(BEN, chart, "+1::skin-tone-3")
    (entry,) = await slack.wait_for(bot.tally.gold.queue.listing)
    assert (entry.question, entry.up, entry.status) == ("revenue by country", 1, "candidate")


async def test_socket_mode_answers_and_survives_a_dropped_socket(start_bot, slack):
    bot = await start_bot(slack_signing_secret=None, slack_app_token=slack.app_token)
    assert "Revenue was" in bot.reply(await bot.ask("revenue"))["text"]
    slack.drop_sockets()
    assert "Revenue was" in bot.reply(await bot.ask("sales"))["text"]
    async with httpx.AsyncClient() as http:
        assert (await http.post(f"{bot.url}/slack/events", json={})).status_code == 404


async def test_unsigned_and_malformed_events_are_turned_away(bot, model):
    event = {"type": "app_mention", "user": ANA, "channel": GENERAL, "ts": "1.0", "text": "revenue"}
    headers = {"content-type": "application/json", "x-slack-request-timestamp": str(int(time.time()))}
    async with httpx.AsyncClient(base_url=bot.url, headers=headers) as http:
        unsigned = await http.post("/slack/events", json={"type": "event_callback", "event": event})
        malformed = [await http.post("/slack/events", content=body) for body in (b"{", b"\xff", b"[1]")]
    assert unsigned.status_code == 401 and {response.status_code for response in malformed} <= {400, 401}
    assert not await count_unfinished(bot.tally.store) and not model.requests


async def test_only_follow_ups_by_someone_who_asked_need_no_mention(bot, slack, model):
    question = await bot.ask("revenue")
    slack.add_user("UROBOT", "robot", bot=True)
    await slack.join("UROBOT", GENERAL)
    await bot.say("and by country?", user=BEN, thread=question)
    await bot.say("and by country?")
    await bot.say(f"<@{slack.bot_user_id}> revenue", user="UROBOT", thread=question)
    for text in ("thanks!", f"thx! <@{BEN}> fyi ^ can you take a look", "I'll bring it to the meeting"):
        await bot.say(text, thread=question)
    assert len(bot.replies(question)) == 1 and len(model.requests) == 1

    model.script(call("reply", text=""))
    await bot.say("the offsite moved to the other building", thread=question)
    assert len(bot.replies(question)) == 1 and not slack.working


async def test_a_dm_is_one_session_until_it_goes_idle_and_threads_never_mix(start_bot, model):
    bot = await start_bot()
    first = await bot.dm("revenue of apples")
    await bot.dm("and of pears")
    assert "apples" in model.prompt()
    await bot.dm("and of plums", thread=first)
    assert "apples" in model.prompt() and "pears" not in model.prompt()
    await bot.dm("revenue of figs", user=BEN)
    assert "apples" not in model.prompt()
    await bot.stop()
    bot = await start_bot(dm_idle_minutes=1e-6)
    await bot.dm("revenue of limes")
    assert "pears" not in model.prompt()


async def test_the_model_reads_the_question_as_it_was_typed(bot, model):
    await bot.ask("orders.id where total > 5 & name is “a@b.co”")
    assert model.prompt().endswith('orders.id where total > 5 & name is "a@b.co"')


@pytest.mark.parametrize("has_status", [True, False])
async def test_the_sign_shows_while_working_and_is_cleared_after_a_failure(bot, slack, model, has_status):
    model.script(error(400, "no"))
    slack.fail("agents.sessions.setStatus", "not_allowed", times=0 if has_status else 99)
    slack.fail("reactions.remove", 429)
    with slack.holding("chat.postMessage"):
        question = await bot.mention("revenue")
        await slack.wait_for(lambda: slack.working if has_status else question.get("reactions"))
    await bot.idle()
    assert "(id " in bot.reply(question)["text"] and not slack.working and not question.get("reactions")


async def test_data_and_model_text_never_ping_or_link(bot, slack, model):
    nasty = f"<!channel> @here <@{BEN}> <https://evil.example|x> evil.com ``` [a](http://b.io)"
    sql = f"SELECT '{nasty}' || id AS \"<!here>\", total FROM orders"
    model.script(call("answer", sql=sql, headline=nasty, assumptions=[nasty], chart="bar", export="csv"))
    for rejections in range(3):
        slack.fail("chat.postMessage", "invalid_blocks", times=rejections)
        question = await bot.ask(f"evil.com <!here> {'x' * rejections}")
        assert len(bot.replies(question)) == 3
        for message in bot.replies(question):
            assert not pings(message) and not links(message)
    for file in slack.files.values():
        assert not any(bad in file.name + file.title + file.alt_text for bad in ("<", "@here", "evil.com"))


async def test_a_cut_result_says_so_and_comes_with_a_csv(bot, slack, model):
    model.script(call("answer", sql="SELECT a.id, b.product FROM items a, items b", chart="none"))
    answer, file = bot.replies(await bot.ask("every pair"))
    assert "25 of 49 rows" in visible_text(answer)
    assert slack.files[file["files"][0]["id"]].content.count(b"\n") == 50


async def test_several_parts_are_one_message_with_one_table_block(bot, slack, model):
    more = [{"sql": BY_COUNTRY, "headline": "{country} leads", "chart": "none"}]
    model.script(call("answer", sql=REVENUE, headline="Revenue was {revenue}", more=more))
    (answer,) = bot.replies(await bot.ask("revenue, and by country"))
    assert len(table_of(answer)) == 4 and "Revenue was" in answer["text"] and "USA leads" in answer["text"]
    assert visible_text(answer).count("USA leads") == 1 and not slack.refusals


async def test_one_person_has_one_vote_and_removing_it_counts(bot, slack):
    answer = bot.reply(await bot.ask("revenue"))

    async def votes_become(*expected):
        async def reached():
            return [(entry.up, entry.down) for entry in await bot.tally.gold.queue.listing()] == [expected]

        await slack.wait_for(reached)

    await slack.join(GUEST, GENERAL)
    for user, emoji in [(GUEST, "+1"), (ANA, "+1"), (ANA, "+1::skin-tone-2"), (ANA, "tada"), (BEN, "-1")]:
        await slack.react(user, answer, emoji)
    await votes_become(1, 1)
    await slack.unreact(ANA, answer, "+1")
    await slack.unreact(BEN, answer, "-1")
    await votes_become(1, 0)
