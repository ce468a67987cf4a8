"""The `tally` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc

import typer

from bot.cli import asking, demo, gold, knowledge, records, serving, setup

app = typer.Typer(
    help="Answer a team's questions from its SQL database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (demo, serving, asking, knowledge, gold, records, setup):
    app.add_typer(commands.app)


@app.callback()
def collect_garbage_seldom() -> None:
    # At Python's defaults, collecting during imports and at exit is a third of a short command's time,
    # and a server's questions in flight outlive several collections and bring on full ones.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
