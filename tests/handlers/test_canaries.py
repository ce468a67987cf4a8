"""Marked values go through every surface, and a watcher notes who could read each at any moment."""

import io
import zipfile
from collections import defaultdict
from itertools import product

import httpx
import pytest

from agent.gold.gold_set import VerifiedQuery
from agent.knowledge.terms import Term
from bot.playground.slack import visible_text
from tests.agent.warehouse.engines import change
from tests.handlers.review.curating import announce, home, open_modal, react, review_first, submit
from tests.handlers.schedules.scheduling import DAY, run_at, set_up
from tests.model_server import call
from tests.slack_harness import ANA, BEN, GENERAL

CLEO, BOARD = "UCLEO", "CBOARD"
SECRET, HIDDEN, FILTERED, PERSONAL = CANARIES = "Swordfish", "Quartermaster", "Southwester", "kittiwake"
EMAIL = f"{PERSONAL}@example.com"
SHOP = f"""
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, password_hash TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, product TEXT, total INTEGER);
CREATE TABLE salaries (id INTEGER PRIMARY KEY, role TEXT, pay INTEGER);
INSERT INTO customers VALUES (1, 'Alder', '{EMAIL}', '{SECRET}');
INSERT INTO orders VALUES (1, 'north', 'Mug', 10), (2, 'south', '{FILTERED}', 20);
INSERT INTO salaries VALUES (1, '{HIDDEN}', 30);
"""
# Ana sees all but the secret. Ben, a curator like her, sees northern orders. Cleo is in no group.
TEAM = {
    "curators": [ANA, BEN],
    "hidden": ["salaries"],
    "groups": [
        {
            "name": "board",
            "members": [ANA],
            "reveal": ["salaries"],
            "rows": {"orders": "true"},
            "channels": [BOARD],
        },
        {"name": "north", "members": [BEN], "rows": {"orders": "region = 'north'"}},
    ],
}
QUERIES = {
    HIDDEN: "SELECT role AS label, pay AS amount FROM salaries",
    FILTERED: "SELECT product AS label, total AS amount FROM orders ORDER BY total DESC LIMIT 1",
    PERSONAL: "SELECT email AS label, id * 40 AS amount FROM customers",
}
NAMING = {
    HIDDEN: VerifiedQuery(f"Pay of the {HIDDEN}", f"SELECT pay FROM salaries WHERE role = '{HIDDEN}'"),
    FILTERED: VerifiedQuery(f"Sales of {FILTERED}", f"SELECT total FROM orders WHERE product = '{FILTERED}'"),
    PERSONAL: VerifiedQuery(f"Name of {EMAIL}", f"SELECT name FROM customers WHERE email = '{EMAIL}'"),
}
COUNT = "SELECT COUNT(*) AS amount FROM customers"
HEADLINE = "{label} has {amount}"
each_canary = pytest.mark.parametrize("canary", QUERIES)


def canaries_in(thing):
    text = str(thing).lower()
    return {canary for canary in CANARIES if canary.lower() in text}


def contents(file):
    if not file.content.startswith(b"PK"):
        return file.name, file.title, file.alt_text, file.content
    with zipfile.ZipFile(io.BytesIO(file.content)) as workbook:
        return file.name, [workbook.read(name) for name in workbook.namelist()]


def surfaces(slack):
    """All that Tally has put anywhere in Slack, with who can read it."""
    for channel in slack.channels.values():
        yield channel.members, [m for m in channel.messages.values() if m.get("user") == slack.bot_user_id]
    for file in slack.files.values():
        yield [user for m in file.shares for user in slack.channels[m["channel"]].members], contents(file)
    for user in (ANA, BEN, CLEO):
        whispers = [message for message in slack.ephemerals if message["visible_to"] == user]
        yield [user], (whispers, slack.homes.get(user), slack.modals[user], slack.prompts.get(slack.dm(user)))


@pytest.fixture
def readers(slack, monkeypatch):
    """The people who could read each canary, even if only for a moment."""
    found, touch = defaultdict(set), slack.touch

    def look():
        for people, shown in surfaces(slack):
            for canary in canaries_in(shown):
                found[canary] |= set(people) - {slack.bot_user_id}
        touch()

    slack.add_user(CLEO, "cleo")
    slack.channels[GENERAL].members.append(CLEO)
    slack.add_channel(BOARD, "board", [ANA])
    for user in (ANA, BEN, CLEO):
        slack.dm(user)
    monkeypatch.setattr(slack, "touch", look)
    return found


