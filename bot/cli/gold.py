"""`tally gold`: the review that curators do in Slack, from the command line."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.errors import TallyError
from bot.cli import evaluation
from bot.cli.running import Json, print_json, reporting_errors, run

if TYPE_CHECKING:
    from agent.gold.review.rulings import Ruling
    from bot.wiring import Tally

app = typer.Typer()
gold = typer.Typer(help="Review rated answers, and keep the verified queries.", no_args_is_help=True)
app.add_typer(gold, name="gold")
app.command("eval")(evaluation.evaluate)

Id = Annotated[str, typer.Argument(help="From `tally gold list` or `tally gold queue`.")]
Ids = Annotated[list[str], typer.Argument(help="From `tally gold list` or `tally gold queue`.")]
LISTED = ("id", "question", "sql", "status", "up", "down")
RATING = ("up", "down", "comments", "answered_question", "answer")


class Status(StrEnum):
    candidate = "candidate"
    verified = "verified"
    rejected = "rejected"
    suspended = "suspended"


@gold.command("import")
def import_file(path: Path, as_json: Json = False) -> None:
    """Add verified queries from JSON Lines or CSV with `question` and `sql`. A bad file changes nothing."""
    from agent.gold.files import read_gold_file

    with reporting_errors():
        queries = read_gold_file(path)
    report = _with_catalog(lambda tally: tally.gold.add_verified(queries))
    if as_json:
        print_json(asdict(report))
    else:
        typer.echo(f"Queries: {report.added} added, {report.updated} updated, {report.unchanged} unchanged.")


@gold.command()
def export(
    path: Annotated[
        Path | None, typer.Argument(help="A .jsonl, .json or .csv file. Standard output if left out.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Candidates and rejected entries too.")] = False,
    as_json: Json = False,
) -> None:
    """Write the verified queries in the form that `import` reads."""
    from agent.gold.entries import TRUSTED
    from agent.gold.files import write_gold_file

    suffix = path.suffix.lower() if path else ".json" if as_json else ".jsonl"
    if suffix not in (".jsonl", ".json", ".csv"):
        raise typer.BadParameter("must end in .jsonl, .json or .csv", param_hint="PATH")
    entries = [
        e for e in run(lambda tally: tally.gold.entries(), prepare=False) if everything or e.status in TRUSTED
    ]
    text = write_gold_file(entries, suffix)
    if path is None:
        typer.echo(text, nl=False)
        return
    with reporting_errors():
        _write(path, text)
    typer.echo(f"Entries written to {path}: {len(entries):,}.")


@gold.command("list")
def list_entries(status: Status | None = None, as_json: Json = False) -> None:
    """List the gold set."""
    items = run(lambda tally: tally.gold.queue.listing(), prepare=False)
    rows = [{name: getattr(item, name) for name in LISTED} for item in items if status in (None, item.status)]
    if as_json:
        print_json(rows)
        return
    _print_table(rows, ("id", "status", "up", "down", "question"), "The gold set has no such entries.")


@gold.command()
def queue(limit: Annotated[int, typer.Option(min=1)] = 50, as_json: Json = False) -> None:
    """List what waits for a curator, most asked first."""
    rows = [asdict(item) for item in run(lambda tally: tally.gold.queue.waiting(limit=limit), prepare=False)]
    if as_json:
        print_json(rows)
        return
    notes = [row | {"note": row["problem"] or "; ".join(row["comments"])} for row in rows]
    _print_table(notes, ("id", "reason", "asked", "up", "down", "question", "note"), "Nothing is waiting.")


@gold.command()
def show(entry_id: Id, as_json: Json = False) -> None:
    """Show an entry: its SQL, its slots, what voters said, and what it returns now."""
    from agent.present.text import printable

    details = _with_catalog(lambda tally: _details(tally, entry_id))
    if as_json:
        print_json(details)
        return
    for name, value in details.items():
        text = "\n".join(value) if isinstance(value, tuple) else str(value)
        if text:
            separator = "\n" if "\n" in text else " "
            typer.echo(f"{_heading(name)}:{separator}{printable(text)}")


@gold.command()
def verify(entry_ids: Ids) -> None:
    """Verify entries, or approve proposed terms. The SQL must run."""
    _rule_on(entry_ids, approve=True)


@gold.command()
def reject(entry_ids: Ids) -> None:
    """Reject entries or proposed terms. Rejected SQL is not reused."""
    _rule_on(entry_ids, approve=False)


@gold.command()
def edit(
    entry_id: Id,
    sql: Annotated[str, typer.Option(help="The right query. It must run.")],
    question: Annotated[str | None, typer.Option(help="Other words for the question.")] = None,
    headline: Annotated[str | None, typer.Option(help='Such as "Revenue was {revenue:money}".')] = None,
) -> None:
    """Correct an entry's SQL and verify the result. The old SQL is rejected."""
    changes: dict[str, Any] = {"sql": sql, "question": question, "headline": headline}
    _announce(_with_catalog(lambda tally: tally.gold.review.edit(entry_id, **changes)))


