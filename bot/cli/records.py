"""`tally trace` and `tally erase`: what Tally has kept about questions and people."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.errors import TallyError
from bot.cli.running import Json, print_json, run

if TYPE_CHECKING:
    from bot.wiring import Tally

app = typer.Typer()


@app.command()
def trace(answer_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Print how an answer was made: what was retrieved, and each prompt, tool call, query and check."""

    async def command(tally: Tally) -> dict[str, Any]:
        answer, steps = await tally.history.get(answer_id), await tally.history.trace(answer_id)
        if not answer:
            raise TallyError(
                f"No answer has the id {answer_id}. Traces are kept for {tally.history.keep_days} days."
            )
        facts = {name: getattr(answer, name) for name in ("id", "asker", "question", "status", "text")}
        return facts | vars(answer.usage) | {"steps": steps}

    found = run(command, prepare=False)
    if as_json:
        return print_json(found)
    steps = found.pop("steps")
    _print_facts(found, indent="")
    for step in steps:
        typer.secho(f"\n{step.pop('step')} ({step.pop('ms')} ms)", bold=True)
        detail = step.pop("detail", {})
        _print_facts(step | (detail if isinstance(detail, dict) else {"result": detail}), indent="  ")
    return None


def _print_facts(facts: dict[str, Any], indent: str) -> None:
    from agent.present.text import printable

    for name, value in facts.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        typer.echo(f"{indent}{name}: " + printable(text).replace("\n", f"\n{indent}  "))


@app.command()
def erase(user: Annotated[str, typer.Argument(help="A Slack user id.")]) -> None:
    """Erase a person's questions, answers, votes, preferences and schedules. Verified queries stay."""
    from agent.schedules.timetable import Timetable
    from handlers.inbox.table import Inbox

    async def command(tally: Tally) -> int:
        await Timetable(tally.store).erase(user)
        await Inbox(tally.store).erase(user)
        await tally.gold.erase(user)
        await tally.knowledge.preferences.forget(user, None)
        sessions = await tally.history.erase_asker(user)
        await tally.analyst.memory.drop(sessions)
        return len(sessions)

    if not user.strip():
        raise typer.BadParameter("is empty", param_hint="USER")
    typer.echo(f"Erased the data of {user}. Answers erased: {run(command, prepare=False)}.")
