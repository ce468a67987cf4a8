import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

from agent.errors import TallyError
from agent.knowledge.terms import Term
from agent.store.gold import changes, gold, rated, votes
from tests.agent.gold.shop import REVENUE, TOTAL

PAID = f"{TOTAL} WHERE status = 'paid'"


async def tallies(shop):
    return [(item.question, item.status, item.up, item.down) for item in await shop.gold.queue.listing()]


async def waiting(shop, user=None):
    items = await shop.gold.queue.waiting(None if user is None else shop.access(user))
    return [(item.question, item.reason) for item in items]


async def everything_kept(shop):
    async with shop.store.read() as db:
        return [row for table in (gold, rated, votes, changes) for row in await db.execute(sa.select(table))]


async def test_a_person_has_one_vote_which_is_their_latest(shop_on_each_store):
    shop = shop_on_each_store
    answer = await shop.answer("Sales?", TOTAL)
    await asyncio.gather(*(shop.gold.vote(answer, "U1", True, mark=mark) for mark in ("", "tone-2", "chart")))
    await shop.gold.vote(await shop.answer("sales", TOTAL + ";"), "U2", True)
    assert await tallies(shop) == [("Sales?", "candidate", 2, 0)]
    await shop.gold.withdraw(answer, "U1", True, mark="chart")
    await shop.gold.vote(answer, "U1", False)
    assert await tallies(shop) == [("Sales?", "candidate", 1, 1)]
    assert await shop.gold.is_disputed(TOTAL)
    await shop.gold.withdraw(answer, "U1", False)
    assert await tallies(shop) == [("Sales?", "candidate", 2, 0)]
    assert not await shop.gold.is_disputed(TOTAL)
    assert await shop.replay("Sales?") is None


async def test_withdrawing_the_last_vote_leaves_no_trace(shop_on_each_store):
    shop = shop_on_each_store
    answer = await shop.answer("my private question", TOTAL)
    await shop.gold.vote(answer, "U1", False, "wrong")
    await shop.gold.withdraw(answer, "U1", False)
    assert await everything_kept(shop) == []
    assert await waiting(shop) == []


async def test_a_private_question_goes_with_its_last_vote_unless_it_was_verified(shop):
    kept, dropped = await shop.answer("kept", TOTAL), await shop.answer("dropped", TOTAL)
    await shop.gold.review.verify(await shop.gold.vote(kept, "U1", True))
    await shop.gold.review.reject(await shop.gold.vote(dropped, "U1", True))
    for answer in (kept, dropped):
        await shop.gold.withdraw(answer, "U1", True)
    assert await tallies(shop) == [("kept", "verified", 0, 0)]


async def test_undoing_a_dismissal_brings_a_failure_back(shop):
    ruling = await shop.gold.review.reject((await shop.answer("fails", private=False)).id)
    assert await waiting(shop) == []
    await shop.gold.review.undo(ruling.entry.id)
    assert await waiting(shop) == [("fails", "failed")]


async def test_sql_that_points_at_an_earlier_answers_cell_cannot_be_verified(shop):
    answer = await shop.answer("the second one", "SELECT id FROM customers WHERE email = '@cell:ab:1:2:1'")
    with pytest.raises(TallyError, match="earlier answer"):
        await shop.gold.review.verify(answer)


async def test_the_queue_holds_everything_most_asked_first(shop_on_each_store):
    shop = shop_on_each_store
    for _ in range(3):
        await shop.answer("keeps failing", private=False)
    await shop.answer("liked", TOTAL, private=False)
    await shop.gold.vote(await shop.answer("liked", TOTAL), "U1", True)
    await shop.gold.vote(await shop.answer("disliked", PAID), "U1", False, "includes tax")
    await shop.gold.refer(await shop.answer("declined", status="declined"), "U1")
    await shop.knowledge.glossary.propose(Term("whale", "spends a lot"), "U1")
    await shop.answer("unrated", TOTAL, private=False)
    await shop.answer("private and unrated", TOTAL)
    await shop.answer("private and failed")
    assert await waiting(shop) == [
        ("keeps failing", "failed"),
        ("liked", "liked"),
        ("disliked", "disliked"),
        ("declined", "referred"),
        ("whale", "term"),
        ("unrated", "sample"),
    ]
    disliked = (await shop.gold.queue.waiting())[2]
    assert (disliked.sql, disliked.answer, disliked.comments) == (PAID, "It was 42.", ("includes tax",))


async def test_failures_and_samples_leave_the_queue_once_ruled_on(shop):
    failed = await shop.answer("paid sales", private=False)
    await shop.answer("paid sales", private=False)
    for number in range(8):
        await shop.answer(f"sales {number}", TOTAL, private=False)
    first = await shop.gold.queue.waiting()
    assert [item.reason for item in first] == ["failed", "sample", "sample", "sample"]
    with pytest.raises(TallyError, match="no SQL"):
        await shop.gold.review.verify(failed.id)
    await shop.gold.review.edit(failed.id, sql=PAID)
    await shop.gold.review.verify(first[1].id)
    assert {first[0].question, first[1].question}.isdisjoint(question for question, _ in await waiting(shop))
    assert await shop.rows("paid sales") == [(63,)]