@gold.command()
def reword(entry_id: Id, question: str) -> None:
    """Change an entry's question."""
    _announce(_with_catalog(lambda tally: tally.gold.review.reword(entry_id, question)))


@gold.command()
def undo(entry_id: Id) -> None:
    """Take back the last change to an entry."""
    run(lambda tally: tally.gold.review.undo(entry_id), prepare=False)
    typer.echo(f"Undid the last change to {entry_id}.")


@gold.command()
def check(as_json: Json = False) -> None:
    """Suspend verified queries that no longer run, and restore those that do. Exits 1 if any is suspended."""

    async def suspended(tally: Tally) -> list[dict[str, Any]]:
        await tally.gold.check_everything()
        return [asdict(item) for item in await tally.gold.queue.listing() if item.status == "suspended"]

    rows = _with_catalog(suspended)
    if as_json:
        print_json(rows)
    else:
        _print_table(rows, ("id", "question", "problem"), "Every verified query runs.")
    raise typer.Exit(1 if rows else 0)


def _with_catalog[T](command: Callable[[Tally], Awaitable[T]]) -> T:
    """Review needs the warehouse's catalog, and not the index."""

    async def prepared(tally: Tally) -> T:
        await tally.warehouse.refresh()
        return await command(tally)

    return run(prepared, prepare=False)


def _rule_on(entry_ids: Sequence[str], *, approve: bool) -> None:
    async def rule(tally: Tally) -> None:
        glossary, review = tally.knowledge.glossary, tally.gold.review
        terms = {proposal.id for proposal in await glossary.proposals()}
        for entry_id in entry_ids:
            if entry_id in terms:
                await (glossary.approve if approve else glossary.reject)(entry_id)
                typer.echo(f"The term {entry_id} is {'approved' if approve else 'rejected'}.")
            else:
                _announce(await (review.verify if approve else review.reject)(entry_id))

    _with_catalog(rule)


def _announce(ruling: Ruling) -> None:
    typer.echo(f"{ruling.entry.id} is {ruling.entry.status.replace('candidate', 'a candidate')}.")
    if ruling.wrong_answers:
        typer.echo(f"These answers used the wrong SQL: {', '.join(ruling.wrong_answers)}")


async def _details(tally: Tally, entry_id: str) -> dict[str, Any]:
    entry = await tally.gold.review.get(entry_id)
    item = await tally.gold.queue.item(entry_id)
    rating = {name: getattr(item, name) for name in RATING if item}
    about = {"id": entry_id, "question": entry.question, "status": entry.status, "sql": entry.sql}
    return about | {"replays_as": tally.gold.describe_slots(entry)} | rating | await _preview(tally, entry_id)


async def _preview(tally: Tally, entry_id: str) -> dict[str, str]:
    from agent.present.numbers import Style
    from agent.present.tables import as_text, lay_out
    from agent.warehouse.errors import QueryError

    try:
        results = await tally.gold.review.preview(entry_id)
    except QueryError as error:
        return {"problem": str(error)}
    grids = [lay_out(result, Style(currency=tally.team.currency), max_rows=10) for result in results]
    return {"result": "\n\n".join(f"{as_text(grid)}\n{grid.left_out}".strip("\n") for grid in grids)}


def _print_table(rows: Sequence[dict[str, Any]], columns: Sequence[str], if_empty: str) -> None:
    from tabulate import tabulate

    from agent.present.text import one_line, shorten

    cells = [[shorten(one_line(str(row[name])), 80) for name in columns] for row in rows]
    typer.echo(tabulate(cells, list(map(_heading, columns)), disable_numparse=True) if rows else if_empty)


def _heading(name: str) -> str:
    return name.upper() if name in ("id", "sql") else name.replace("_", " ").capitalize()


def _write(path: Path, text: str) -> None:
    try:
        # Without the byte-order mark, Excel misreads a CSV file's accents.
        path.write_text(text, encoding="utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8")
    except OSError as error:
        raise TallyError(f"{path} cannot be written: {error.strerror}.") from error
