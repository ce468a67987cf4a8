"""`tally eval`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.errors import TallyError
from bot.cli.running import Json, print_json, run

if TYPE_CHECKING:
    from agent.gold.evaluation.report import Outcome, Setup
    from bot.wiring import Tally


def evaluate(
    file: Annotated[Path | None, typer.Argument(help="A questions file. The gold set if left out.")] = None,
    database: Annotated[
        str | None, typer.Option(help="Only the file's questions about this database.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Only these. Repeat it, or use commas.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Only this many, drawn at random.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sample.")] = 0,
    at_once: Annotated[int, typer.Option(min=1, max=500, help="How many questions are in flight.")] = 4,
    hints: Annotated[bool, typer.Option(help="Add each question's hint after it.")] = True,
    judge: Annotated[bool, typer.Option(help="Have the model grade answers that are only words.")] = False,
    user: Annotated[str, typer.Option(help="The Slack id whose policy applies.")] = "",
    min_accuracy: Annotated[float, typer.Option(min=0, max=1, help="Exit 1 below this, such as 0.9.")] = 0,
    history: Annotated[bool, typer.Option("--history", help="List earlier runs instead.")] = False,
    as_json: Json = False,
) -> None:
    """Ask questions whose answers are known, and score the results. Exits 1 on a regression."""
    if history:
        return _print_history(as_json)
    from agent.gold.evaluation.cases import choose, gold_cases, read_cases
    from agent.gold.evaluation.report import record_run
    from agent.gold.evaluation.running import Examiner
    from agent.question import Asker

    wanted = " ".join(ids or ()).replace(",", " ").split()

    async def examine(tally: Tally) -> dict[str, Any]:
        setup = _setup(tally, file, user, hints)
        asker = Asker(user, time_zone=tally.team.time_zone)
        known = read_cases(file) if file else []
        await tally.prepare()
        if not file:
            access = tally.warehouse.access(asker.member_ids)
            known = await gold_cases(tally.gold, access, asker.today(), wanted, sample, seed)
        chosen = choose(known, database, wanted, sample, seed)
        examiner, started = Examiner(tally.analyst, tally.warehouse, asker, hints, judge), time.perf_counter()
        with _progress(total=sum(len(conversation.turns) for conversation in chosen)) as advance:
            outcomes = await examiner.run(chosen, at_once, advance)
        return await record_run(tally.store, setup, outcomes, time.perf_counter() - started)

    return _finish(run(examine, prepare=False), min_accuracy, as_json)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[Outcome], None]]:
    """A bar in a terminal. A log gets a line for each question, which also outlives an interrupted run."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, done = Console(stderr=True), count(1)
    if not console.is_terminal:
        yield lambda outcome: typer.echo(f"{next(done)}/{total} {outcome.id} {outcome.verdict}", err=True)
        return
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True
    ) as bar:
        task = bar.add_task("Asking", total=total)
        yield lambda _: bar.advance(task)


def _setup(tally: Tally, file: Path | None, user: str, hints: bool) -> Setup:
    from agent.gold.evaluation.report import Setup

    if not (consultant := tally.analyst.consultant):
        raise TallyError(
            "An evaluation needs a model. Set TALLY_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL."
        )
    suite = file.name if file else "gold set"
    suite += (f" as {user}" if user else "") + ("" if hints else " without hints")
    prices = (tally.settings.input_price, tally.settings.output_price)
    return Setup(suite, consultant.model.name, consultant.prompts.hash, prices if any(prices) else None)


def _finish(report: dict[str, Any], min_accuracy: float, as_json: bool) -> None:
    from agent.gold.evaluation.text import describe_run
    from agent.present.text import printable

    if as_json:
        print_json(report)
    else:
        typer.echo(printable(describe_run(report)))
    nothing_graded = not report["graded"] and not report["judge"]["judged"]
    if report["regressions"] or nothing_graded or (report["accuracy"] or 0) < min_accuracy:
        raise typer.Exit(1)


def _print_history(as_json: bool) -> None:
    from agent.gold.evaluation.report import past_runs
    from agent.gold.evaluation.text import describe_history

    reports = run(lambda tally: past_runs(tally.store), prepare=False)
    if as_json:
        return print_json(reports)
    return typer.echo(describe_history(reports))
