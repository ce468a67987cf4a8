"""What Tally has promised to post in Slack, and what it has posted."""

import sqlalchemy as sa

from agent.store.schema import Moment, metadata

# entry.py and posts.py in handlers/inbox explain the columns.
inbox = sa.Table(
    "tally_inbox",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("asker", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("thread_ts", sa.Text),
    sa.Column("session", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("answer_id", sa.Text, nullable=False, index=True),
    sa.Column("ts", sa.Text),
    sa.Column("position", sa.Double, nullable=False),
    sa.Column("revision", sa.Double, nullable=False),
    sa.Column("follows", sa.Text),
    sa.Column("resumes", sa.Text),
    sa.Column("standalone", sa.Boolean, nullable=False),
    sa.Column("overheard", sa.Boolean, nullable=False),
    sa.Column("shared", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("finished", sa.Boolean, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("worker", sa.Text),
    sa.Column("lease_until", Moment, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Index(None, "finished", "session"),
    sa.Index(None, "channel", "thread_ts"),
    sa.Index(None, "channel", "created_at"),
)

posts = sa.Table(
    "tally_posts",
    metadata,
    sa.Column("entry_id", sa.Text, primary_key=True),
    sa.Column("slot", sa.Text, primary_key=True),
    sa.Column("answer_id", sa.Text, nullable=False, index=True),
    sa.Column("asker", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("thread_ts", sa.Text),
    sa.Column("ts", sa.Text),
    sa.Column("file_id", sa.Text),
    sa.Column("session", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
    sa.Index(None, "channel", "ts"),
    sa.Index(None, "channel", "thread_ts"),
)
