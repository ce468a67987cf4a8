import asyncio
import gc
import random
import re
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from agent.store.database import Store
from handlers.inbox.entry import Entry, Place
from handlers.inbox.leases import Leases
from handlers.inbox.posts import Posts
from handlers.inbox.table import Inbox
from scripts.servers import create_database

WAITING_FOR_A_LOCK = (
    "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


@contextmanager
def recording_statements():
    def record(connection, cursor, sql, values, *_):
        statements.append((sql, values))

    statements = []
    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    try:
        yield statements
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record)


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
    overtaken, late, place = Leases(store), Leases(store), Place("C1", "1.0")
    await Inbox(store).add(entry := Entry("key", "question", "U1", place, place.session))
    with monkeypatch.context() as patch:
        patch.setattr("handlers.inbox.leases.LEASE", timedelta(0))
        assert await overtaken.claim(place.session) and await late.claim(place.session)
    assert await overtaken.check(entry) == (False, 0)
    assert await late.check(entry) == (True, 0)
    assert await Leases(store).claim(place.session) is None


async def test_calls_that_share_a_statement_each_get_their_own_outcome(store):
    inbox, leases = Inbox(store), Leases(store)
    keys = ["plain", "followed", "stopped", "followed again", "plain"]
    entries = [Entry(key, "question", "U1", Place("C1", key), key.split()[0]) for key in keys]
    with recording_statements() as statements:
        assert await asyncio.gather(*map(inbox.add, entries)) == [True, True, True, True, False]
        *held, twice = await asyncio.gather(*map(leases.claim, ["plain", "followed", "stopped", "plain"]))
        assert [entry.key for entry in held] == keys[:3] and twice is None
        await inbox.stop("U1", Place("C1", "stopped"))
        assert [wanted for wanted, _ in await asyncio.gather(*map(leases.check, held))] == [True, True, False]
        assert await asyncio.gather(*map(leases.finish, held)) == [False, True, True]
        assert await asyncio.gather(*map(inbox.awaits_reply, held)) == [False, False, True]
    assert sum("tally_inbox" in sql for sql, _ in statements) == 6


async def test_no_look_up_in_sqlite_reads_a_whole_table_channel_or_backlog(tmp_path):
    store, place = Store(f"sqlite:///{tmp_path}/store.db"), Place("C1", "1.0")
    await store.migrate()
    inbox, leases, entry = Inbox(store), Leases(store), Entry("key", "question", "U1", place, place.session)
    with recording_statements() as statements:
        await inbox.add(entry)
        await leases.claim(entry.session)
        for use in (leases.check, inbox.awaits_reply, leases.finish):
            await use(entry)
        await inbox.has_asked("U1", place)
        await inbox.stop("U1", place)
        await inbox.revise(await inbox.find("key"), 1, None)
        await Posts(store).last_answer(place)
    async with store.read() as db:
        plans = [await db.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values) for sql, values in statements]
    await store.close()
    steps = [row.detail for plan in plans for row in plan]
    assert steps and not re.findall(r"SCAN (?:tally|other).*|.*\((?:channel|finished)=\?\)", "\n".join(steps))


async def test_workers_that_hear_of_the_same_sessions_take_each_entry_once(store):
    async def work(seed):
        inbox, leases, order = Inbox(store), Leases(store), random.Random(seed).sample(range(100), 100)
        entries = [Entry(str(n), "question", "U1", Place("C1"), str(n)) for n in order]
        added = await asyncio.gather(*map(inbox.add, entries))
        held = list(filter(None, await asyncio.gather(*(leases.claim(entry.session) for entry in entries))))
        await asyncio.gather(leases.renew([entry.id for entry in held]), *map(leases.finish, held))
        return sum(added), [entry.key for entry in held]

    added, held = zip(*await asyncio.gather(*map(work, range(4))), strict=True)
    assert sum(added) == 100 and sorted(int(key) for keys in held for key in keys) == list(range(100))


async def test_text_that_a_store_cannot_hold_fails_no_entry_of_its_statement(store):
    inbox, texts = Inbox(store), ["plain", "null\x00", "half\ud83d"]
    entries = [Entry(str(n), "question", "U1", Place("C1"), str(n), text) for n, text in enumerate(texts)]
    assert all(await asyncio.gather(*map(inbox.add, entries)))
    assert [(await inbox.get(entry.id)).text for entry in entries] == ["plain", "null", "half"]


async def test_a_caller_that_is_cancelled_costs_the_others_of_its_statement_nothing(store):
    inbox = Inbox(store)
    entries = [Entry(key, "question", "U1", Place("C1"), key) for key in "abc"]
    first, *others = [asyncio.create_task(inbox.add(entry)) for entry in entries]
    await asyncio.sleep(0)
    first.cancel()
    assert await asyncio.gather(*others) == [True, True]
    assert [session for session, _ in await Leases(store).unattended()] == ["a", "b", "c"]


@pytest.mark.parametrize("change", ["edit", "erase"])
async def test_a_change_to_several_entries_locks_them_in_a_workers_order(postgres, change):
    store, place = Store(create_database(postgres)), Place("C1", "1.0")
    await store.migrate()
    inbox, question = Inbox(store), Entry("message", "question", "U1", place, place.session, id="2")
    await inbox.add(question)
    await inbox.add(replace(question, key="chart", kind="chart", id="1"))
    async with store.write() as worker, store.read() as watcher:
        await worker.exec_driver_sql("SELECT FROM tally_inbox WHERE id = '1' FOR UPDATE")
        changing = asyncio.create_task(
            inbox.revise(question, 1, None) if change == "edit" else inbox.erase("U1")
        )
        while not await watcher.scalar(sa.text(WAITING_FOR_A_LOCK)):
            await asyncio.sleep(0.01)
        await worker.exec_driver_sql("SELECT FROM tally_inbox WHERE id = '2' FOR UPDATE NOWAIT")
    await changing
    await store.close()
