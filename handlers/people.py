from handlers.slack.people import *  # noqa: F403
