from handlers.inbox.entry import *  # noqa: F403
