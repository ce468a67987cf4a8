"""Commands that build what Tally knows, and look into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.errors import TallyError
from bot.cli.running import Json, print_json, run

if TYPE_CHECKING:
    from agent.knowledge.terms import Term
    from agent.knowledge.vectors import Progress
    from bot.wiring import Tally

app = typer.Typer()
glossary = typer.Typer(help="The team's terms.", no_args_is_help=True)
docs = typer.Typer(help="Documents that definitions are answered from.", no_args_is_help=True)
dbt = typer.Typer(help="What a dbt project knows.", no_args_is_help=True)
app.add_typer(glossary, name="glossary")
app.add_typer(docs, name="docs")
app.add_typer(dbt, name="dbt")


@app.command()
def index(
    full: Annotated[bool, typer.Option("--full", help="Read every table again.")] = False,
    as_json: Json = False,
) -> None:
    """Bring the index of tables and values up to date."""

    async def command(tally: Tally) -> None:
        with progress_bars() as progress:
            report = await tally.knowledge.index(progress, full=full)
        suspended = await tally.gold.check_schema()
        if as_json:
            return print_json(asdict(report) | {"suspended": len(suspended)})
        _say(f"Tables: {report.tables:,} ({report.changed:,} changed, {report.removed:,} removed).")
        _say(f"Values: {report.values:,}. Texts embedded: {report.embedded:,}.")
        if report.unreadable:
            _say(f"Values could not be read from: {', '.join(report.unreadable)}.")
        if report.embedding_problem:
            _say(f"{report.embedding_problem} Meanwhile search uses keywords only.")
        if report.broken_terms:
            _say(f"Terms whose SQL no longer fits the tables: {', '.join(report.broken_terms)}.")
        if suspended:
            _say(f"Verified queries that no longer run: {len(suspended)}. See `tally gold list`.")
        return None

    run(command, prepare=False)


@app.command()
def search(
    query: str,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many tables to list.")] = 10,
    user: Annotated[
        list[str] | None, typer.Option(help="A Slack user or user-group id whose policy applies.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the tables, values, terms, passages and examples that a question finds."""

    members = frozenset(user or ())
    found = run(lambda tally: tally.knowledge.search(query, tally.warehouse.access(members), limit))
    if as_json:
        return print_json(found)
    for kind, items in found.items():
        lines = [item if isinstance(item, str) else " · ".join(filter(None, item.values())) for item in items]
        if lines:
            _say(f"{kind.capitalize()}:", *(f"  {line}" for line in lines))
    return None


@glossary.command("import")
def import_glossary(file: Path) -> None:
    """Add the terms of a CSV or YAML file. A term replaces an older one of the same name."""

    async def command(tally: Tally) -> None:
        await tally.warehouse.refresh()
        report = await tally.knowledge.glossary.import_file(file)
        await _embed(tally)
        _say(f"Terms: {report.added:,} added, {report.changed:,} changed, {report.unchanged:,} unchanged.")

    run(command, prepare=False)


