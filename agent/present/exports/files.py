"""A whole result as a file, for someone who may see it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.answer import FileFormat
from agent.present.exports.spreadsheets import EXCEL_ROWS, CsvSheet, XlsxSheet
from agent.present.numbers import Style, format_number
from agent.present.phrases import say
from agent.warehouse.gate import Access, Warehouse
from agent.warehouse.result import Result, Row


@dataclass(frozen=True)
class ExportedFile:
    path: Path
    rows: int
    cut: bool  # the query has more rows than these
    note: str  # what the file lacks, in a sentence or two; empty if it is whole


@asynccontextmanager
async def export(
    result: Result,
    file_format: FileFormat,
    warehouse: Warehouse,
    access: Access,
    time_zone: str = "UTC",
    language: str = "en",
) -> AsyncIterator[ExportedFile]:
    """The file exists until the block ends. Raises QueryError if `access` does not cover the query."""
    query = warehouse.check(result.sql, access)
    with TemporaryDirectory(prefix="tally-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, f"result.{file_format}")
        write = partial(_write, path, warehouse.limits.export_rows, time_zone, Style(language))
        # Stored rows passed the asker's row filters, which need not be this person's.
        if result.truncated or query.groups != result.groups:
            yield await warehouse.stream(result.sql, access, write, time_zone=time_zone)
        else:
            yield await asyncio.to_thread(write, result.columns, result.rows)


def _write(
    path: Path, limit: int, time_zone: str, style: Style, columns: tuple[str, ...], rows: Iterable[Row]
) -> ExportedFile:
    is_xlsx, rest, note = path.suffix == ".xlsx", iter(rows), ""
    sheet = (XlsxSheet if is_xlsx else CsvSheet)(path, time_zone)
    try:
        count = sheet.write(columns, islice(rest, min(limit, EXCEL_ROWS) if is_xlsx else limit))
        cut = next(rest, None) is not None
        note = _describe_cuts(count, cut, sheet.shortened, style)
    finally:
        sheet.close(note)
    # The name still says so when the file is passed on without its message.
    path = path.rename(path.with_stem(f"result-first-{count}-rows")) if cut else path
    return ExportedFile(path, count, cut, note)


def _describe_cuts(count: int, cut: bool, shortened: int, style: Style) -> str:
    cuts, rows = [], format_number(count, style)
    if cut:
        cuts.append(say(style.language, "The file holds only the first {rows} rows.", rows=rows))
    if shortened:
        cuts.append(say(style.language, "Values too long for a spreadsheet cell are shortened."))
    return " ".join(cuts)
