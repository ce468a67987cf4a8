"""The gold set: entries, the rated answers behind them, votes, curators' changes and evaluation runs."""

import sqlalchemy as sa

from agent.store.answers import answers
from agent.store.schema import Moment, metadata

# One row for each pairing of a question and its SQL.
gold = sa.Table(
    "tally_gold",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("sql", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("headline", sa.Text, nullable=False, server_default=""),
    sa.Column("chart", sa.Text),
    sa.Column("language", sa.Text, nullable=False, server_default="en"),
    sa.Column("asked_on", sa.Date),  # the day on which its relative periods meant the SQL's dates
    sa.Column("origin", sa.Text, nullable=False, server_default="curator"),
    sa.Column("asked_by", sa.Text, nullable=False, server_default=""),
    sa.Column("problem", sa.Text, nullable=False, server_default=""),  # why it is suspended
    sa.Column("reviewed_by", sa.Text, nullable=False, server_default=""),
    sa.Column("reviewed_at", Moment),
    sa.Column("question_key", sa.Text, nullable=False, server_default="", index=True),
    # These three let replay find a verified query without parsing every one.
    sa.Column("core", sa.Text, nullable=False, server_default=""),
    sa.Column("shape", sa.Text, nullable=False, server_default=""),
    sa.Column("family", sa.Text, nullable=False, server_default=""),
    sa.Column("tested_on", sa.Text, nullable=False, server_default=""),
    sa.Column("homes", sa.Text, nullable=False, server_default=""),
)

# A copy of each rated answer, since history expires and the gold set does not.
rated = sa.Table(
    "tally_rated",
    metadata,
    sa.Column("answer_id", sa.Text, primary_key=True),
    sa.Column("gold_id", sa.Text, sa.ForeignKey(gold.c.id, ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("asker", sa.Text, nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("sql", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("groups", sa.JSON, nullable=False),
    sa.Column("personal", sa.Boolean, nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("question_key", sa.Text, nullable=False, server_default="", index=True),
    # False for a follow-up, whose question the model reworded to stand alone.
    sa.Column("as_typed", sa.Boolean, nullable=False, server_default=sa.false()),
)

# One row for each reaction. A person's vote on an answer is the kind of their latest.
votes = sa.Table(
    "tally_votes",
    metadata,
    sa.Column("answer_id", sa.Text, sa.ForeignKey(rated.c.answer_id, ondelete="CASCADE"), primary_key=True),
    sa.Column("voter", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),  # up, down or referral
    sa.Column("mark", sa.Text, primary_key=True),
    sa.Column("comment", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

changes = sa.Table(
    "tally_gold_changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("action", sa.Text, nullable=False, index=True),  # shared by rows that changed together
    sa.Column("gold_id", sa.Text, sa.ForeignKey(gold.c.id, ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("before", sa.Text),  # the entry as JSON; null if the action made it
)

# agent/gold/review/notices.py explains the columns.
notices = sa.Table(
    "tally_gold_notices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("gold_id", sa.Text, nullable=False),
    sa.Column("answer_id", sa.Text, sa.ForeignKey(answers.c.id, ondelete="CASCADE"), index=True),
    sa.Column("undone", sa.Boolean, nullable=False, default=False),
    sa.Column("told", sa.Boolean, nullable=False, default=False, index=True),
)

runs = sa.Table(
    "tally_runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("suite", sa.Text, nullable=False, index=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("report", sa.JSON, nullable=False),
)