@glossary.command("export")
def export_glossary(
    file: Annotated[
        Path | None, typer.Argument(help="A .csv or .yaml file. Without it, YAML is printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the glossary in a form that `import` reads."""
    from agent.knowledge.glossary_files import as_yaml, write_terms

    async def command(tally: Tally) -> None:
        terms = await tally.knowledge.glossary.all()
        if file:
            write_terms(file, terms)
        if as_json:
            print_json([term.as_dict() for term in terms])
        else:
            typer.echo(f"Terms written to {file}: {len(terms):,}." if file else as_yaml(terms))

    run(command, prepare=False)


@glossary.command("list")
def list_glossary(as_json: Json = False) -> None:
    """List the terms."""
    terms = run(lambda tally: tally.knowledge.glossary.all(), prepare=False)
    if as_json:
        return print_json([term.as_dict() for term in terms])
    return _say(*map(_term_line, terms) if terms else ["The glossary is empty."])


@glossary.command("remove")
def remove_term(name: str) -> None:
    """Remove a term."""

    async def command(tally: Tally) -> None:
        if not await tally.knowledge.glossary.remove(name):
            raise TallyError(f"The glossary has no term “{name}”.")
        _say(f"Removed “{name}”.")

    run(command, prepare=False)


@glossary.command()
def propose(name: str, definition: str, sql: str = "") -> None:
    """Propose a term. It counts once it is approved."""
    from agent.knowledge.terms import Term

    term = Term(name.strip(), definition.strip(), sql=sql.strip())
    _say(run(lambda tally: tally.knowledge.glossary.propose(term, "command line"), prepare=False))


@glossary.command()
def proposals(as_json: Json = False) -> None:
    """List the terms that wait for approval."""
    waiting = run(lambda tally: tally.knowledge.glossary.proposals(), prepare=False)
    if as_json:
        return print_json([{"id": p.id, "by": p.by, **p.term.as_dict()} for p in waiting])
    return _say(*[f"{p.id}  from {p.by}  {_term_line(p.term)}" for p in waiting] or ["No terms are waiting."])


@glossary.command()
def approve(proposal: str) -> None:
    """Put a proposed term into the glossary."""

    async def command(tally: Tally) -> None:
        await tally.warehouse.refresh()
        _decided("Approved", proposal, await tally.knowledge.glossary.approve(proposal))

    run(command, prepare=False)


@glossary.command()
def reject(proposal: str) -> None:
    """Discard a proposed term."""

    async def command(tally: Tally) -> None:
        _decided("Rejected", proposal, await tally.knowledge.glossary.reject(proposal))

    run(command, prepare=False)


@docs.command("import")
def import_documents(paths: list[Path]) -> None:
    """Add Markdown and text files, or folders of them. A document replaces an older one of the same name."""

    async def command(tally: Tally) -> None:
        await tally.warehouse.refresh()
        sizes = await tally.knowledge.documents.import_files(paths)
        embedded = await _embed(tally)
        _say(f"Documents: {len(sizes):,}. Passages: {sum(sizes.values()):,}. Texts embedded: {embedded:,}.")

    run(command, prepare=False)


@docs.command("list")
def list_documents(as_json: Json = False) -> None:
    """List the documents."""
    sizes = run(lambda tally: tally.knowledge.documents.sizes(), prepare=False)
    if as_json:
        return print_json([{"name": name, "passages": count} for name, count in sizes.items()])
    lines = [f"{name}  passages: {count}" for name, count in sizes.items()]
    return _say(*lines or ["There are no documents."])


@docs.command("remove")
def remove_document(name: str) -> None:
    """Remove a document."""

    async def command(tally: Tally) -> None:
        if not await tally.knowledge.documents.remove(name):
            raise TallyError(f"There is no document “{name}”. See `tally docs list`.")
        _say(f"Removed {name}.")

    run(command, prepare=False)


@dbt.command("import")
def import_manifest(manifest: Path) -> None:
    """Take descriptions, relationships and accepted values from dbt's manifest.json."""
    from agent.knowledge.dbt import read_manifest

    async def command(tally: Tally) -> None:
        project = read_manifest(manifest, await tally.warehouse.refresh())
        notes = project.annotations
        await tally.knowledge.annotations.replace(f"dbt:{project.name}", notes)
        await _embed(tally)
        _say(
            f"Tables: {project.tables:,}. Descriptions: {sum(bool(note.description) for note in notes):,}. "
            f"Relationships: {sum(bool(note.reference) for note in notes):,}. "
            f"Lists of accepted values: {sum(bool(note.accepted_values) for note in notes):,}."
        )
        if project.not_found:
            _say(f"Not in the warehouse: {', '.join(project.not_found)}.")

    run(command, prepare=False)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    bars = Progress(console=Console(stderr=True))

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            bars.start()
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        yield show
    finally:
        if tasks:
            bars.stop()


async def _embed(tally: Tally) -> int:
    from agent.knowledge.embedding import EmbeddingFailed

    try:
        with progress_bars() as progress:
            return await tally.knowledge.embed(progress)
    except EmbeddingFailed as error:
        typer.echo(f"{error} Meanwhile search uses keywords only.", err=True)
        return 0


def _decided(verdict: str, proposal: str, term: Term | None) -> None:
    if term is None:
        raise TallyError(f"No proposal has the id {proposal}. See `tally glossary proposals`.")
    _say(f"{verdict} “{term.name}”.")


def _term_line(term: Term) -> str:
    from agent.knowledge.context import term_text

    return term_text(term).removeprefix("- ")


def _say(*lines: str) -> None:
    from agent.present.text import printable

    typer.echo(printable("\n".join(lines)))
