"""Moments too brief to catch a real process in."""

from datetime import timedelta

import pytest

from agent.memory import Memory
from agent.store.database import StoreDown
from handlers.events.messages import Messages
from handlers.inbox.entry import Entry, Place
from handlers.inbox.posts import Posts
from handlers.inbox.table import Inbox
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


async def test_an_answer_whose_record_is_refused_is_not_followed_by_an_apology(bot, monkeypatch):
    async def refuse(*_):
        raise RuntimeError

    monkeypatch.setattr(Posts, "record", refuse)
    assert ["Revenue" in reply["text"] for reply in bot.replies(await bot.ask("revenue"))] == [True]


@pytest.mark.parametrize("later", ["edit", "deletion"])
async def test_a_change_that_an_earlier_edit_overtakes_still_counts(bot, slack, monkeypatch, later):
    question, revise = await bot.dm("apples"), Inbox.revise
    earlier_edit = question | {"text": "pears", "edited": {"ts": question["ts"]}}

    async def overtaken(*arguments):
        monkeypatch.setattr(Inbox, "revise", revise)
        await Messages(bot.desk).receive(earlier_edit)  # as another process would
        return await revise(*arguments)

    monkeypatch.setattr(Inbox, "revise", overtaken)
    await (slack.edit(question, "plums") if later == "edit" else slack.delete(question))
    await bot.idle()
    answers = [reply["metadata"]["event_payload"]["id"] for reply in bot.replies(question)]
    asked = [(await bot.tally.history.get(answer)).question for answer in answers]
    assert asked == ["plums"] * (later == "edit")
