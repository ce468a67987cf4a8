"""The Web API, as the real client sees it."""

import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

from bot.playground.slack import FakeSlack

PNG = b"\x89PNG\r\n\x1a\n"
METADATA = {"event_type": "answer", "event_payload": {"id": "7"}}
THEIRS, OURS = "the ts of a person's message", "the ts of the bot's message"


def image_of(file):
    return [{"type": "image", "alt_text": "A chart", "slack_file": {"id": file["id"]}}]


@pytest.mark.parametrize(
    "method, args, error",
    [
        ("chat.shout", {}, "unknown_method"),
        ("chat.postMessage", {"text": "a"}, "invalid_arguments"),
        ("chat.postMessage", {"channel": "C1"}, "no_text"),
        ("chat.postMessage", {"channel": "C9", "text": "a"}, "channel_not_found"),
        ("chat.postMessage", {"channel": "C1", "blocks": [{"type": "section"}]}, "invalid_blocks"),
        ("chat.postMessage", {"channel": "C1", "text": "a", "markdown_text": "a"}, "markdown_text_conflict"),
        (
            "chat.postMessage",
            {"channel": "C1", "text": "a", "metadata": {"id": 1}},
            "invalid_metadata_schema",
        ),
        ("chat.postEphemeral", {"channel": "C1", "user": "U9", "text": "a"}, "user_not_in_channel"),
        ("chat.update", {"channel": "C1", "ts": OURS, "text": "a" * 4001}, "msg_too_long"),
        (
            "chat.update",
            {"channel": "C1", "ts": OURS, "text": "a", "unfurl_links": False},
            "invalid_arguments",
        ),
        ("chat.update", {"channel": "C1", "ts": THEIRS, "text": "a"}, "cant_update_message"),
        ("chat.delete", {"channel": "C1", "ts": THEIRS}, "cant_delete_message"),
        ("chat.delete", {"channel": "C1", "ts": "1.0"}, "message_not_found"),
        ("conversations.replies", {"channel": "C1", "ts": "1.0"}, "thread_not_found"),
        ("conversations.members", {"channel": "C1", "cursor": "x"}, "invalid_cursor"),
        ("reactions.remove", {"channel": "C1", "timestamp": THEIRS, "name": "eyes"}, "no_reaction"),
        ("users.info", {"user": "U9"}, "user_not_found"),
        ("usergroups.users.list", {"usergroup": "S9"}, "no_such_subteam"),
        ("files.getUploadURLExternal", {"filename": "a", "length": 0}, "invalid_arguments"),
        ("files.completeUploadExternal", {"files": [], "channel_id": "U1"}, "channel_not_found"),
        ("files.delete", {"file": "F123456789"}, "file_not_found"),
        ("views.open", {"trigger_id": "a", "view": {}}, "invalid_trigger_id"),
        (
            "agents.sessions.setStatus",
            {"channel_id": "C1", "thread_ts": OURS, "status": "a"},
            "invalid_arguments",
        ),
        ("assistant.threads.setSuggestedPrompts", {"channel_id": "C1", "prompts": [{}]}, "invalid_arguments"),
        ("apps.connections.open", {}, "not_allowed_token_type"),
    ],
)
async def test_a_bad_call_is_refused(slack, client, method, args, error):
    slack.subscriptions = []
    theirs, ours = await slack.say("U1", "C1", "a"), await client.chat_postMessage(channel="C1", text="b")
    stamps = {THEIRS: theirs["ts"], OURS: ours["ts"]}

    with pytest.raises(SlackApiError):
        await client.api_call(
            method, json={name: stamps.get(str(value), value) for name, value in args.items()}
        )

    assert [(call.method, call.error) for call in slack.refusals] == [(method, error)]
    assert [message["text"] for message in slack.messages("C1")] == ["a", "b"]


async def test_an_unknown_token_is_refused(client):
    with pytest.raises(SlackApiError, match="invalid_auth"):
        await client.auth_test(token="xoxb-other")


async def test_a_manifest_limits_scopes_and_events():
    settings = {"event_subscriptions": {"bot_events": ["app_mention"]}}
    manifest = {"oauth_config": {"scopes": {"bot": ["chat:write", "im:history"]}}, "settings": settings}
    async with FakeSlack(manifest).running() as slack:
        client = AsyncWebClient(slack.bot_token, base_url=slack.api_url)
        await slack.say(slack.add_user("U1", "Asker"), slack.dm("U1"), "hello")

        assert slack.delivery.attempts == []
        assert (await client.auth_test()).headers["x-oauth-scopes"] == "chat:write,im:history"
        assert len((await client.conversations_history(channel=slack.dm("U1")))["messages"]) == 1
        with pytest.raises(SlackApiError, match="'needed': 'channels:history'"):
            await client.conversations_history(channel=slack.add_channel("C1", "data"))


