"""Rows as CSV and XLSX files that open in Excel, written one row at a time. No cell is ever a formula."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from agent.present.as_json import as_json, plain_value
from agent.present.columns import is_finite, is_number, is_quotient
from agent.present.numbers import format_interval
from agent.warehouse.result import Row

EXCEL_ROWS = 1_048_575  # below the header
EXCEL_CELL_LENGTH = 32_767
_EXCEL_DIGITS = 15
_AS_EXCEL = Context(prec=_EXCEL_DIGITS)
_FIRST_EXCEL_DAY = date(1900, 3, 1).toordinal()
_CSV_WRITES_WELL = {int, date, type(None)}
_ROWS_MEASURED = 200  # for the widths of the columns
_FORMATS = {
    int: "0",  # the General format shows twelve digits as 1.23E+11
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_STARTS_A_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_DATE_AS_TEXT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,3})?)?")


class _Sheet:
    """Is written once, and closed with a note on what is missing from it."""

    def __init__(self, time_zone: str) -> None:
        self.shortened = 0  # cells longer than Excel can hold
        self._zone = ZoneInfo(time_zone)

    def _local(self, value: Any) -> Any:
        """Excel knows no time zones, so a moment is written as the reader's clock shows it."""
        if isinstance(value, datetime) and value.tzinfo:
            with suppress(OverflowError):  # the first and last days of the calendar
                return value.astimezone(self._zone).replace(tzinfo=None)
        return value

    def _text(self, value: Any) -> str:
        text = _as_text(value)
        if len(text) < EXCEL_CELL_LENGTH // 2:
            return text
        units = text.encode("utf-16-le", "replace")  # as Excel counts
        if len(units) < 2 * EXCEL_CELL_LENGTH:
            return text
        self.shortened += 1
        return units[: 2 * (EXCEL_CELL_LENGTH - 2)].decode("utf-16-le", "ignore") + "…"


class CsvSheet(_Sheet):
    def __init__(self, path: Path, time_zone: str) -> None:
        super().__init__(time_zone)
        # Without the byte order mark, Excel reads the file in the machine's legacy encoding.
        self._file = path.open("w", encoding="utf-8-sig", errors="replace", newline="")

    def write(self, header: Row, rows: Iterable[Row]) -> int:
        writer, count = csv.writer(self._file), 0
        writer.writerow(map(self._cell, header))
        for row in rows:
            writer.writerow([cell if type(cell) in _CSV_WRITES_WELL else self._cell(cell) for cell in row])
            count += 1
        return count

    def close(self, note: str) -> None:
        self._file.close()  # a note would be read as one more row

    def _cell(self, value: Any) -> str:
        text = self._text(self._local(value))
        if not _STARTS_A_FORMULA.match(text) or is_finite(value) or _NEGATIVE_NUMBER.fullmatch(text):
            return text
        return "'" + text


class XlsxSheet(_Sheet):
    def __init__(self, path: Path, time_zone: str) -> None:
        from xlsxwriter import Workbook

        super().__init__(time_zone)
        self._book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
        self._sheet = self._book.add_worksheet("Result")
        self._formats = {kind: self._book.add_format({"num_format": text}) for kind, text in _FORMATS.items()}
        self._at = 0

    def write(self, header: Row, rows: Iterable[Row]) -> int:
        rest = iter(rows)
        first = list(islice(rest, _ROWS_MEASURED))
        self._write_header(header, first)
        for row in chain(first, rest):
            self._at += 1
            for column, value in enumerate(row):
                if value is not None:
                    self._write(column, _read_date(value) if isinstance(value, str) else self._local(value))
        if header:
            self._sheet.autofilter(0, 0, self._at, len(header) - 1)
        return self._at

    def close(self, note: str) -> None:
        if note:
            self._book.add_worksheet("Note").write_string(0, 0, note)
        self._book.close()

    def _write_header(self, header: Row, rows: list[Row]) -> None:
        bold = self._book.add_format({"bold": True, "bottom": 1})
        self._sheet.freeze_panes(1, 0)
        for column, values in enumerate(zip(header, *rows, strict=True)):
            width = max(8, *(len(_as_text(self._local(value))) for value in values))
            self._sheet.set_column(column, column, min(width + 4, 60))
            self._write_text(column, values[0], bold)

    def _write(self, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self._sheet.write_boolean(self._at, column, value)
        elif is_number(value) and _is_excel_number(value):
            whole = self._formats[int] if value == int(value) and -1e15 < value < 1e15 else None
            self._sheet.write_number(self._at, column, float(value), whole)
        elif _is_excel_time(value):
            self._sheet.write_datetime(self._at, column, value, self._formats[type(value)])
        else:
            self._write_text(column, value)

    def _write_text(self, column: int, value: Any, *cell_format: Any) -> None:
        text = self._text(value).encode(errors="replace").decode()
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own markup and copies it into the sheet unescaped.
            self._sheet.write_rich_string(self._at, column, text[0], text[1], text[2:], *cell_format)
        else:
            self._sheet.write_string(self._at, column, text, *cell_format)


def _as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() | date() | time():
            return str(value)
        case Decimal():
            return f"{value:f}"
        case timedelta():
            return _as_clock(value) if value >= timedelta(0) else format_interval(value)
        case list() | tuple() | dict():
            return as_json(value)
    return str(plain_value(value))


def _as_clock(interval: timedelta) -> str:
    hours, rest = divmod(interval, timedelta(hours=1))
    return f"{hours}:{str(rest).removeprefix('0:')}"


def _read_date(text: str) -> date | str:
    """SQLite keeps dates as text."""
    if found := _DATE_AS_TEXT.fullmatch(text):
        with suppress(ValueError):
            return (datetime if found[1] else date).fromisoformat(text)
    return text


def _is_excel_number(value: int | float | Decimal) -> bool:
    """Excel keeps fifteen digits and silently zeroes the rest."""
    if isinstance(value, int):
        return abs(value) < 10**_EXCEL_DIGITS
    if isinstance(value, float) or not value.is_finite():
        return is_finite(value)
    is_in_range = -300 < value.adjusted() < _EXCEL_DIGITS
    return is_in_range and (_AS_EXCEL.plus(value) == value or is_quotient(value))


def _is_excel_time(value: Any) -> bool:
    if type(value) is timedelta:
        return value >= timedelta(0)
    if type(value) not in (date, datetime, time) or getattr(value, "tzinfo", None):
        return False
    return isinstance(value, time) or value.toordinal() >= _FIRST_EXCEL_DAY
