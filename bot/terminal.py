"""An answer in the terminal."""

from collections.abc import Iterable

import typer

from agent.answer import Answer, Part
from agent.present.numbers import Style
from agent.present.phrases import say
from agent.present.tables import as_text, lay_out
from agent.present.text import printable
from agent.team import Team

ROWS_SHOWN = 30


def print_answer(answer: Answer, team: Team) -> None:
    if not answer.parts:
        typer.secho(printable(answer.text), fg="red" if answer.status == "failed" else None)
    for part in answer.parts:
        _print_part(part, Style(answer.language, team.currency))
    for number, choice in enumerate((*answer.options, *answer.suggestions), 1):
        typer.echo(f"  {number}. {printable(choice)}")
    verified = [f"✓ {say(answer.language, 'Verified')}"] if answer.verified else []
    _print_aside([*answer.assumed, *verified])


def _print_part(part: Part, style: Style) -> None:
    typer.secho(printable(part.headline), bold=True)
    grid = lay_out(part.result, style, max_rows=ROWS_SHOWN)
    if grid.rows:
        typer.echo(f"\n{as_text(grid)}\n")
    for note in filter(None, (grid.left_out, *part.notes)):
        typer.echo(printable(note))
    _print_aside([part.result.sql])


def _print_aside(lines: Iterable[str]) -> None:
    for line in lines:
        typer.secho(printable(line), dim=True)
