import asyncio
import gc
import random
from datetime import timedelta

from handlers.inbox.entry import Entry, Place
from handlers.inbox.table import Inbox


async def test_a_cancellation_at_any_moment_leaves_no_half_write_connection_or_task(store, caplog):
    async def write():
        while True:
            async with store.write() as db:
                await store.bump_version(db, "first")
                await store.bump_version(db, "second")

    async def read():
        while True:
            await store.versions()

    chance, before = random.Random(0), asyncio.all_tasks()
    for _ in range(200):
        tasks = [asyncio.create_task(chance.choice([read, write])()) for _ in range(3)]
        await asyncio.sleep(chance.random() / 250)
        for _ in range(chance.randint(1, 4)):
            for task in tasks:
                task.cancel()
            await asyncio.sleep(0)
        await asyncio.wait(tasks)
        assert all(task.cancelled() for task in tasks)
    versions = await store.versions()
    gc.collect()
    assert versions.get("first") == versions.get("second")
    assert not store.engine.pool.checkedout() and asyncio.all_tasks() == before
    assert [record.msg for record in caplog.records if record.levelname == "ERROR"] == []


async def test_a_worker_whose_lease_ran_out_posts_only_once_it_has_it_back(store, monkeypatch):
    inbox, place = Inbox(store), Place("C1", "1.0")
    await inbox.add(Entry("key", "question", "U1", place, place.session))
    with monkeypatch.context() as patch:
        patch.setattr("handlers.inbox.table.LEASE", timedelta(0))
        overtaken, late = (
            await inbox.claim(place.session, "overtaken"),
            await inbox.claim(place.session, "late"),
        )
    assert await inbox.check(overtaken, "overtaken") == (False, 0)
    assert await inbox.check(late, "late") == (True, 0)
    assert await inbox.claim(place.session, "another") is None
