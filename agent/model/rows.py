"""Rows as the model sees them: few, short, and without the values that are withheld from it."""

import json
from typing import Any

from agent.answer import Answer
from agent.present.as_json import plain_value
from agent.present.columns import is_number, unit_of
from agent.present.text import shorten
from agent.references import reference_to
from agent.warehouse.result import Result

MOST_ROWS = 50
ROWS_TO_REFER_TO = 10
CELL_LENGTH = 120
MOST_CHARACTERS = 6000


def explored_rows(result: Result) -> str:
    lines = [_line(list(result.columns))]
    for row in result.rows[:MOST_ROWS]:
        if sum(map(len, lines)) > MOST_CHARACTERS:
            break
        lines.append(_line(["(withheld)" if at in result.withheld else cell for at, cell in enumerate(row)]))
    shown = len(lines) - 1
    more = result.truncated or shown < len(result.rows)
    return "\n".join([*lines, f"The first {shown} rows; there are more." if more else f"{shown} rows."])


def shown_rows(answer: Answer) -> str:
    """What names each row that the asker saw, so that "the second one" means something. No measures."""
    lines = []
    for number, part in enumerate(answer.parts, 1):
        result = part.result
        labels = [at for at in range(len(result.columns)) if _is_label(result, at)][:3]
        if labels:
            lines.append(f"The first rows shown, by {', '.join(result.columns[at] for at in labels)} only:")
        for row, cells in enumerate(result.rows[: ROWS_TO_REFER_TO if labels else 0], 1):
            values = [
                reference_to(answer, number, row, at + 1) if at in result.withheld else cells[at]
                for at in labels
            ]
            lines.append(f"{row}. {_line(values)}")
    if any("@cell:" in line for line in lines):
        lines.append("To use a withheld value in `answer`, write its @cell reference as a string literal.")
    return "\n".join(lines)


def _is_label(result: Result, at: int) -> bool:
    values = [row[at] for row in result.rows[:ROWS_TO_REFER_TO] if row[at] is not None]
    return bool(values) and (not is_number(values[0]) or unit_of(result.columns[at], values, None) == "label")


def _line(cells: list[Any]) -> str:
    plain = (plain_value(cell) for cell in cells)
    short = [
        cell if cell is None or isinstance(cell, int | float) else shorten(str(cell), CELL_LENGTH)
        for cell in plain
    ]
    return shorten(json.dumps(short, ensure_ascii=False), MOST_CHARACTERS // 3)
