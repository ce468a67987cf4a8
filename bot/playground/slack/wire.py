"""What passes between Slack and an app: JSON, or a refusal."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

TEAM_ID = "T0TALLY000"
APP_ID = "A0TALLY000"
BOT_ID = "B0TALLY000"
BOT_USER_ID = "U0TALLY000"
MAX_TEXT_CHARACTERS = 40_000


class Refused(Exception):
    """Becomes `{"ok": false, "error": ...}`."""

    def __init__(self, error: str, detail: str = "", **extra: str) -> None:
        super().__init__(f"{error}: {detail}" if detail else error)
        self.reason = detail or error
        self.response: Json = {"ok": False, "error": error, **extra}
        if detail:
            self.response["response_metadata"] = {"messages": [f"[ERROR] {detail}"]}


def objects_in(value: Any) -> Iterator[Json]:
    """Every JSON object in `value`, at any depth, in reading order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def without(source: Json, *keys: str) -> Json:
    return {key: value for key, value in source.items() if key not in keys}


def only(source: Json, *keys: str) -> Json:
    return {key: source[key] for key in keys if source.get(key) is not None}
