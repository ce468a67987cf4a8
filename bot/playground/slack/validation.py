"""Slack's verdict on a message's blocks or a view. One bad block refuses the whole."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from bot.playground.slack.blocks import Home, Message, Modal
from bot.playground.slack.elements import Shape
from bot.playground.slack.wire import Json, Refused, objects_in

MAX_TABLE_CHARACTERS = 10_000
MAX_CHARACTERS = 13_200  # Slack does not document this total; apps have met it near here.

IsImage = Callable[[Json], bool]


def check_blocks(blocks: Any, is_image: IsImage) -> None:
    _check(Message, {"blocks": blocks}, is_image, "invalid_blocks")
    tables = [block for block in blocks if block["type"] == "table"]
    if len(tables) > 1:
        raise Refused("invalid_blocks", "only_one_table_allowed")
    if _characters(tables) > MAX_TABLE_CHARACTERS:
        raise Refused("invalid_blocks", f"a table holds at most {MAX_TABLE_CHARACTERS} characters")
    if _characters(blocks) > MAX_CHARACTERS:
        raise Refused("msg_blocks_too_long")


def check_view(view: Any, kind: str, is_image: IsImage) -> None:
    _check(Modal if kind == "modal" else Home, view, is_image, "invalid_arguments")


def _check(shape: type[Shape], surface: Any, is_image: IsImage, error: str) -> None:
    try:
        shape.model_validate(surface)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise Refused(error, f"{first['msg']} [at /{'/'.join(map(str, first['loc']))}]") from None
    _check_unique(surface["blocks"], "block_id", error)
    for block in surface["blocks"]:
        _check_unique(block.get("elements", []), "action_id", error)
    for part in objects_in(surface["blocks"]):
        if None in part.values():
            raise Refused(error, "a field cannot be null")
        if "slack_file" in part and not is_image(part["slack_file"]):
            raise Refused(error, "invalid slack file")


def _check_unique(parts: list[Json], key: str, error: str) -> None:
    ids = [part[key] for part in parts if key in part]
    if len(ids) != len(set(ids)):
        raise Refused(error, f"{key} must be unique")


def _characters(blocks: list[Json]) -> int:
    return sum(len(part["text"]) for part in objects_in(blocks) if isinstance(part.get("text"), str))
