from handlers.events.buttons import *  # noqa: F403