async def test_unrated_sql_is_sampled_only_for_curators_with_its_askers_rights(guarded_shop):
    await guarded_shop.answer("best city", f"{TOTAL} WHERE city = 'Toronto'", user="UALL", private=False)
    assert await waiting(guarded_shop, "UALL") == [("best city", "sample")]
    assert await waiting(guarded_shop, "UFRANCE") == []


async def test_an_unrated_private_answer_cannot_be_opened_by_its_id(shop):
    answer = await shop.answer("private", TOTAL)
    with pytest.raises(TallyError, match="no entry"):
        await shop.gold.review.get(answer.id)


async def test_editing_rejects_the_old_sql_names_its_answers_and_can_be_undone(shop_on_each_store):
    shop = shop_on_each_store
    voted, unvoted = await shop.answer("Paid sales", TOTAL), await shop.answer("paid sales?", TOTAL)
    await shop.answer("all sales", TOTAL)
    gold_id = await shop.gold.vote(voted, "U1", True)
    ruling = await shop.gold.review.edit(gold_id, "UC", sql=PAID)
    assert set(ruling.wrong_answers) == {voted.id, unvoted.id}
    assert await shop.rows("paid sales") == [(63,)]
    assert await shop.gold.is_disputed(TOTAL)
    assert await waiting(shop) == []
    await shop.gold.review.undo(ruling.entry.id)
    assert await tallies(shop) == [("Paid sales", "candidate", 1, 0)]
    assert await shop.replay("paid sales") is None
    assert not await shop.gold.is_disputed(TOTAL)


async def test_an_edit_that_returns_the_same_rows_corrects_nobody(shop):
    ruling = await shop.gold.review.edit(
        await shop.answer("sales", TOTAL), sql=TOTAL.replace("revenue", "sales")
    )
    assert (ruling.entry.status, ruling.wrong_answers) == ("verified", ())


@pytest.mark.parametrize("sql", ["SELECT nothing FROM invoices", "DELETE FROM invoices", "SELEC", " "])
async def test_sql_that_does_not_run_changes_nothing(shop, sql):
    gold_id = await shop.gold.vote(await shop.answer("sales", TOTAL), "U1", True)
    before = await everything_kept(shop)
    with pytest.raises(TallyError):
        await shop.gold.review.edit(gold_id, sql=sql)
    assert await everything_kept(shop) == before


async def test_one_part_never_becomes_the_answer_to_a_whole_message(shop):
    gold_id = await shop.gold.vote(await shop.answer("sales, and paid sales?", TOTAL, PAID), "U1", False)
    with pytest.raises(TallyError, match="several queries"):
        await shop.gold.review.verify(gold_id)
    assert await shop.replay("sales, and paid sales?") is None
    assert await shop.gold.is_disputed(PAID)


async def test_rewording_moves_the_replay_and_keeps_the_votes(shop):
    gold_id = await shop.gold.vote(await shop.answer("and paid?", PAID), "U1", True)
    await shop.gold.review.reword(gold_id, "paid takings")
    assert await tallies(shop) == [("paid takings", "candidate", 1, 0)]
    await shop.gold.review.verify(gold_id)
    await shop.gold.review.reword(gold_id, "takings so paid")
    assert (await shop.replay("paid takings"), await shop.rows("takings so paid")) == (None, [(63,)])
    await shop.gold.review.undo(gold_id)
    assert await shop.rows("paid takings") == [(63,)]


async def test_a_question_has_one_verified_query(shop):
    await shop.verify("sales", TOTAL)
    ruling = await shop.gold.review.verify(await shop.answer("Sales", PAID))
    assert await shop.rows("sales") == [(63,)]
    await shop.gold.review.undo(ruling.entry.id)
    assert await shop.rows("sales") == [(163,)]


async def test_a_disliked_replay_goes_before_curators(shop):
    await shop.gold.add_verified([REVENUE])
    replay = await shop.replay("revenue for france in 2023")
    answer = await shop.answer("revenue for france in 2023", replay.draft.sql, gold_id=replay.gold_id)
    other = await shop.answer("revenue for canada last year", REVENUE.sql, gold_id=replay.gold_id)
    await shop.gold.vote(answer, "U1", False)
    (item,) = await shop.gold.queue.waiting()
    assert (item.id, item.reason, item.answered_question) == (replay.gold_id, "disliked", answer.question)
    await shop.gold.review.verify(item.id)
    assert await waiting(shop) == []
    assert set((await shop.gold.review.reject(item.id)).wrong_answers) == {answer.id, other.id}
    assert await shop.replay(REVENUE.question) is None


