"""What Tally has promised to post, kept until it is done. Start at queue.py."""

from handlers.inbox.table import Inbox  # noqa: F401