@pytest.fixture
async def bot(start_bot, readers, model, tmp_path):
    url = f"sqlite:///{tmp_path}/canaries.db"
    change(url, SHOP)
    yield await start_bot(TEAM, warehouse_url=url, api_token="token")
    assert not canaries_in(model.requests) & {SECRET, PERSONAL}


async def answered_in_dm(bot, model, sql, **more):
    """Ana asks in the channel. Returns her question and the answer."""
    model.script(call("answer", sql=sql, headline=HEADLINE, **more))
    question = await bot.ask("who leads")
    return question, next(message for message in reversed(bot.sent_to(ANA)) if message.get("blocks"))


async def others_follow_up(bot, model, thread):
    """Nothing of Ana's is in what the model is told for the others, whatever it then looks up."""
    before = len(model.requests)
    for user in (BEN, CLEO):
        model.script(
            call("describe_tables", tables=["salaries", "orders", "customers"]),
            call("answer", sql=COUNT),
        )
        await bot.ask("and who else leads, by role, product or email?", user=user, thread=thread)
    assert model.requests[before:] and not canaries_in(model.requests[before:])


@each_canary
async def test_exports(bot, model, readers, canary):
    question, answer = await answered_in_dm(bot, model, QUERIES[canary], export="csv")
    await bot.press(ANA, answer, "export:xlsx", until=lambda: len(bot.slack.files) == 2)
    assert all(canaries_in(contents(file)) == {canary} for file in bot.slack.files.values())
    for user in (BEN, CLEO):
        model.script(call("show_again", export="csv"), call("answer", sql=COUNT))
        await bot.ask("send that as a file", user=user, thread=question)
    await others_follow_up(bot, model, question)
    assert readers == {canary: {ANA}}


async def test_export_of_every_column_leaves_out_the_secret(bot, model, readers):
    await answered_in_dm(bot, model, "SELECT * FROM customers", export="xlsx")
    assert bot.slack.files and readers == {PERSONAL: {ANA}}


@each_canary
async def test_review_modals_and_the_queue(bot, model, readers, canary):
    _, answer = await answered_in_dm(bot, model, QUERIES[canary])
    offer = await react(bot, ANA, answer, "-1")
    await submit(bot, await open_modal(bot, ANA, offer, "comment"), comment="Not the leader")
    queue = await home(bot, ANA)
    assert canary in visible_text(await open_modal(bot, ANA, queue, "review"))
    await home(bot, BEN)
    for user in (BEN, CLEO):  # as from a Home that was drawn while they had Ana's rights
        await open_modal(bot, user, queue, "review")
    # Ben's own preview may show him a personal column, since he could ask for it.
    assert readers == {canary: {ANA, BEN} if canary == PERSONAL else {ANA}}


async def test_a_filtered_curator_is_not_shown_what_the_model_wrote_from_other_rows(bot, model, readers):
    model.script(call("answer", sql=COUNT))
    question = await bot.dm("customers")
    for written in (
        {"sql": NAMING[FILTERED].sql},
        {"sql": QUERIES[FILTERED], "standalone": f"Sales of {FILTERED}"},
    ):
        model.script(call("answer", **written))
        await bot.dm("and the sales by product of the best one?", thread=question)
        await react(bot, ANA, bot.replies(question)[-1], "-1")
        queue = await home(bot, ANA)
        await home(bot, BEN)
        await open_modal(bot, BEN, queue, "review")
    assert readers == {FILTERED: {ANA}}


async def test_a_curators_own_sql_is_previewed_under_their_policy(bot, model, readers):
    model.script(call("answer", sql=COUNT))
    await react(bot, CLEO, bot.reply(await bot.ask("customers", user=CLEO)), "-1")
    form = await review_first(bot, BEN)
    for sql in (
        "SELECT password_hash FROM customers",
        "SELECT json_extract('{}', product) FROM orders",
        QUERIES[HIDDEN],
    ):
        assert "does not run" in await submit(bot, form, sql=sql)
    assert "Mug" in await submit(bot, form, sql=QUERIES[FILTERED])
    assert not readers


@each_canary
async def test_corrections(bot, model, readers, canary):
    model.script(call("answer", sql=COUNT))
    questions = [await bot.ask("who leads", user=user) for user in (ANA, BEN, CLEO)]
    await react(bot, CLEO, bot.reply(questions[-1]), "-1")
    form = await review_first(bot, ANA)
    await submit(bot, form, sql=QUERIES[canary], headline=HEADLINE)
    assert "will be told" in await submit(bot, form)
    await announce(bot)
    assert all(len(bot.replies(question)) == 2 for question in questions)
    assert canaries_in(bot.sent_to(ANA)) == {canary}
    assert not canaries_in([bot.replies(question) for question in questions])
    await others_follow_up(bot, model, questions[0])
    assert readers == {canary: {ANA, BEN, CLEO} if canary == PERSONAL else {ANA}}