async def test_a_rejection_reaches_replays_from_before_the_verification_was_undone(shop):
    entry = (await shop.gold.review.verify(answer := await shop.answer(REVENUE.question, REVENUE.sql))).entry
    await shop.gold.vote(answer, "U1", True)
    replayed = await shop.answer("revenue for france in 2023", TOTAL, gold_id=entry.id)
    await shop.gold.review.undo(entry.id)
    assert set((await shop.gold.review.reject(entry.id)).wrong_answers) == {answer.id, replayed.id}


async def test_sql_rejected_for_a_question_does_not_come_back_through_slots(shop):
    await shop.gold.add_verified([REVENUE])
    await shop.gold.review.reject(
        await shop.answer("revenue for France in 2024", REVENUE.sql.replace("Canada", "France"))
    )
    assert await shop.replay("revenue for france in 2024 please") is None


async def test_a_schema_change_suspends_a_query_until_it_works_again(shop, tmp_path):
    async def rename(old, new):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
            db.execute(f"ALTER TABLE invoices RENAME COLUMN {old} TO {new}")
        await shop.warehouse.refresh()
        return await asyncio.gather(shop.gold.check_schema(), shop.gold.check_schema())

    await shop.gold.add_verified([REVENUE, replace(REVENUE, question="sales", sql=TOTAL)])
    first, second = await rename("country", "land")
    (entry,) = first + second
    assert "country" in entry.problem
    assert await waiting(shop, "") == [(REVENUE.question, "suspended")]
    assert await shop.replay(REVENUE.question) is None
    assert await rename("land", "country") == [[], []]
    assert await shop.rows("revenue for france in 2024") == [(7,)]


async def test_a_query_returns_once_its_table_is_rebuilt(shop, tmp_path):
    await shop.gold.add_verified([REVENUE])
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("ALTER TABLE invoices RENAME TO building")
        await shop.warehouse.refresh()
        await shop.gold.check_schema()
        await shop.gold.restore()
        assert await waiting(shop, "") == [(REVENUE.question, "suspended")]
        db.execute("ALTER TABLE building RENAME TO invoices")
    await shop.gold.restore()
    assert await shop.rows("revenue for france in 2024") == [(7,)]


async def test_curators_work_under_their_own_policy(guarded_shop):
    shop, french = guarded_shop, guarded_shop.access("UFRANCE")
    payroll = await shop.answer("payroll", "SELECT SUM(amount) FROM salaries", user="UALL")
    hidden_id = await shop.gold.vote(payroll, "UALL", True)
    sales_id = await shop.gold.vote(await shop.answer("sales", TOTAL, user="UALL"), "UALL", True)
    assert [(item.question, item.answer) for item in await shop.gold.queue.waiting(french)] == [("sales", "")]
    assert len(await waiting(shop, "UALL")) == 2
    assert (await shop.gold.review.preview(sales_id, french))[0].rows == ((107,),)
    with pytest.raises(TallyError, match="no entry"):
        await shop.gold.review.verify(hidden_id, "UFRANCE", french)
    with pytest.raises(TallyError):
        await shop.gold.review.edit(sales_id, "UFRANCE", french, sql="SELECT * FROM salaries")


async def test_a_filtered_curator_is_not_shown_values_from_other_rows_until_they_are_verified(guarded_shop):
    shop, french = guarded_shop, guarded_shop.access("UFRANCE")
    for user, city in (("UALL", "Toronto"), ("UFRANCE", "Lyon")):
        answer = await shop.answer(f"{city} sales", f"{TOTAL} WHERE city = '{city}'", user=user)
        await shop.gold.vote(answer, user, False)
    assert await waiting(shop, "UFRANCE") == [("Lyon sales", "disliked")]
    toronto = (await shop.gold.entries())[1]
    assert await shop.gold.queue.item(toronto.id, french) is None
    with pytest.raises(TallyError, match="no entry"):
        await shop.gold.review.get(toronto.id, french)
    await shop.gold.review.verify(toronto.id, "UALL", shop.access("UALL"))
    assert (await shop.gold.review.get(toronto.id, french)).question == "Toronto sales"


async def test_erasing_a_person_keeps_only_what_was_verified(shop_on_each_store):
    shop = shop_on_each_store
    await shop.gold.vote(await shop.answer("theirs, liked", TOTAL, user="UGONE"), "U2", True)
    await shop.gold.review.reject(await shop.answer("theirs, rejected", TOTAL, user="UGONE"))
    await shop.gold.review.verify(await shop.answer("verified", PAID, user="UGONE"), "UGONE")
    other = await shop.answer("another's", TOTAL, user="U2")
    await shop.gold.vote(other, "UGONE", False, "their comment")
    await shop.gold.vote(other, "U2", True)
    await shop.gold.erase("UGONE")
    assert await tallies(shop) == [("another's", "candidate", 1, 0), ("verified", "verified", 0, 0)]
    kept = str(await everything_kept(shop))
    assert "UGONE" not in kept
    assert "their" not in kept
