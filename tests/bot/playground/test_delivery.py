"""Events and interactions reach a real Bolt app, by both of Slack's routes."""

import contextlib

import pytest
from aiohttp.test_utils import TestServer
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError

from bot.playground.slack.wire import Refused


def plain(text):
    return {"type": "plain_text", "text": text}


BUTTON = {"type": "button", "action_id": "press", "text": plain("Press"), "value": "7"}
MENU = {"type": "static_select", "action_id": "pick", "options": [{"text": plain("CSV"), "value": "csv"}]}
CONTROLS = [{"type": "actions", "elements": [BUTTON, MENU]}]
BOX = {"type": "plain_text_input", "action_id": "why"}
MODAL = {
    "type": "modal",
    "callback_id": "form",
    "title": plain("Why?"),
    "submit": plain("Send"),
    "blocks": [{"type": "input", "block_id": "reason", "label": plain("Reason"), "element": BOX}],
}


@contextlib.asynccontextmanager
async def by_socket(slack, app):
    handler = AsyncSocketModeHandler(app, slack.app_token, ping_interval=0.2)
    await handler.connect_async()
    yield
    await handler.close_async()


@contextlib.asynccontextmanager
async def by_http(slack, app):
    async with TestServer(app.web_app()) as server:
        slack.events_url = str(server.make_url("/slack/events"))
        yield


@pytest.fixture(params=[by_socket, by_http])
async def app(request, slack, client):
    app = AsyncApp(client=client, signing_secret=slack.signing_secret, ignoring_self_events_enabled=False)
    app.heard, app.deaf_for = [], 0

    @app.use
    async def listen(body, next):
        app.heard.append(body.get("event", body))
        if app.deaf_for:
            app.deaf_for -= 1
            raise ConnectionError
        await next()

    async def ignore():
        pass

    for name in ("message", "app_mention", "reaction_added", "reaction_removed"):
        app.event(name)(ignore)
    async with request.param(slack, app):
        yield app


async def test_one_mention_arrives_as_two_events_escaped_and_linked(slack, app):
    message = await slack.say("U1", "C1", f"<@{slack.bot_user_id}> orders.id < 5 & more")

    events = {event["type"]: event for event in app.heard}
    assert {event["ts"] for event in app.heard} == {message["ts"]}
    assert events["message"]["channel_type"] == "channel"
    assert "channel_type" not in events["app_mention"]
    assert events["message"]["text"].endswith("> <http://orders.id|orders.id> &lt; 5 &amp; more")


async def test_a_mention_in_a_dm_is_only_a_message(slack, app):
    await slack.say("U1", slack.dm("U1"), f"<@{slack.bot_user_id}> hello")

    assert [(event["type"], event["channel_type"]) for event in app.heard] == [("message", "im")]


async def test_the_bot_hears_its_own_messages(slack, app, client):
    await client.chat_postMessage(channel="C1", text="Hello")
    await slack.settle()

    assert [(event["user"], "bot_id" in event) for event in app.heard] == [(slack.bot_user_id, True)]


async def test_an_edit_repeats_the_mention_and_a_deletion_names_no_user(slack, app):
    message = await slack.say("U1", "C1", "one")
    await slack.edit(message, f"<@{slack.bot_user_id}> two")
    await slack.delete(message)

    events = {event.get("subtype", event["type"]): event for event in app.heard}
    assert events["message_changed"]["previous_message"]["text"] == "one"
    assert events["app_mention"]["edited"]["user"] == "U1"
    assert events["message_deleted"]["deleted_ts"] == message["ts"]
    assert "user" not in events["message_deleted"]
    assert slack.messages("C1") == []


async def test_a_reaction_does_not_name_its_thread(slack, app):
    reply = await slack.say("U1", "C1", "two", (await slack.say("U1", "C1", "one"))["ts"])
    await slack.react("U2", reply, "+1::skin-tone-3")

    assert app.heard[-1]["item"] == {"type": "message", "channel": "C1", "ts": reply["ts"]}


async def test_an_unacknowledged_event_is_retried_three_times(slack, app):
    slack.delivery.ack_seconds, slack.delivery.retry_seconds = 0.05, (0, 0, 0)
    app.deaf_for = 10

    await slack.say("U1", "C1", "hello")
    await slack.settle()

    attempts = slack.delivery.attempts
    assert [(each.retry, each.acknowledged) for each in attempts] == [(n, False) for n in range(4)]
    assert len({each.payload["event_id"] for each in attempts}) == 1


async def test_events_can_be_repeated_and_reordered(slack, app):
    async with slack.reversed_events():
        first = await slack.say("U1", "C1", "one")
        await slack.say("U1", "C1", "two")
    await slack.redeliver(first)

    assert [event["text"] for event in app.heard] == ["two", "one", "one"]


async def test_events_go_on_after_a_dropped_socket(slack, app):
    await slack.say("U1", "C1", "one")
    slack.drop_sockets()
    await slack.say("U1", "C1", "two")
    await slack.settle()

    assert app.heard[-1]["text"] == "two"


async def test_a_button_opens_a_modal_that_stays_until_its_input_is_accepted(slack, app, client):
    @app.action("press")
    async def press(ack, body, client):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=MODAL)

    @app.view("form")
    async def check(ack, view):
        short = view["state"]["values"]["reason"]["why"]["value"] == "no"
        await (ack(response_action="errors", errors={"reason": "Say more"}) if short else ack())

    await client.chat_postMessage(channel="C1", text="Go", blocks=CONTROLS)
    assert await slack.click("U1", slack.messages("C1")[0], "press")
    view = await slack.wait_for(lambda: slack.modal("U1"))

    with pytest.raises(Refused, match="input_required"):
        await slack.submit(view)
    await slack.submit(view, {"why": "no"})
    assert slack.modal("U1")["errors"] == {"reason": "Say more"}
    await slack.submit(view, {"reason": "Refunds are missing"})
    assert slack.modal("U1") is None


@pytest.mark.parametrize("seconds, error", [(0, "expired_trigger_id"), (60, "exchanged_trigger_id")])
async def test_a_trigger_works_once_and_briefly(slack, app, client, seconds, error):
    @app.action("press")
    async def press(ack):
        await ack()

    slack.trigger_seconds = seconds
    await client.chat_postMessage(channel="C1", text="Go", blocks=CONTROLS)
    await slack.settle()
    await slack.click("U1", slack.messages("C1")[0], "press")

    with pytest.raises(SlackApiError, match=error):
        for _ in range(2):
            await client.views_open(trigger_id=app.heard[-1]["trigger_id"], view=MODAL)


async def test_a_choice_in_an_ephemeral_message_arrives_without_the_message(slack, app, client):
    @app.action("pick")
    async def pick(ack):
        await ack()

    await client.chat_postEphemeral(channel="C1", user="U1", text="Go", blocks=CONTROLS)
    assert await slack.click("U1", slack.ephemerals[0], "pick", "csv")

    assert app.heard[-1]["actions"][0]["selected_option"]["value"] == "csv"
    assert "message" not in app.heard[-1]
