"""What a release stored opens whole. Each dump in released/ is named after its last migration."""

from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config

from agent.question import Asker, question_from
from agent.schedules.timetable import Timetable
from agent.store.database import MIGRATIONS, Store
from tests.model_server import call
from tests.small_shop import BY_COUNTRY, REVENUE, ask

RELEASED = sorted((Path(__file__).parent / "released").glob("*.sql"))


def restore(db, dump):
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, dump.stem)
    for insert in dump.read_text().splitlines():
        db.exec_driver_sql(insert, execution_options={"no_parameters": True})


@pytest.mark.parametrize("dump", RELEASED, ids=lambda dump: dump.stem)
async def test_a_released_store_opens_whole(dump, store_url, open_shop, model):
    old = Store(store_url)
    async with old.write() as db:
        await db.run_sync(restore, dump)
    await old.close()
    shop = await open_shop(store_url=store_url)

    assert {item.question: (item.status, item.down) for item in await shop.gold.queue.listing()} == {
        "our revenue": ("rejected", 1),
        "Our home revenue": ("verified", 0),
        "revenue for Canada in 2024": ("verified", 0),
    }
    replayed = [await ask(shop, text) for text in ("our home revenue", "revenue for France in 2023")]
    assert [(answer.verified, answer.parts[0].result.rows) for answer in replayed] == [
        (True, ((1550.5,),)),
        (True, ((75,),)),
    ]

    answer = await shop.history.get("4a060d0f49fb95ef")
    assert answer.text == "USA leads with 1,200." and len(answer.parts[0].result.rows) == 3
    assert (await shop.history.trace(answer.id))[0]["step"] == "retrieve"

    model.script(call("answer", sql=REVENUE))
    await shop.analyst.answer(question_from("api", "turnover less refunds?", Asker("UANA"), "old"))
    assert all(text in model.prompt() for text in (BY_COUNTRY, "The sum of order totals", "refund is booked"))

    assert await shop.knowledge.preferences.list("UBEN") == ("I mean the north",)
    assert [proposal.term.name for proposal in await shop.knowledge.glossary.proposals()] == ["churn"]
    (schedule,) = await Timetable(shop.store).of("UANA")
    assert schedule.plan.queries[0].draft.sql == REVENUE and schedule.wake_at
