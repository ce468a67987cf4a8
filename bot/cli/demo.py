"""`tally demo`."""

import typer

from bot.cli.running import reporting_errors, start

app = typer.Typer()


@app.command()
def demo() -> None:
    """Try Tally in your browser, on a sample shop or your own database. Needs no key and no Slack."""
    import asyncio

    from bot.demo import run_demo

    with reporting_errors():
        asyncio.run(run_demo(start()))
