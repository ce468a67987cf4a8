"""Every answer given, with its trace."""

import sqlalchemy as sa

from agent.store.schema import Moment, metadata

answers = sa.Table(
    "tally_answers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("session", sa.Text, nullable=False),
    sa.Column("asker", sa.Text, nullable=False, index=True),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("verified", sa.Boolean, nullable=False),
    sa.Column("model_calls", sa.Integer, nullable=False),
    sa.Column("prompt_tokens", sa.Integer, nullable=False),
    sa.Column("completion_tokens", sa.Integer, nullable=False),
    sa.Column("milliseconds", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False, index=True),
    sa.Column("turn", sa.Text),  # what the thread remembers of it, if anything
    sa.Column("answer", sa.Text, nullable=False),
    sa.Column("trace", sa.Text, nullable=False),
    sa.Column("question_key", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "session", "created_at"),
    # The curators' queue counts and samples questions from this index alone.
    sa.Index(
        "ix_tally_answers_by_question", "question_key", "private", "created_at", "status", "verified", "id"
    ),
)
