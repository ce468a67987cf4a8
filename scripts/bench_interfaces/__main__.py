"""Sets up each company, plays the parts on it, and prints the table."""

import argparse
import asyncio
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import sqlalchemy as sa

from scripts import bench_interfaces, servers
from scripts.bench_interfaces import asking, commands, endpoints, home, past
from scripts.bench_interfaces.company import Company
from scripts.bench_interfaces.report import Timings, table
from scripts.bench_interfaces.trial import Trial
from scripts.deployment import deploy

SERVED_PARTS = [*endpoints.PARTS, *asking.PARTS, *home.PARTS]
NAMES = [part.__name__ for part in (*commands.PARTS, *SERVED_PARTS)]
ROUNDS = 3  # of each action on the server; a command runs once

Part = Callable[[Trial], Awaitable[None]]


@asynccontextmanager
async def open_trial(company: Company, embedded: bool) -> AsyncIterator[Trial]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(servers.postgres())
        settings = {
            "TALLY_WAREHOUSE_URL": servers.create_database(postgres),
            "TALLY_API_TOKEN": endpoints.API_TOKEN,
            "TALLY_EMBEDDING_MODEL": "",  # the default, where a Deployment would turn it off
            "PYTHONDONTWRITEBYTECODE": "",  # or each command could compile Tally again
        }
        if not embedded:
            settings["TALLY_STORE_URL"] = servers.create_database(postgres)
            settings["REDIS_URL"] = stack.enter_context(servers.redis()).url
        store = sa.create_engine(settings.get("TALLY_STORE_URL", f"sqlite:///{folder}/store.db"))
        stack.callback(store.dispose)
        company.fill_warehouse(settings["TALLY_WAREHOUSE_URL"])
        company.write_files(folder)
        async with deploy(folder, company.people, settings) as deployment:
            yield Trial(company, deployment, store)


async def measure(company: Company, embedded: bool, names: list[str]) -> Timings:
    async def play(parts: list[Part]) -> None:
        for part in parts:
            if part.__name__ in names:
                print(f"{company.scale}x {part.__name__}", file=sys.stderr)
                await part(trial)

    async with open_trial(company, embedded) as trial:
        await commands.teach(trial)
        async with trial.running("serve", trial.is_ready, "with no history"):
            await past.use_once(trial)
        past.multiply(company, trial.store)
        await play(commands.PARTS)
        async with trial.running("serve", trial.is_ready):
            await trial.quiet()
            await play(SERVED_PARTS * ROUNDS)
        return trial.timings


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=bench_interfaces.__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these: {' '.join(NAMES)}")
    parser.add_argument("--embedded", action="store_true", help="in place of PostgreSQL and Redis")
    parser.add_argument("--seed", type=int, default=0, help="another seed makes another company")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(NAMES):
        parser.error(f"no part is called {', '.join(unknown)}")
    return options


def main() -> None:
    options = read_options()
    companies, names = (Company(scale, options.seed) for scale in (1, 10)), options.parts or NAMES
    usual, large = (asyncio.run(measure(company, options.embedded, names)) for company in companies)
    print(table(usual, large))
    if not options.parts and (missing := commands.missing_from(usual)):
        print(f"\nCommands with no timing: {', '.join(missing)}.")


if __name__ == "__main__":
    main()
