"""The store queries behind the queue. The store counts and sorts, since there may be very many answers."""

from datetime import datetime

import sqlalchemy as sa

from agent.gold.review.votes import STANDS
from agent.store.answers import answers
from agent.store.gold import gold, rated, votes

Condition = sa.ColumnElement[bool]


def with_votes(*which: Condition) -> sa.Select:
    """Entries with their votes, and the reason that each waits for a curator, if it does."""
    reason = sa.case(
        (gold.c.status == "suspended", "suspended"),
        (_has_unheard("down") & (gold.c.status != "rejected"), "disliked"),
        (_has_unheard("referral"), "referred"),
        (_has_unheard("up") & (gold.c.status == "candidate"), "liked"),
    )
    thumbs = [sa.func.count().filter(votes.c.kind == kind).label(kind) for kind in ("up", "down")]
    voted = gold.outerjoin(rated).outerjoin(votes, (votes.c.answer_id == rated.c.answer_id) & STANDS)
    columns = (*gold.c["id", "question", "sql", "status", "problem"], *thumbs, reason.label("reason"))
    return sa.select(*columns).select_from(voted).where(*which).group_by(gold.c.id)


def with_times_asked(entries: sa.Select) -> sa.Select:
    """An entry was also asked in the words of each rated replay of it."""
    found = entries.cte("found")
    wordings = sa.union(
        sa.select(gold.c.id, gold.c.question_key).where(gold.c.id.in_(sa.select(found.c.id))),
        sa.select(rated.c.gold_id, rated.c.question_key).where(rated.c.gold_id.in_(sa.select(found.c.id))),
    ).cte("wordings")
    # Grouped, so that a question with many entries is counted once.
    key = wordings.c.question_key
    by_key = sa.select(key, times_asked(key).label("asked")).group_by(key).cte().prefix_with("MATERIALIZED")
    total = sa.cast(sa.func.sum(by_key.c.asked), sa.Integer).label("asked")
    by_entry = sa.select(wordings.c.id, total).join(by_key, by_key.c.question_key == key)
    counts = by_entry.group_by(wordings.c.id).subquery()
    return sa.select(found, counts.c.asked).join(counts, counts.c.id == found.c.id)


def waiting_entries() -> sa.Select:
    may_wait = (gold.c.status == "suspended") | gold.c.id.in_(sa.select(rated.c.gold_id))
    entries = with_votes(may_wait)
    counted = with_times_asked(entries.having(entries.selected_columns.reason.is_not(None)))
    return counted.order_by(*counted.selected_columns["question", "id"])


def failures(limit: int) -> sa.Select:
    """The ids of failures that are still their question's latest public answer, most asked first."""
    later = answers.alias()
    asked_again = sa.exists().where(
        later.c.question_key == answers.c.question_key,
        ~later.c.private,
        later.c.created_at > answers.c.created_at,
    )
    is_rated = sa.exists().where(rated.c.answer_id == answers.c.id)
    handled = _has_entry((gold.c.status == "verified") | (gold.c.sql == ""))
    failed = sa.select(answers.c.id).where(~answers.c.private, answers.c.status == "failed")
    most_asked = times_asked(answers.c.question_key).desc()
    return failed.where(~asked_again, ~is_rated, ~handled).order_by(most_asked, answers.c.id).limit(limit)


def sample(since: datetime, size: int) -> sa.Select:
    """The ids of unrated public answers. Ids are random, so the lowest are a draw that holds still."""
    lowest = sa.func.min(answers.c.id)
    by_model = (answers.c.status == "answered") & ~answers.c.verified
    recent = sa.select(lowest).where(~answers.c.private, answers.c.created_at > since, by_model)
    return recent.group_by(answers.c.question_key).having(~_has_entry()).order_by(lowest).limit(size)


def times_asked(question_key: sa.ColumnElement[str]) -> sa.ColumnElement[int]:
    """A question that was asked in private, or has left the history, counts only if it was rated."""
    public, copy = answers.alias(), rated.alias()
    in_public = sa.select(sa.func.count()).where(public.c.question_key == question_key, ~public.c.private)
    counted_already = sa.exists().where(public.c.id == copy.c.answer_id, ~public.c.private)
    others = sa.select(sa.func.count()).where(copy.c.question_key == question_key, ~counted_already)
    return (
        in_public.correlate_except(public).scalar_subquery() + others.correlate_except(copy).scalar_subquery()
    )


def _has_unheard(kind: str) -> Condition:
    """A ruling answers the votes that came before it."""
    unruled = (gold.c.status == "candidate") | gold.c.reviewed_at.is_(None)
    is_unheard = unruled | (votes.c.created_at > gold.c.reviewed_at)
    return sa.func.count().filter(votes.c.kind == kind, is_unheard) > 0


def _has_entry(*which: Condition) -> sa.Exists:
    return sa.exists().where(gold.c.question_key == answers.c.question_key, *which)
