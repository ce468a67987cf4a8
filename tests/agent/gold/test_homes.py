import shutil
import sqlite3
from contextlib import closing

from agent.gold.homes import address_of
from agent.store.gold import gold
from agent.warehouse.gate import Warehouse
from tests.agent.gold.shop import TOTAL, open_shop


def alter(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)
    return f"sqlite:///{path}"


def unrelated(folder):
    return alter(folder / "other.db", "CREATE TABLE invoices (id integer, total integer, currency text)")


async def test_a_database_keeps_its_queries_when_it_moves_and_when_it_then_changes(shop, urls, tmp_path):
    await shop.verify("sales", TOTAL)
    replica = shutil.copy(tmp_path / "shop.db", tmp_path / "replica.db")
    async with open_shop(f"sqlite:///{replica}", urls[1]) as moved:
        assert await moved.rows("sales") == [(163,)]
        assert await moved.gold.check_schema() == []
        for worker, path in ((moved, replica), (shop, tmp_path / "shop.db")):
            alter(path, f"ALTER TABLE invoices RENAME COLUMN city TO {path.stem}_town")
            await worker.warehouse.refresh()
            assert await worker.rows("sales") == [(163,)]
            assert await worker.gold.check_schema() == []


async def test_tables_that_a_query_does_not_read_may_differ_at_a_new_address(shop, urls, tmp_path):
    await shop.verify("sales", TOTAL)
    restored = shutil.copy(tmp_path / "shop.db", tmp_path / "restored.db")
    async with open_shop(alter(restored, "DROP TABLE salaries"), urls[1]) as moved:
        assert await moved.rows("sales") == [(163,)]


async def test_an_unrelated_database_replays_nothing_and_loses_nothing(shop, urls, tmp_path):
    await shop.verify("sales", TOTAL)
    async with open_shop(unrelated(tmp_path), urls[1]) as other:
        await other.gold.restore()
        assert await other.replay("sales") is None
        assert await other.gold.suggestions(other.access()) == []
        assert await shop.rows("sales") == [(163,)]
        (suspended,) = await other.gold.check_schema()
        assert "another address" in suspended.problem
        await shop.gold.restore()
        assert await shop.rows("sales") == [(163,)]
        await other.gold.review.verify(suspended.id)
        assert await other.replay("sales")


async def test_a_query_with_no_home_takes_the_first_warehouse_that_tests_it(shop, urls, tmp_path):
    await shop.verify("sales", TOTAL)
    async with shop.store.write() as db:
        await db.execute(gold.update().values(homes="", tested_on=""))
    await shop.gold.restore()
    async with open_shop(unrelated(tmp_path), urls[1]) as other:
        assert await other.replay("sales") is None


def test_an_address_outlasts_a_change_of_role_and_no_other():
    same = ["postgres://ana:secret@db/shop", "postgresql+psycopg://reader@DB:5432/shop?sslmode=require"]
    others = ["ana@db/staging", "ana@staging/shop", "ana@db:5433/shop", "ana.project@db/shop"]
    assert {address_of(Warehouse(url)) for url in same} == {"db:5432/shop"}
    assert len({address_of(Warehouse(f"postgres://{rest}")) for rest in ["ana@db/shop", *others]}) == 5
