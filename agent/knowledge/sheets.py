"""Tables as people and their spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from agent.errors import TallyError

MAX_FILE_BYTES = 20_000_000
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
# Spreadsheets run a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@]")

Columns = Mapping[str, Collection[str]]  # each column's name, and the other headings that mean it


class BadFile(TallyError):
    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}, line {line}: {problem}")


@dataclass(frozen=True)
class SheetRow:
    line: int
    cells: Mapping[str, str]  # has every known column; empty where the file has none


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise TallyError(f"{path} is larger than {max_bytes // 1_000_000} MB. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TallyError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadFile(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        line = text[: text.index("\0")].count("\n") + 1
        raise BadFile(path, line, "this is not UTF-8 text. Save the file as UTF-8.")
    return text


def column_named(heading: str, columns: Columns) -> str | None:
    plain = re.sub(r"[\W_]+", " ", heading).strip().casefold()
    named = (name for name, others in columns.items() if plain in (name.replace("_", " "), *others))
    return next(named, None)


def read_sheet(path: Path, columns: Columns, required: Collection[str]) -> list[SheetRow]:
    """The rows under the first line that names the required columns. Unknown columns are ignored."""
    lines = io.StringIO(read_text(path)).readlines()
    start, separator = _find_header(path, lines, columns, required)
    records = _records(path, lines[start:], separator, start)
    header_line, headings = next(records)
    names = [column_named(heading, columns) for heading in headings]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise BadFile(path, header_line, f"two columns both mean “{repeated[0]}”. Remove one.")
    return [
        _row(path, line, cells, names, columns) for line, cells in records if any(cells) and cells != headings
    ]


def write_sheet(headings: list[str], rows: list[list[str]]) -> str:
    output = io.StringIO()
    safe = [["'" + cell if FORMULA.match(cell) else cell for cell in row] for row in rows]
    csv.writer(output, lineterminator="\n").writerows([headings, *safe])
    return output.getvalue()


def _find_header(
    path: Path, lines: list[str], columns: Columns, required: Collection[str]
) -> tuple[int, str]:
    filled = [(number, line) for number, line in enumerate(lines) if line.strip()]
    for number, line in filled[:LINES_ABOVE_HEADER]:
        for separator in SEPARATORS:
            headings = line.split(separator)
            if {column_named(heading, columns) for heading in headings} >= set(required):
                return number, separator
    wanted = " and ".join(f"“{name}”" for name in required)
    raise BadFile(path, filled[0][0] + 1 if filled else 1, f"expected a header with the columns {wanted}.")


def _records(path: Path, lines: list[str], separator: str, offset: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for cells in reader:
            yield line, [_unescape(cell.strip()) for cell in cells]
            line = offset + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(path, line, f"this row cannot be read ({error}). Check its quotation marks.") from error


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _row(path: Path, line: int, cells: list[str], names: list[str | None], columns: Columns) -> SheetRow:
    if any(cells[len(names) :]):
        problem = f"this row has {len(cells)} cells and the header has {len(names)}."
        raise BadFile(path, line, f"{problem} Put quotation marks around text that holds the separator.")
    found = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    return SheetRow(line, dict.fromkeys(columns, "") | found)