async def test_replies_come_in_pages_and_show_metadata_only_on_request(slack, client):
    slack.page_size = 2
    ts = (await client.chat_postMessage(channel="C1", text="first"))["ts"]
    for text in "abcd":
        await client.chat_postMessage(channel="C1", thread_ts=ts, text=text, metadata=METADATA)

    pages = await client.conversations_replies(channel="C1", ts=ts, include_all_metadata=True)
    messages = [message async for page in pages for message in page["messages"]]
    plain = await client.conversations_replies(channel="C1", ts=ts, include_all_metadata=False)

    assert [message["text"] for message in messages] == ["first", *"abcd"]
    assert messages[-1]["metadata"] == METADATA
    assert "event_payload" not in plain["messages"][1]["metadata"]
    assert len((await client.conversations_history(channel="C1"))["messages"]) == 1


async def test_an_update_without_blocks_loses_them(slack, client):
    posted = await client.chat_postMessage(channel="C1", text="a", blocks=[{"type": "divider"}])
    await client.chat_update(channel="C1", ts=posted["ts"], text="b")

    assert slack.messages("C1")[0]["blocks"] == []


async def test_an_ephemeral_message_shows_only_in_a_thread_that_exists(slack, client):
    ts = (await client.chat_postMessage(channel="C1", text="first"))["ts"]
    await client.chat_postEphemeral(channel="C1", user="U1", thread_ts=ts, text="early")
    await client.chat_postMessage(channel="C1", thread_ts=ts, text="reply")
    await client.chat_postEphemeral(channel="C1", user="U1", thread_ts=ts, text="late")

    assert [message["text"] for message in slack.ephemerals] == ["late"]


async def test_a_fresh_upload_is_neither_shared_nor_usable_until_it_is_processed(slack, client):
    slack.file_delay_seconds = 3600
    file = (await client.files_upload_v2(content=PNG, filename="a.png", channel="C1"))["file"]

    assert slack.messages("C1") == []
    with pytest.raises(SlackApiError, match="invalid slack file"):
        await client.chat_postMessage(channel="C1", text="a", blocks=image_of(file))


async def test_a_processed_upload_is_shared_and_usable(slack, client):
    slack.file_delay_seconds = 0.01
    file = (await client.files_upload_v2(content=PNG, filename="a.png", channel="C1"))["file"]
    [share] = await slack.wait_for(lambda: slack.messages("C1"))
    await client.chat_postMessage(channel="C1", text="a", blocks=image_of(file))

    assert [each["id"] for each in share["files"]] == [file["id"]]
    assert slack.files[file["id"]].content == PNG


async def test_a_file_that_is_no_image_cannot_be_shown_as_one(client):
    file = (await client.files_upload_v2(content="a,b", filename="a.png"))["file"]

    with pytest.raises(SlackApiError, match="invalid slack file"):
        await client.chat_postMessage(channel="C1", text="a", blocks=image_of(file))


async def test_the_working_sign_stays_until_it_is_cleared(slack, client):
    ts = (await client.chat_postMessage(channel="C1", text="first"))["ts"]
    await client.agents_sessions_setStatus(channel_id="C1", thread_ts=ts, status="processing")
    await client.chat_postMessage(channel="C1", thread_ts=ts, text="reply")
    assert list(slack.working) == [("C1", ts)]

    await client.agents_sessions_setStatus(channel_id="C1", thread_ts=ts, status="active")
    assert slack.working == {}


@pytest.mark.parametrize("outcome", [429, 503, "fatal_error"])
async def test_an_injected_failure_writes_nothing(slack, client, outcome):
    slack.fail("chat.postMessage", outcome)

    with pytest.raises(SlackApiError):
        await client.chat_postMessage(channel="C1", text="lost")
    await client.chat_postMessage(channel="C1", text="kept")

    assert [message["text"] for message in slack.messages("C1")] == ["kept"]
    assert slack.refusals == []


async def test_the_client_recognises_a_rate_limit(slack, client):
    client.retry_handlers.append(AsyncRateLimitErrorRetryHandler())
    slack.fail("auth.test", 429)

    assert (await client.auth_test())["user_id"] == slack.bot_user_id


async def test_a_write_can_succeed_and_lose_its_response(slack, client):
    slack.lose_response("chat.postMessage")

    with pytest.raises(aiohttp.ClientError):
        await client.chat_postMessage(channel="C1", text="kept")

    assert [message["text"] for message in slack.messages("C1")] == ["kept"]


@pytest.mark.parametrize("after_write", [False, True])
async def test_a_call_can_be_held_on_either_side_of_its_write(slack, client, after_write):
    with slack.holding("chat.postMessage", after_write) as reached:
        posting = asyncio.create_task(client.chat_postMessage(channel="C1", text="a"))
        await reached.wait()
        assert bool(slack.messages("C1")) == after_write

    assert (await posting)["ts"] == slack.messages("C1")[0]["ts"]
