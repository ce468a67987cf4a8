"""A date compared with something that is not a whole date, which SQLite and MySQL accept silently."""

import re
from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.buckets import Bucket, bucket_of
from agent.checks.reading.outline import Block
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, comparisons, text_of
from agent.checks.reading.wording import label
from agent.present.phrases import say

WHOLE_DATES = "Compare it with whole, quoted ISO dates: column >= 'YYYY-MM-DD' AND column < 'YYYY-MM-DD'."
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def suspects(block: Block) -> Iterator[tuple[Origin, str]]:
    if block.outline.dialect not in ("sqlite", "mysql"):
        return
    for left, operator, right in (test for node in block.predicates for test in comparisons(node)):
        bucket = None if right.find(exp.Column) else bucket_of(block, left)
        if bucket and (problem := _problem(block, bucket, left, operator, right)):
            yield bucket.origin, problem


def _problem(block: Block, bucket: Bucket, left: Node, operator: type, right: Node) -> str | None:
    is_sqlite, text = block.outline.dialect == "sqlite", text_of(right)
    is_number = text is None and all(isinstance(node, exp.Literal | exp.Sub) for node in right.walk())
    if is_sqlite and any(isinstance(side, exp.Cast) and side.to.is_type("date") for side in (left, right)):
        return "goes through CAST(... AS DATE), which in SQLite keeps only the year"
    if bucket.unit in ("instant", "day"):
        if is_number and (is_sqlite or len(right.sql()) != len("20250101")):
            return "is compared with a number"
        is_partial = text and _misleads(bucket, operator, text)
        return "is compared with a partial or non-ISO date" if is_partial else None
    if not isinstance(block.trace(left)[1], exp.TimeToStr | exp.Substring) or not is_sqlite:
        return None
    if is_number:
        return "is cut to text and then compared with an unquoted number, which text never equals"
    return "is cut to a two-digit month and compared with one digit" if text and len(text) == 1 else None


def _misleads(bucket: Bucket, operator: type, text: str) -> bool:
    if ISO_DATE.match(text) or not text[0].isdecimal():
        return False
    # As text, '2025' and '2025-03' sort just before their first day, so these two tests hold.
    # But beside a column that is not declared as text, SQLite turns '2025' into a number.
    stays_text = bucket.unit == "day" or re.search("CHAR|TEXT|CLOB|^$", bucket.origin.column.type.upper())
    is_prefix = re.fullmatch(r"\d{4}-\d\d", text) or (stays_text and re.fullmatch(r"\d{4}", text))
    return not (is_prefix and operator in (exp.GTE, exp.LT))


async def confirm(suspect: tuple[Origin, str], block: Block, inquiry: Inquiry) -> Finding | None:
    origin, problem = suspect
    column, table = inquiry.names(origin)
    sample = await inquiry.recall(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT 1")
    if not sample or not ISO_DATE.match(str(sample[0][0])):
        return None
    note = say(
        inquiry.language,
        "This may cover the wrong period: the filter on {column} does not use a whole date.",
        column=label(origin),
    )
    return Finding("bare_year", f"{origin} holds dates, but {problem}. {WHOLE_DATES}", note)
