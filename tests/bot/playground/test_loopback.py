import httpx
import pytest
from fastapi import FastAPI

from bot.playground.page import add_playground
from bot.playground.visitor import CHANNEL, YOU, furnish

SAY = {"do": "say", "place": "channel", "text": "hello @tally"}


@pytest.fixture
async def http(slack):
    async def welcome():
        return {}

    furnish(slack)
    slack.subscriptions = []
    add_playground(app := FastAPI(), slack, welcome)
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app), base_url="http://localhost:8000"
    ) as http:
        yield http


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com:8000"},
        {"Host": "example.com:8000", "Origin": "http://example.com:8000"},
        {"Origin": "https://example.com"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
async def test_another_site_can_neither_read_nor_act(slack, http, headers):
    assert (await http.get("/playground/state", headers=headers)).status_code == 403
    assert (await http.post("/playground/do", json=SAY, headers=headers)).status_code == 403
    assert slack.messages(CHANNEL) == []


async def test_the_page_itself_can_act(slack, http):
    await http.post("/playground/do", json=SAY, headers={"Origin": "http://localhost:8000"})

    assert [(each["user"], each["text"]) for each in slack.messages(CHANNEL)] == [
        (YOU, f"hello <@{slack.bot_user_id}>")
    ]


async def test_the_page_cannot_be_framed_or_load_from_elsewhere(http):
    policy = (await http.get("/")).headers["content-security-policy"]

    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy


async def test_a_file_that_is_no_picture_is_downloaded_not_shown(http, client):
    file = (await client.files_upload_v2(content="<script>", filename='a".html'))["file"]
    response = await http.get(f"/playground/files/{file['id']}")

    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''a%22.html"


@pytest.mark.parametrize(
    "deed, status",
    [
        ({"do": "dance"}, 422),
        (SAY | {"text": "a" * 40_001}, 422),
        ({"do": "react", "channel": CHANNEL, "ts": "1.0", "name": "+1"}, 409),
        ({"do": "submit", "view_id": "V1", "values": {}}, 409),
    ],
)
async def test_a_deed_that_cannot_be_done_is_refused(http, deed, status):
    assert (await http.post("/playground/do", json=deed)).status_code == status


@pytest.mark.parametrize("claimed, kept", [("Asia/Tokyo", "Asia/Tokyo"), ("Mars/Olympus", "UTC")])
async def test_the_visitor_is_in_their_browsers_time_zone(http, client, claimed, kept):
    await http.post("/playground/do", json=SAY, params={"time_zone": claimed})

    assert (await client.users_info(user=YOU))["user"]["tz"] == kept
