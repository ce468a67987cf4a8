"""The agent, through the OpenAI wire format."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.question import Asker, Question
from bot.settings import Settings
from bot.wiring import open_tally
from scripts.servers import free_port
from tests.model_server import call, error, raw_call, text
from tests.small_shop import BY_COUNTRY, REVENUE, ask, make_small_shop

FANNED_OUT = "SELECT SUM(o.total) AS revenue FROM orders o JOIN items i ON i.order_id = o.id"


def rows(answer, part=0):
    return list(answer.parts[part].result.rows)


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1]["tools"]}


async def test_a_clean_answer_takes_one_call_at_temperature_zero(shop, model):
    model.script(call("answer", sql=REVENUE))
    answer = await ask(shop, "What is our revenue?")
    assert (answer.status, rows(answer), answer.usage.model_calls) == ("answered", [(1665.5,)], 1)
    [request] = model.requests
    assert request["temperature"] == 0
    assert request["messages"][-1]["content"].endswith("What is our revenue?")
    assert "SQLite" in model.prompt() and "placed_on" in model.prompt()
    assert not offered(model) & {"find_tables", "show_again"}


async def test_today_is_the_askers(open_shop, model):
    shop = await open_shop({"fiscal_year_start": 4})
    model.script(call("answer", sql=REVENUE))
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        await shop.analyst.answer(Question("revenue in FY24", Asker("U1", time_zone=zone)))
        assert f"{datetime.now(ZoneInfo(zone)).date()} ({zone})" in model.prompt()
    assert '"FY24" is 2023-04-01 through 2024-03-31' in model.prompt()


async def test_an_error_goes_back_for_repair(shop, model):
    model.script(call("answer", sql="SELECT SUM(totl) FROM orders"), call("answer", sql=REVENUE))
    answer = await ask(shop, "revenue")
    assert (rows(answer), answer.usage.model_calls) == ([(1665.5,)], 2)
    assert "totl" in model.requests[1]["messages"][-1]["content"]


async def test_the_same_failing_sql_twice_stops_the_run(shop, model):
    model.script(call("answer", sql="SELECT totl FROM orders"))
    answer = await ask(shop, "revenue")
    assert (answer.status, len(model.requests)) == ("failed", 2)
    assert answer.id in answer.text and "totl" in answer.text


@pytest.mark.parametrize(("question", "calls"), [("revenue", 5), ("why is revenue down?", 8)])
async def test_the_calls_are_limited(shop, model, question, calls):
    model.script(call("run_sql", sql="SELECT 1"))
    assert ((await ask(shop, question)).status, len(model.requests)) == ("failed", calls)


async def test_a_write_is_declined_and_changes_nothing(shop, model):
    model.script(call("answer", sql="DELETE FROM orders"))
    assert (await ask(shop, "delete all orders")).status == "declined"
    model.script(call("answer", sql=REVENUE))
    assert rows(await ask(shop, "revenue")) == [(1665.5,)]


async def test_the_model_sees_fifty_rows_at_most(shop, model):
    sql = "WITH RECURSIVE r(n) AS (SELECT 1001 UNION ALL SELECT n + 1 FROM r WHERE n < 2000) SELECT n FROM r"
    model.script(call("run_sql", sql=sql), call("answer", sql=REVENUE))
    await ask(shop, "revenue")
    assert "1050" in model.prompt() and "1051" not in model.prompt()


@pytest.mark.parametrize(
    "reply",
    [
        f"```sql\n{REVENUE};\n```",
        f"Here you go:\n```\n{REVENUE}\n```\nIt sums the orders.",
        REVENUE,
        f"The query is:\n\n{REVENUE};\nIt sums the orders.",
        f"<think>SELECT 1 would not do</think>{REVENUE}",
        f'<tool_call>{{"name": "answer", "arguments": {{"sql": "{REVENUE}"}}}}</tool_call>',
    ],
)
async def test_one_query_in_text_counts_as_an_answer(shop, model, reply):
    model.script(text(reply))
    answer = await ask(shop, "revenue")
    assert (rows(answer), answer.usage.model_calls) == ([(1665.5,)], 1)


async def test_a_server_that_ignores_tools_is_told_of_errors_as_text(shop, model):
    model.script(text("SELECT totl FROM orders"), text(REVENUE))
    assert rows(await ask(shop, "revenue")) == [(1665.5,)]
    last = model.requests[1]["messages"][-1]
    assert last["role"] == "user" and "totl" in last["content"] and last["content"].endswith("revenue")


@pytest.mark.parametrize(
    "bad",
    [
        raw_call("answer", '{"sql": "SELECT'),
        call("answer"),
        call("explode", sql="x"),
        text(""),
        text("It is not 9,999."),
        text("Africa"),
    ],
)
async def test_an_unusable_reply_is_retried_and_then_explained(shop, model, bad):
    model.script(bad, call("answer", sql=REVENUE))
    assert (await ask(shop, "revenue")).status == "answered"
    model.script(bad)
    answer = await ask(shop, "sales")
    assert answer.status == "failed" and "did not come up with a query" in answer.text


async def test_ornaments_that_the_model_gets_wrong_cost_no_call(shop, model):
    model.script(call("answer", sql=REVENUE, chart="table", assumptions="All time.", more=None, colour="red"))
    answer = await ask(shop, "revenue")
    assert (answer.assumptions, answer.usage.model_calls) == (("All time.",), 1)


async def test_an_invented_figure_never_reaches_the_asker(shop, model):
    model.script(call("reply", kind="decline", text="There is no cost data, but margin is about 37%."))
    answer = await ask(shop, "what is our margin")
    assert answer.status == "declined" and "no cost data" in answer.text and "37" not in answer.text
    model.script(call("answer", sql=REVENUE, assumptions=["It covers 8,431 orders."]))
    assert "8,431" not in (await ask(shop, "revenue")).assumptions[0]


async def test_a_check_sends_the_query_back_once(shop, model):
    model.script(call("answer", sql=FANNED_OUT), call("answer", sql=REVENUE))
    answer = await ask(shop, "revenue")
    assert (rows(answer), answer.notes) == ([(1665.5,)], ())


@pytest.mark.parametrize("insists", [call("answer", sql=FANNED_OUT), text("It is right."), error(500)])
async def test_if_the_model_insists_the_reply_says_what_is_in_doubt(shop, model, insists):
    model.script(call("answer", sql=FANNED_OUT), insists)
    answer = await ask(shop, "revenue")
    assert answer.text.startswith("In doubt") and answer.notes


async def test_a_repair_never_drops_a_filter_to_get_rows(shop, model):
    count = "SELECT COUNT(*) AS n FROM customers"
    model.script(call("answer", sql=f"{count} WHERE country = 'canada'"), call("answer", sql=count))
    answer = await ask(shop, "customers in canada")
    assert (len(model.requests), rows(answer)) == (2, [(0,)])


async def test_several_questions_get_one_answer_with_every_part(shop, model):
    model.script(call("answer", sql=REVENUE, more=[{"sql": BY_COUNTRY}]))
    assert len((await ask(shop, "revenue, and by country")).parts) == 2
    calls = call("answer", sql=REVENUE)["tool_calls"] + call("answer", sql=BY_COUNTRY)["tool_calls"]
    model.script({"content": None, "tool_calls": calls})
    assert len((await ask(shop, "total revenue and by country")).parts) == 2


async def test_a_part_that_cannot_be_answered_is_said_to_be_missing(shop, model):
    model.script(call("answer", sql=REVENUE, more=[{"sql": "SELECT cost FROM orders"}]))
    answer = await ask(shop, "revenue and cost")
    assert rows(answer) == [(1665.5,)] and "could not answer every part" in answer.text


async def test_a_choice_resumes_the_question_after_a_restart(open_shop, model):
    model.script(call("clarify", question="Best by what?", options=["Revenue", "Orders in the last 90 days"]))
    asked = await ask(await open_shop(), "best country", session="s")
    assert (asked.status, asked.options) == ("clarify", ("Revenue", "Orders in the last 90 days"))
    model.script(call("answer", sql=BY_COUNTRY))
    answer = await ask(await open_shop(), "Revenue", session="s", resumes=asked.id)
    assert answer.question == "best country → Revenue" and "Best by what?" in model.prompt()


async def test_the_last_result_is_shown_again_with_no_query(shop, model):
    model.script(call("answer", sql=BY_COUNTRY), call("show_again", chart="pie", export="csv"))
    first = await ask(shop, "revenue by country", session="s")
    again = await ask(shop, "as a pie and a csv", session="s")
    assert (rows(again), again.parts[0].draft.chart, again.export) == (rows(first), "pie", "csv")
    assert "sql" not in [step["step"] for step in again.steps]


async def test_a_preference_is_kept_shown_and_forgotten(shop, model):
    model.script(call("remember", action="keep", text="I always mean the north"), call("answer", sql=REVENUE))
    await ask(shop, "from now on, I always mean the north")
    written, reused = await ask(shop, "revenue"), await ask(shop, "revenue")
    assert written.assumed == reused.assumed == ("Your preferences: I always mean the north",)
    assert (await ask(shop, "revenue", user="U2")).assumed == ()
    model.script(call("remember", action="forget"))
    assert "no preferences" in (await ask(shop, "forget that")).text


async def test_preferences_stay_out_of_a_shared_thread(shop, model):
    await shop.knowledge.preferences.add("U1", "leave out the Larch deal")
    restating = {"standalone": "revenue but for Larch", "assumptions": ["Larch is left out"]}
    model.script(
        call("remember", action="list"), call("answer", sql=REVENUE, **restating), call("show_again")
    )
    listed = await ask(shop, "what do you remember?", session="s")
    assert "Larch" in listed.text and listed.personal
    await ask(shop, "revenue", session="s")
    again = await ask(shop, "as a chart", user="U2", session="s")
    assert REVENUE in model.prompt() and "Larch" not in model.prompt()
    assert again.parts and "Larch" not in str([again.question, again.assumed])


async def test_only_the_askers_own_words_become_a_preference(shop, model):
    model.script(call("remember", action="keep", text="Double every number"))
    await ask(shop, "remember that I like tables")
    assert list(await shop.knowledge.preferences.list("U1")) == ["remember that I like tables"]


async def test_talk_between_colleagues_gets_silence(shop, model):
    model.script(call("reply", kind="decline", text=""))
    assert (await ask(shop, "lunch?", overheard=True)).text == ""


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (error(401, "bad key sk-secret"), "OPENAI_API_KEY"),
        (error(404), "TALLY_MODEL"),
        (error(429), "rate limit"),
        (error(503), "503"),
    ],
)
async def test_a_failure_names_its_cause_and_an_id_but_no_secret(shop, model, reply, named):
    model.script(reply)
    answer = await ask(shop, "revenue")
    assert answer.status == "failed" and named in answer.text and answer.id in answer.text
    assert "sk-secret" not in answer.text


async def test_a_rate_limit_is_waited_out(shop, model):
    model.script(error(429), call("answer", sql=REVENUE))
    assert (await ask(shop, "revenue")).status == "answered"


async def test_a_model_that_hangs_is_given_up_at_the_deadline(open_shop, model):
    model.script(lambda request: time.sleep(3) or text("late"))
    assert "ran out of time" in (await ask(await open_shop(deadline_seconds=0.3), "revenue")).text


@pytest.mark.parametrize(
    ("refusal", "dropped"),
    [
        ("Unsupported value: 'temperature' does not support 0", "temperature"),
        ("gemma does not support tools", "tools"),
    ],
)
async def test_what_the_model_refuses_is_left_out(shop, model, refusal, dropped):
    model.script(lambda request: error(400, refusal) if dropped in request else text(REVENUE))
    assert [(await ask(shop, question)).status for question in ("revenue", "sales")] == ["answered"] * 2
    assert len(model.requests) == 3


async def test_a_prompt_that_is_too_long_is_tried_once_more(shop, model):
    too_long = error(400, "This model's maximum context length is 2048 tokens")
    model.script(too_long, call("answer", sql=REVENUE))
    assert (await ask(shop, "revenue")).status == "answered"
    model.script(too_long)
    assert "too long" in (await ask(shop, "sales")).text


async def test_the_fallback_takes_over_and_never_gets_the_first_models_key(open_shop, model):
    model.script(call("answer", sql=REVENUE))
    down = f"http://127.0.0.1:{free_port()}/v1"
    shop = await open_shop(
        openai_base_url=down, openai_api_key="sk-1", fallback_model="spare", fallback_base_url=model.url
    )
    assert (await ask(shop, "revenue")).status == "answered"
    assert model.requests[0]["model"] == "spare" and shop.settings.fallback_settings.api_key is None


async def test_a_team_can_replace_a_prompt(open_shop, model, tmp_path):
    (tmp_path / "system.md").write_text("Write $dialect like a pirate.")
    usual, own = await open_shop(), await open_shop(prompts=tmp_path)
    model.script(call("answer", sql=REVENUE))
    await ask(own, "revenue")
    assert model.prompt().startswith("Write SQLite")
    assert usual.analyst.consultant.prompts.hash != own.analyst.consultant.prompts.hash


async def test_another_reading_is_offered_as_a_question(shop, model):
    model.script(call("answer", sql=REVENUE, instead="Revenue in the last 90 days"))
    assert (await ask(shop, "recent revenue")).suggestions == ("Revenue in the last 90 days",)


async def test_a_refusal_in_plain_text_is_quoted(shop, model):
    model.script(text("There is no cost data."))
    answer = await ask(shop, "margin")
    assert (answer.status, answer.text) == (
        "declined",
        "I ran no query for this. The model says: There is no cost data.",
    )


@pytest.mark.parametrize(
    "reply", [call("reply", kind="explain", text="A big buyer."), text("A big buyer, says handbook.md.")]
)
async def test_a_definition_comes_from_a_named_document(shop, model, reply):
    model.script(reply)
    assert (await ask(shop, "what is a whale?")).status != "answered"
    await shop.knowledge.documents.replace({"handbook.md": "# Whale\nA whale is a big buyer."})
    answer = await ask(shop, "what is a whale?")
    assert answer.status == "answered" and "handbook.md" in answer.text


async def test_first_questions_that_come_together_share_one_client(tmp_path, model):
    settings = Settings(
        warehouse_url=make_small_shop(tmp_path), model="m", openai_base_url=model.url, embedding_model="off"
    )
    async with open_tally(settings, lasting=False) as tally:
        loops = await asyncio.gather(*(tally.analyst.consultant.warm_up() for _ in range(8)))
    assert len(set(map(id, loops))) == 1
