"""Slack's side of the conversation, on loopback, for the playground and the tests.

It knows only the methods and blocks that Tally uses. It refuses all others, and whatever Slack refuses.
Start at `FakeSlack` in fake.py. It is a `Workspace` (what Slack holds) with `People` (what they do in it).
The app's calls arrive through web_api.py at methods/, and events leave through delivery.py.
"""

from bot.playground.slack.fake import FakeSlack
from bot.playground.slack.text import links, pings, visible_text

__all__ = ["FakeSlack", "links", "pings", "visible_text"]
