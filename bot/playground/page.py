"""Serves the playground's page, and passes what the visitor does to its Slack."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from bot.playground.loopback import LoopbackOnly
from bot.playground.slack import FakeSlack
from bot.playground.slack.wire import Json, Refused
from bot.playground.visitor import Deed, look, set_time_zone

STATIC = Path(__file__).parent / "static"
# A waiting request holds up the server's shutdown, so it waits only this long.
POLL_SECONDS = 1

Welcome = Callable[[], Awaitable[Json]]


def add_playground(app: FastAPI, slack: FakeSlack, welcome: Welcome) -> None:
    """`welcome` gives the page's `topic`, `hint` and starter `questions`."""
    app.add_middleware(LoopbackOnly)
    app.include_router(_routes(slack), prefix="/playground")
    app.add_api_route("/playground/welcome", welcome)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"))
    app.mount("/playground/static", StaticFiles(directory=STATIC))


def _routes(slack: FakeSlack) -> APIRouter:
    router = APIRouter()

    @router.get("/state")
    async def state(place: str = "channel", thread: str | None = None, since: int = -1) -> Response:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(slack.changed_since(since), POLL_SECONDS)
        return (
            Response(status_code=204) if since == slack.version else JSONResponse(look(slack, place, thread))
        )

    @router.post("/do")
    async def do(deed: Annotated[Deed, Body(discriminator="do")], time_zone: str = "") -> Response:
        set_time_zone(slack, time_zone)
        try:
            return JSONResponse(await deed.perform(slack))
        except Refused as refusal:
            raise HTTPException(409, refusal.reason) from refusal

    @router.get("/files/{id}")
    async def file(id: str) -> Response:
        return _download(slack, id)

    return router


def _download(slack: FakeSlack, id: str) -> Response:
    if (file := slack.files.get(id)) is None:
        raise HTTPException(404, "This file was deleted")
    if file.image_type:
        return Response(file.content, media_type=file.image_type)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"}
    return Response(file.content, media_type="application/octet-stream", headers=headers)
