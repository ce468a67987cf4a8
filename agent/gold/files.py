"""Gold files: JSON Lines, a JSON list, or a table."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from dateutil.parser import parse
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from agent.answer import ChartKind
from agent.errors import TallyError, explain_invalid
from agent.gold.entries import TRUSTED, Entry, Status
from agent.gold.importing import VerifiedQuery
from agent.knowledge.sheets import BadFile, Columns, column_named, read_sheet, read_text, write_sheet

FIELDS = ("question", "sql", "headline", "chart", "asked_on", "language", "status")
COLUMNS: Columns = dict.fromkeys(FIELDS, ()) | {"question": ("prompt",), "sql": ("query", "sql query")}
BETWEEN_VALUES = re.compile(r"[\s,]*")


def _day(value: object) -> date:
    """Any spelling that reads only one way."""
    text = str(value).strip()
    day_first = not re.match(r"\d{4}", text)
    try:
        one = parse(text, dayfirst=day_first, default=datetime(2000, 1, 1))
        if one.date() == parse(text, default=datetime(2001, 3, 3)).date():
            return one.date()
    except ValueError, OverflowError:
        pass
    raise ValueError(f"write the date {value} with the year first, as in 2025-03-31")


Queries = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Record(BaseModel):
    """An object or a row of a file. A blank or null field counts as left out."""

    model_config = ConfigDict(str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v not in ("", None)} if isinstance(given, dict) else given


class GoldRecord(Record):
    question: Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
    sql: Queries = []  # of several acceptable queries, the first is verified
    headline: str = ""
    chart: Annotated[ChartKind | None, Lowered] = None
    asked_on: Annotated[date | None, BeforeValidator(_day)] = None
    language: Annotated[str, Lowered, Field(pattern=r"^[a-z]{2,3}$")] = "en"
    status: Annotated[Status, Lowered] = "verified"


def read_gold_file(path: Path) -> list[VerifiedQuery]:
    queries = []
    for line, record in read_records(path, GoldRecord, COLUMNS):
        if not record.sql and record.status in TRUSTED:
            raise BadFile(path, line, "this question has no “sql”.")
        details: dict[str, Any] = record.model_dump() | {"sql": next(iter(record.sql), "")}
        queries.append(VerifiedQuery(**details, source=f"{path}, line {line}"))
    return queries


def write_gold_file(entries: Sequence[Entry], suffix: str) -> str:
    rows = [[str(getattr(entry, name) or "") for name in FIELDS] for entry in entries]
    if suffix == ".csv":
        return write_sheet(list(FIELDS), rows)
    records = [{name: cell for name, cell in zip(FIELDS, row, strict=True) if cell} for row in rows]
    if suffix == ".json":
        return json.dumps(records, ensure_ascii=False, indent=2) + "\n"
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_records[R: Record](path: Path, model: type[R], columns: Columns) -> Iterator[tuple[int, R]]:
    """Each record with the line that it starts on."""
    for line, fields in _read_fields(path, columns):
        try:
            yield line, model.model_validate(fields)
        except ValidationError as error:
            raise BadFile(path, line, explain_invalid(error)) from error


def _read_fields(path: Path, columns: Columns) -> Iterator[tuple[int, dict[str, Any]]]:
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise TallyError(f"{path} is a workbook. Save it as CSV.")
    if path.suffix.lower() in (".csv", ".tsv"):
        yield from ((row.line, dict(row.cells)) for row in read_sheet(path, columns, ("question", "sql")))
        return
    for line, value in _json_values(path, read_text(path)):
        if not isinstance(value, dict):
            raise BadFile(path, line, 'expected an object such as {"question": "…", "sql": "…"}.')
        yield line, {column_named(key, columns) or key: field for key, field in value.items()}


def _json_values(path: Path, text: str) -> Iterator[tuple[int, object]]:
    """Values one after another, on any number of lines, with or without a list around them."""
    is_list = text.lstrip().startswith("[") and text.rstrip().endswith("]")
    position, end = (text.index("[") + 1, text.rindex("]")) if is_list else (0, len(text))
    decoder, line, counted = json.JSONDecoder(), 1, 0
    while (start := BETWEEN_VALUES.match(text, position).end()) < end:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
            json.dumps(value, ensure_ascii=False).encode()  # half of a surrogate pair is no text
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "unreadable")
            raise BadFile(path, line, f"this is not valid JSON ({reason}).") from error
        yield line, value