@each_canary
@pytest.mark.parametrize(
    "alert", [{}, {"alert_if": ">", "value": 50, "column": "amount"}], ids=["report", "alert"]
)
async def test_schedules_and_alerts(bot, model, readers, canary, alert):
    plan = {
        "every": "day",
        "sql": QUERIES[canary],
        "question": "who leads",
        "headline": HEADLINE,
        "here": True,
    }
    first = (await set_up(bot, model, **plan, **alert, export="csv")).wake_at
    change(
        bot.settings.warehouse_url,
        "UPDATE salaries SET pay = 99; UPDATE orders SET total = total * 5; UPDATE customers SET id = 2",
    )
    (post,) = await run_at(bot, first)
    assert canaries_in(post) == {canary}
    model.script(call("answer", sql=COUNT))
    await bot.dm("and how many are there?", thread=post)
    change(bot.settings.warehouse_url, "DROP TABLE salaries; DROP TABLE orders; DROP TABLE customers")
    await run_at(bot, first + DAY)
    for user in (ANA, BEN, CLEO):
        await home(bot, user)
    assert readers == {canary: {ANA}}


@pytest.fixture
async def taught(bot):
    """Verified questions and terms that name the canaries."""
    await bot.tally.gold.add_verified([*NAMING.values(), VerifiedQuery("Number of customers", COUNT)])
    terms = [
        Term(f"leader {n}", "The one who leads.", sql=named.sql) for n, named in enumerate(NAMING.values())
    ]
    await bot.tally.knowledge.glossary.add(terms)
    return bot


async def test_the_home_and_suggestions(taught, slack, model, readers):
    model.script(call("reply", kind="decline", text="I cannot tell."))
    for user in (ANA, BEN, CLEO):
        assert "Number of customers" in visible_text(await home(taught, user))
        await slack.open_home(user, "messages")
        await slack.wait_for(lambda user=user: slack.prompts.get(slack.dm(user)))
        await taught.dm("help", user=user)
        for text in ("help", "What data do you have?", "pay, sales or name of the leader"):
            await taught.ask(text, user=user)
    await others_follow_up(taught, model, None)
    assert readers == {HIDDEN: {ANA}, FILTERED: {ANA}}


async def test_what_the_model_repeats_from_a_members_prompt(taught, model, readers):
    for canary, field in product((HIDDEN, FILTERED), ("instead", "headline", "standalone", "assumptions")):
        words = f"Sales beside the {canary}"
        model.script(call("answer", sql=COUNT, **{field: [words] if field == "assumptions" else words}))
        question = await taught.ask(
            f"pay by role and sales by product of the leader, take {len(model.requests)}"
        )
        assert canary in model.prompt()
    await others_follow_up(taught, model, question)
    await home(taught, BEN)
    assert readers == {HIDDEN: {ANA}, FILTERED: {ANA}}


async def test_a_schedule_of_a_verified_query_keeps_its_personal_value_from_the_model(bot, model, readers):
    await bot.tally.gold.add_verified([VerifiedQuery("Our best customer", NAMING[PERSONAL].sql)])
    question = await bot.ask("Our best customer")
    (post,) = await run_at(bot, (await set_up(bot, model, every="day", thread=question)).wake_at)
    model.script(call("answer", sql=COUNT))
    await bot.dm("and how many are there?", thread=post)
    assert "SELECT name FROM customers" in model.prompt()


async def test_a_refusal_that_is_sent_to_the_curators(bot, model, readers):
    model.script(call("reply", kind="decline", text=f"I only know the {HIDDEN} and {FILTERED}."))
    question = await bot.dm("pay by role")
    await submit(bot, await open_modal(bot, ANA, bot.reply(question), "refer"))
    assert "pay by role" in visible_text(await home(bot, BEN))
    await review_first(bot, BEN)
    assert readers == {FILTERED: {ANA}, HIDDEN: {ANA}}


async def test_search_over_http(taught):
    async def found_by(**user):
        texts = [*CANARIES, EMAIL, "leader 0, leader 1, leader 2", "pay, sales and name of"]
        responses = [await http.get("/api/search", params={"q": text, **user}) for text in texts]
        return canaries_in([response.raise_for_status().text for response in responses])

    async with httpx.AsyncClient(base_url=taught.url, headers={"authorization": "Bearer token"}) as http:
        assert await found_by(user=ANA) == {HIDDEN, FILTERED}
        assert await found_by(user=BEN) == await found_by(user=CLEO) == await found_by() == set()
