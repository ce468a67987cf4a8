"""Modals and the App Home."""

import time
from itertools import chain

from bot.playground.slack.methods.chat import with_ids
from bot.playground.slack.validation import check_view
from bot.playground.slack.wire import APP_ID, TEAM_ID, Json, Refused, only
from bot.playground.slack.workspace import Workspace


def open_modal(slack: Workspace, args: Json) -> Json:
    user = _spend_trigger(slack, args["trigger_id"])
    slack.modals[user] = [accept(slack, args["view"], "modal", user)]
    return {"view": slack.modals[user][-1]}


def publish(slack: Workspace, args: Json) -> Json:
    user = slack.user(args["user_id"])["id"]
    slack.homes[user] = accept(slack, args["view"], "home", user) | only(slack.homes.get(user, {}), "id")
    return {"view": slack.homes[user]}


def update(slack: Workspace, args: Json) -> Json:
    view = find(slack, args["view_id"])
    if args.get("hash", view["hash"]) != view["hash"]:
        raise Refused("hash_conflict")
    replacement = accept(slack, args["view"], view["type"], view["user"]) | only(view, "id")
    view.clear()
    view.update(replacement)
    return {"view": view}


def find(slack: Workspace, id: str) -> Json:
    for view in chain(slack.homes.values(), *slack.modals.values()):
        if view["id"] == id:
            return view
    raise Refused("not_found")


def accept(slack: Workspace, view: Json, kind: str, user: str) -> Json:
    check_view(view, kind, slack.is_image)
    ids = {
        "id": slack.new_id("V"),
        "hash": slack.new_ts(),
        "team_id": TEAM_ID,
        "app_id": APP_ID,
        "user": user,
    }
    blank = {"callback_id": "", "private_metadata": "", "state": {"values": {}}}
    return blank | view | ids | {"blocks": with_ids(slack, view["blocks"])}


def _spend_trigger(slack: Workspace, trigger_id: str) -> str:
    if trigger_id not in slack.triggers:
        raise Refused("invalid_trigger_id")
    user, expires = slack.triggers[trigger_id]
    if not user:
        raise Refused("exchanged_trigger_id")
    if time.monotonic() >= expires:
        raise Refused("expired_trigger_id")
    slack.triggers[trigger_id] = ("", expires)
    return user
