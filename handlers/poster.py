from handlers.replies.sender import *  # noqa: F403
