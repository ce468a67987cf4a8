"""The payloads that Slack sends when someone presses, picks or submits."""

import secrets
import time

from bot.playground.slack.channel import on_the_wire
from bot.playground.slack.methods import views
from bot.playground.slack.wire import APP_ID, TEAM_ID, Json, Refused, objects_in, only
from bot.playground.slack.workspace import Workspace


def block_actions(slack: Workspace, user: str, surface: Json, action_id: str, value: str | None) -> Json:
    action = _find_action(surface, action_id, value) | {"action_ts": slack.new_ts()}
    payload = _interaction(slack, "block_actions", user) | {"actions": [action]}
    if surface["type"] != "message":
        return payload | {"container": {"type": "view", "view_id": surface["id"]}, "view": surface}
    return payload | _in_message(slack, user, surface)


def _in_message(slack: Workspace, user: str, message: Json) -> Json:
    channel, ephemeral = slack.channel(message["channel"], user), "visible_to" in message
    if message.get("visible_to", user) != user:
        raise Refused("message_not_found")
    container = {"type": "message", "message_ts": message["ts"], "channel_id": channel.id}
    return {
        "container": container | only(message, "thread_ts") | {"is_ephemeral": ephemeral},
        "channel": {"id": channel.id, "name": "directmessage" if channel.kind == "im" else channel.name},
        **({} if ephemeral else {"message": on_the_wire(message)}),
    }


def _find_action(surface: Json, action_id: str, value: str | None) -> Json:
    for block in surface.get("blocks", []):
        for element in objects_in(block):
            if element.get("action_id") == action_id and (chosen := _choose(element, value)):
                return only(element, "type", "action_id") | only(block, "block_id") | chosen
    raise Refused("action_not_found", f"nothing to press has the id {action_id} and the value {value}")


def _choose(element: Json, value: str | None) -> Json | None:
    if "options" in element:
        return next(
            ({"selected_option": each} for each in element["options"] if each["value"] == value), None
        )
    return only(element, "text", "value") if value in (None, element.get("value")) else None


def view_submission(slack: Workspace, view: Json, values: dict[str, str]) -> Json:
    inputs = [block for block in view["blocks"] if block["type"] == "input"]
    state = {block["block_id"]: _filled(block, values) for block in inputs}
    submitted = view | {"state": {"values": state}}
    return _interaction(slack, "view_submission", view["user"]) | {"view": submitted, "response_urls": []}


def _filled(block: Json, values: dict[str, str]) -> Json:
    element = block["element"]
    action_id = element.get("action_id", block["block_id"])
    initial = element.get("initial_value") or element.get("initial_option", {}).get("value")
    value = values.get(block["block_id"], values.get(action_id, initial)) or None
    if value is None and not block.get("optional"):
        raise Refused("input_required", f"{block['label']['text']} must be filled in")
    if value and len(value) > element.get("max_length", 3000):
        raise Refused("input_too_long", f"{block['label']['text']} is too long")
    answer = (
        (_choose(element, value) or {"selected_option": None}) if "options" in element else {"value": value}
    )
    return {action_id: only(element, "type") | answer}


def after_submission(slack: Workspace, view: Json, response: Json) -> None:
    match response.get("response_action"):
        case "errors":
            view["errors"] = response["errors"]
        case "update":
            views.update(slack, {"view_id": view["id"], "view": response["view"]})
        case _:
            slack.modals[view["user"]] = [
                each for each in slack.modals[view["user"]] if each["id"] != view["id"]
            ]
    slack.touch()


def _interaction(slack: Workspace, kind: str, user: str) -> Json:
    trigger_id = secrets.token_hex(16)
    slack.triggers[trigger_id] = (user, time.monotonic() + slack.trigger_seconds)
    return {
        "type": kind,
        "user": only(slack.user(user), "id", "name", "team_id"),
        "team": {"id": TEAM_ID, "domain": "playground"},
        "api_app_id": APP_ID,
        "enterprise": None,
        "is_enterprise_install": False,
        "trigger_id": trigger_id,
    }
