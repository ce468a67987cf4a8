"""The commands that run until they are stopped."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.running import reporting_errors, start

if TYPE_CHECKING:
    from bot.wiring import Tally

app = typer.Typer()


@app.command()
def serve(
    worker: Annotated[bool, typer.Option(help="Answer here too, and not only in `tally worker`.")] = True,
) -> None:
    """Connect to Slack and serve HTTP."""
    from bot.serve import serve_http, serving

    async def main(tally: Tally) -> None:
        async with serving(tally, worker=worker) as http:
            await serve_http(http, tally.settings.host, tally.settings.port)

    _run_until_stopped(main)


@app.command()
def worker() -> None:
    """Answer the questions that `tally serve --no-worker` accepts."""
    from bot.worker import work

    _run_until_stopped(work)


def _run_until_stopped(command: Callable[[Tally], Awaitable[None]]) -> None:
    import uvloop

    from bot.wiring import open_tally

    async def main() -> None:
        async with open_tally(start("info")) as tally:
            await command(tally)

    with reporting_errors():
        uvloop.run(main())
