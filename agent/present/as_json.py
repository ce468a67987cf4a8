"""Values as JSON carries them, and an answer as `tally ask --json` and POST /api/query give it."""

import json
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from agent.answer import Answer, Part
from agent.present.columns import is_finite, is_quotient, scale_of

_FLOAT_DIGITS = 15
_ALREADY_PLAIN = {str, int, bool, type(None)}


def answer_as_json(answer: Answer) -> dict[str, Any]:
    return {
        "id": answer.id,
        "status": answer.status,
        "text": answer.text,
        "verified": answer.verified,
        "notes": [*answer.notes, *answer.assumed],
        "options": answer.options,
        "suggestions": answer.suggestions,
        "results": [_result(part) for part in answer.parts],
        "usage": vars(answer.usage),
        "steps": answer.steps,
    }


def plain_value(value: Any) -> Any:
    """The value as JSON can hold it. A Decimal that a float would alter is given as text."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if is_finite(value) else None
        case Decimal():
            return _plain_decimal(value) if value.is_finite() else None
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case list() | tuple():
            return [item if type(item) in _ALREADY_PLAIN else plain_value(item) for item in value]
        case dict():
            return {str(key): plain_value(item) for key, item in value.items()}
    return str(value)


def as_json(value: Any) -> str:
    return json.dumps(plain_value(value), ensure_ascii=False)


def _plain_decimal(number: Decimal) -> int | float | str:
    if "." in (text := str(number)) and len(text) <= _FLOAT_DIGITS and "E" not in text:
        return float(text)  # the usual amount
    if number.adjusted() < 100 and scale_of(number) <= 0:
        return int(number)
    fits = Decimal(repr(float(number))) == number or (is_quotient(number) and number.adjusted() < 12)
    return float(number) if fits else f"{number:f}"


def _result(part: Part) -> dict[str, Any]:
    result = part.as_queried
    rows = plain_value(result.rows)
    return {"sql": result.sql, "columns": result.columns, "rows": rows, "truncated": result.truncated}
