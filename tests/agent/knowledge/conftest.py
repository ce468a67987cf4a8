import zlib
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.knowledge.embedding import make_embedder
from agent.knowledge.search import Knowledge
from agent.knowledge.words import keywords
from agent.store.database import Store
from agent.warehouse.gate import Warehouse
from agent.warehouse.rules import PolicyRules
from tests.agent.knowledge.shop import SHOP, Shop, run_script

SAME_MEANING = {"left": "churn", "quit": "churn", "musician": "artist"}


@pytest.fixture
async def open_shop(tmp_path):
    """Opens the shop as one more process would: the same warehouse and store, and its own memory."""
    path = tmp_path / "shop.db"
    run_script(path, SHOP)
    opened = []

    async def open_shop(*, store_url=None, url=None, embedder=None, prepare=True, budget=4800, **rules):
        store = Store(store_url or f"sqlite:///{tmp_path}/store.db")
        warehouse = Warehouse(url or f"sqlite:///{path}", PolicyRules(**rules))
        knowledge = Knowledge(store, warehouse, embedder or make_embedder("off", None, None), budget)
        opened.extend([knowledge, warehouse, store])
        await store.migrate()
        await warehouse.refresh()
        if prepare:
            await knowledge.prepare()
        return Shop(path, store, warehouse, knowledge)

    open_shop.change = lambda script: run_script(path, script)
    yield open_shop
    for part in opened:
        await part.close()


@pytest.fixture
async def shop(open_shop):
    return await open_shop()


@pytest.fixture
async def provider():
    """An OpenAI-compatible embedding endpoint. A model's name is the length of its vectors."""
    state = SimpleNamespace(texts=[], requests=0, down=False)

    async def embed(request):
        body = await request.json()
        if state.down:
            raise web.HTTPServiceUnavailable()
        state.requests += 1
        state.texts += body["input"]
        data = [
            {"index": n, "embedding": _vector(t, int(body["model"]))} for n, t in enumerate(body["input"])
        ]
        return web.json_response({"data": data[::-1]})

    app = web.Application()
    app.router.add_post("/v1/embeddings", embed)
    async with TestServer(app, host="127.0.0.1") as server:
        state.embedder = lambda model="256": make_embedder(model, str(server.make_url("/v1")), "key")
        yield state


def _vector(text, length):
    vector = [0.001] * length
    for word in keywords(text):
        vector[zlib.crc32(SAME_MEANING.get(word, word).encode()) % length] += 1
    return vector
