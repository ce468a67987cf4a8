"""What the commands share: opening Tally, reporting errors and printing JSON."""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.errors import TallyError

if TYPE_CHECKING:
    from bot.settings import Settings
    from bot.wiring import Tally

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except TallyError as error:
        typer.secho(str(error), err=True, fg="red")
        raise typer.Exit(1) from error


def start(usual_log_level: str = "warning") -> Settings:
    """Read the settings, and log at the level that they name."""
    from bot.logs import set_up_logs
    from bot.settings import load_settings

    settings = load_settings()
    set_up_logs(settings.log_level or usual_log_level)
    return settings


def run[T](command: Callable[[Tally], Awaitable[T]], prepare: bool = True) -> T:
    """Run a command that does its work and exits. `prepare` reads and indexes the warehouse first."""
    import asyncio

    from bot.wiring import open_tally

    async def main() -> T:
        async with open_tally(start(), lasting=False) as tally:
            if prepare:
                await tally.prepare()
            return await command(tally)

    with reporting_errors():
        return asyncio.run(main())


def print_json(data: Any) -> None:
    typer.echo(json.dumps(data, ensure_ascii=False, indent=2))
