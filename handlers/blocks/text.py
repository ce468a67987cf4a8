"""Text that Slack shows as it is. Nothing that Tally did not write itself goes into mrkdwn."""

import html
import re
from typing import Any

from agent.present.text import one_line, printable, shorten

Block = dict[str, Any]
Message = dict[str, Any]  # the arguments of chat.postMessage that say what it shows

SECTION_LENGTH = 3000
BUTTON_LENGTH = 75
VALUE_LENGTH = 2000
_JOINER = "\u2060"  # invisible, and enough to stop Slack from seeing a mention or an address
_LIVE = re.compile(r"(?<=@)(?=\w)|(?<=\w:)(?=//)|(?<=[\w-]\.)(?=[^\W\d_]{2})|(?<=mailto:)", re.IGNORECASE)


def escape(text: str) -> str:
    """For a message's top-level `text`, which Slack always parses."""
    return html.escape(_defuse(text), quote=False)


def label(text: str, length: int) -> str:
    """For titles and alt text, where Slack does not say what it parses."""
    return fit(_defuse(one_line(text)).replace("<", "‹").replace(">", "›"), length)


def fit(text: str, length: int) -> str:
    """Slack counts in UTF-16, where an emoji is two characters."""
    return shorten(text, max(length - sum(ord(c) > 0xFFFF for c in text[:length]), length // 2))


def plain(text: str, length: int = SECTION_LENGTH) -> Block:
    return {"type": "plain_text", "text": fit(printable(text).strip(), length) or "…", "emoji": False}


def section(text: str) -> Block:
    return {"type": "section", "text": plain(text), "expand": True}


def small(text: str) -> Block:
    return {"type": "context", "elements": [plain(text)]}


def code(text: str) -> Block:
    inner = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": printable(text)}]}
    return {"type": "rich_text", "elements": [inner]}


def button(text: str, action_id: str, value: str | None = None) -> Block:
    face = {"type": "button", "text": plain(one_line(text), BUTTON_LENGTH), "action_id": action_id}
    return face | ({"value": fit(value, VALUE_LENGTH)} if value else {})


def actions(*elements: Block, block_id: str) -> Block:
    return {"type": "actions", "block_id": block_id, "elements": list(elements)}


def line(text: str) -> Message:
    """A whole message of one plain sentence."""
    return {"text": escape(text), "mrkdwn": False}


def _defuse(text: str) -> str:
    return _LIVE.sub(_JOINER, printable(text))
