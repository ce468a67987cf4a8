import pytest
import redis

from tests.model_server import call
from tests.small_shop import BY_COUNTRY, REVENUE, ask


@pytest.fixture(params=["embedded", "redis"])
async def shop(request, open_shop, model):
    model.script(call("answer", sql=REVENUE))
    return await open_shop(
        redis_url=request.getfixturevalue("redis_url") if request.param == "redis" else None
    )


async def test_a_thread_remembers_its_last_three_turns_and_no_other_threads(shop, model):
    for question in ("alpha", "bravo", "charlie", "delta"):
        model.script(call("answer", sql=REVENUE, assumptions=[f"{question} assumed"]))
        await ask(shop, question, session="one")
    await ask(shop, "echo", session="two")
    assert "delta" not in model.prompt()
    await ask(shop, "foxtrot", session="one")
    assert [word in model.prompt() for word in ("alpha", "bravo assumed", "delta", "echo")] == [
        False,
        True,
        True,
        False,
    ]


async def test_talk_never_pushes_the_last_sql_out(shop, model):
    await ask(shop, "revenue", session="s")
    model.script(call("reply", kind="explain", text="It is the sum of the orders."))
    for question in ("how?", "really?", "sure?", "go on"):
        await ask(shop, question, session="s")
    assert REVENUE in model.prompt()


async def test_a_session_can_follow_an_answer_from_another(shop, model):
    first = await ask(shop, "alpha", session="channel")
    await ask(shop, "bravo", session="dm", follows=first.id)
    assert "alpha" in model.prompt()
    await ask(shop, "charlie", session="channel")
    assert "bravo" not in model.prompt()


async def test_a_forgotten_question_leaves_memory_and_history(shop, model):
    first = await ask(shop, "alpha", session="s")
    await shop.analyst.forget(first.id)
    await ask(shop, "bravo", session="s")
    assert "alpha" not in model.prompt() and await shop.history.get(first.id) is None


async def test_redis_holds_no_rows_expires_and_can_be_lost(open_shop, model, redis_url, store_url):
    shop = await open_shop(redis_url=redis_url, store_url=store_url)
    model.script(call("answer", sql=BY_COUNTRY, headline="{country} leads."))
    await ask(shop, "revenue by country", session="s")
    with redis.Redis.from_url(redis_url) as client:
        assert client.ttl("tally:memory:s") > 0 and b"USA" not in client.get("tally:memory:s")
        client.flushall()
    await ask(shop, "and by region?", session="s")
    assert BY_COUNTRY in model.prompt()


async def test_no_turn_is_lost_while_redis_is_away(open_shop, model, redis_server, redis_url):
    shop = await open_shop(redis_url=redis_url)
    model.script(call("answer", sql=REVENUE))
    await ask(shop, "alpha", session="s")
    with redis.Redis.from_url(redis_url) as client:
        before = client.get("tally:memory:s")
    redis_server.stop()
    try:
        assert (await ask(shop, "bravo", session="s")).status == "answered"
    finally:
        redis_server.start()
    with redis.Redis.from_url(redis_url) as client:
        client.set("tally:memory:s", before)
    await ask(shop, "charlie", session="s")
    assert "alpha" in model.prompt() and "bravo" in model.prompt()


async def test_an_old_snapshot_of_redis_hides_no_turn(open_shop, model, redis_url, store_url):
    shop = await open_shop(redis_url=redis_url, store_url=store_url)
    model.script(call("answer", sql=REVENUE))
    with redis.Redis.from_url(redis_url) as client:
        await ask(shop, "alpha", session="s")
        snapshot = client.get("tally:memory:s")
        await ask(shop, "bravo", session="s")
        client.set("tally:memory:s", snapshot)
    await ask(shop, "charlie", session="s")
    assert "bravo" in model.prompt()


async def test_what_another_process_erased_leaves_memory(shop, model):
    await ask(shop, "alpha", user="U2", session="s")
    await ask(shop, "bravo", session="s")
    await shop.history.erase_asker("U2")
    await ask(shop, "charlie", session="s")
    assert "alpha" not in model.prompt() and "bravo" in model.prompt()
