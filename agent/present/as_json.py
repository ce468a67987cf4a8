"""An answer as `tally ask --json` and POST /api/query give it."""

from typing import Any

from agent.answer import Answer, Part
from agent.present.numbers import plain_value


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


def _result(part: Part) -> dict[str, Any]:
    result = part.as_queried
    rows = plain_value(result.rows)
    return {"sql": result.sql, "columns": result.columns, "rows": rows, "truncated": result.truncated}
