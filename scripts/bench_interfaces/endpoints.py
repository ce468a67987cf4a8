"""The HTTP endpoints of `tally serve`."""

import aiohttp

from scripts.bench_interfaces.trial import Trial

API_TOKEN = "benchmark"


async def http(trial: Trial) -> None:
    async def request(route: str, shows: str, case: str = "", **options: object) -> None:
        async def fetch() -> str:
            async with session.request(*route.split(), **options) as response:
                return await response.text()

        if shows not in (body := await trial.act(f"`{route}` {case}".strip(), fetch())):
            raise RuntimeError(f"{route} did not return {shows!r}: {body[:2000]}")

    headers, answered = {"Authorization": f"Bearer {API_TOKEN}"}, '"status":"answered"'
    async with aiohttp.ClientSession(trial.deployment.url, headers=headers, raise_for_status=True) as session:
        await request("GET /healthz", "ok")
        await request("GET /readyz", "ready")
        await request("GET /metrics", "tally_")
        await request("GET /api/search", "public.orders", params={"q": f"Orders: {trial.question()}"})
        await request("POST /api/query", answered, json={"question": trial.question()})
        long, replayed = trial.question("long"), trial.company.replayed_question()
        await request("POST /api/query", answered, "with a long result", json={"question": long})
        await request("POST /api/query", '"verified":true', "that replays", json={"question": replayed})
    await trial.act("`POST /slack/events` to its acknowledgement", trial.mention("help"))


PARTS = [http]
