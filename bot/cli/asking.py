"""`tally ask` and `tally chat`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.errors import TallyError
from bot.cli.running import Json, print_json, run

if TYPE_CHECKING:
    from agent.answer import Answer, FileFormat, Part
    from agent.question import Asker
    from bot.wiring import Tally

app = typer.Typer()
User = Annotated[
    str, typer.Option(help="The Slack id whose policy applies. Without it, someone in no group.")
]


@app.command()
def ask(
    question: str,
    as_json: Json = False,
    user: User = "",
    session: Annotated[str, typer.Option(help="Questions under one name continue one conversation.")] = "",
    save: Annotated[
        Path | None, typer.Option(help="Also write the result to a .csv, .xlsx or .png file.")
    ] = None,
) -> None:
    """Answer one question."""
    from agent.present.as_json import answer_as_json
    from agent.question import question_from
    from bot.terminal import print_answer

    if save and save.suffix.lower() not in (".csv", ".xlsx", ".png"):
        raise typer.BadParameter("must end in .csv, .xlsx or .png", param_hint="--save")

    async def command(tally: Tally) -> Answer:
        asker = _asker(tally, user)
        answer = await tally.analyst.answer(question_from("cli", question, asker, session))
        if as_json:
            print_json(answer_as_json(answer))
        else:
            print_answer(answer, tally.team)
        if save:
            await _save(tally, answer, asker, save)
        return answer

    if run(command).status == "failed":
        raise typer.Exit(1)


@app.command()
def chat(user: User = "") -> None:
    """Ask questions and follow-ups, one to a line. An empty line starts afresh; Ctrl-D leaves."""
    from agent.question import Question, new_id
    from bot.terminal import print_answer

    async def command(tally: Tally) -> None:
        session, last = new_id(), None
        while (line := _read_line()) is not None:
            if not line:
                session, last = new_id(), None
                continue
            choices: tuple[str, ...] = (*last.options, *last.suggestions) if last else ()
            text = {str(number): choice for number, choice in enumerate(choices, 1)}.get(line, line)
            last = await tally.analyst.answer(Question(text, _asker(tally, user), session))
            print_answer(last, tally.team)
            typer.echo()

    run(command)


def _asker(tally: Tally, user: str) -> Asker:
    from agent.question import Asker

    return Asker(user, time_zone=tally.team.time_zone)


def _read_line() -> str | None:
    import signal

    # asyncio turns Ctrl-C into a cancellation, which input() would not notice.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input("> ").strip()
    except EOFError, KeyboardInterrupt:
        return None
    finally:
        signal.signal(signal.SIGINT, previous)


async def _save(tally: Tally, answer: Answer, asker: Asker, path: Path) -> None:
    if not answer.parts:
        raise TallyError(f"There is no result to write to {path}.")
    for number, part in enumerate(answer.parts, 1):
        target = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        try:
            if path.suffix.lower() == ".png":
                await _save_chart(tally, answer, part, target)
            else:
                await _save_rows(tally, asker, part, target)
        except OSError as error:
            raise TallyError(f"{target} cannot be written: {error.strerror}.") from error


async def _save_chart(tally: Tally, answer: Answer, part: Part, path: Path) -> None:

    from agent.present.charts import draw_chart, plan_chart
    from agent.present.numbers import Style

    plan = plan_chart(part, Style(answer.language, tally.team.currency))
    if not plan:
        raise TallyError("This result has no shape to draw.")
    path.write_bytes(await draw_chart(plan))


async def _save_rows(tally: Tally, asker: Asker, part: Part, path: Path) -> None:
    import shutil

    from agent.present.exports import export

    file_format: FileFormat = "csv" if path.suffix.lower() == ".csv" else "xlsx"
    access = tally.warehouse.access(asker.member_ids)
    async with export(part.result, file_format, tally.warehouse, access, time_zone=asker.time_zone) as file:
        shutil.copyfile(file.path, path)
        if file.cut:
            typer.echo(f"{path} holds only the first {file.rows:,} rows.", err=True)
