"""Moments too brief to catch a real process in."""

from datetime import timedelta

from agent.memory import Memory
from agent.store.database import StoreDown
from handlers.inbox.entry import Entry, Place
from tests.slack_harness import ANA, GENERAL


async def test_an_answer_saved_just_before_a_crash_is_in_its_threads_memory(bot, model, monkeypatch):
    async def crash(*_):
        monkeypatch.setattr(Memory, "remember", remember)
        raise StoreDown("")

    question, remember = await bot.ask("apples"), Memory.remember
    monkeypatch.setattr(Memory, "remember", crash)
    await bot.ask("pears", thread=question)
    await bot.ask("plums", thread=question)
    assert len(model.requests) == 3 and "pears" in model.prompt()


async def test_a_worker_too_busy_to_keep_its_lease_does_not_answer_twice(bot, model, monkeypatch):
    monkeypatch.setattr("handlers.inbox.leases.LEASE", timedelta(0))
    message = await bot.say("good morning")
    place = Place(GENERAL, message["ts"])
    entry = Entry("key", "question", ANA, place, place.session, "revenue")
    await bot.desk.inbox.add(entry)
    bot.desk.queue.wake(entry, entry)
    await bot.idle()
    assert len(bot.replies(message)) == 1 and len(model.requests) == 1
