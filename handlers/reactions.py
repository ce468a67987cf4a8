from handlers.events.reactions import *  # noqa: F403
