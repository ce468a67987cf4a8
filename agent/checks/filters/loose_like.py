"""A pattern that takes in other values besides the one that was named."""

import re
from collections.abc import Iterator

from agent.checks.filters.text_tests import TextTest, by_loose_form, text_tests
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.wording import loosely, quotable
from agent.present.phrases import say

MAX_READ = 200
MAX_QUOTED = 3
ASKS_FOR_PATTERN = (
    r"contain\w*|includ\w+|mention\w*|match\w*|like|substring|word|letter|phrase|related|"
    r"(start|begin|end)\w* (with|in)|(any|all|every) (kind|type|sort)s?|in (its|the|their) (name|title)s?"
)


def suspects(block: Block) -> Iterator[TextTest]:
    for test in text_tests(block):
        if test.term != test.text and not (block.is_root and block.position(test.subject) is not None):
            yield test


async def confirm(test: TextTest, block: Block, inquiry: Inquiry) -> Finding | None:
    if inquiry.says(ASKS_FOR_PATTERN) or not (others := await _other_matches(test, inquiry)):
        return None
    repair = (
        f"One value of {test} equals the search term, but the pattern also matches {len(others)} more. "
        "Use equality, unless the question asks for all of them."
    )
    is_fixable = inquiry.in_english and inquiry.may_send(*test.origins)
    return Finding("loose_like", repair if is_fixable else None, _note(test, others, inquiry))


async def _other_matches(test: TextTest, inquiry: Inquiry) -> list[str]:
    """Empty unless one value equals the term."""
    term, forms = loosely(test.term), by_loose_form(test.indexed(inquiry) or ())
    if forms and (term not in forms or len(test.resembled_by(forms)) == len(forms[term])):
        return []
    _, table = inquiry.names(test.origin)
    sql = f"SELECT DISTINCT {test.subject_sql} FROM {table} WHERE {test.condition} LIMIT {MAX_READ}"
    matched = [str(row[0]) for row in await inquiry.probe(sql, MAX_READ) or ()]
    others = sorted(value for value in matched if loosely(value) != term)
    holds_lists = any(term in map(str.strip, re.split("[,;|]", loosely(value))) for value in others)
    return [] if holds_lists or len(others) == len(matched) else others


def _note(test: TextTest, others: list[str], inquiry: Inquiry) -> str:
    if not inquiry.may_show(*test.origins):
        return say(inquiry.language, "This also matches similar values of {column}.", column=test.label)
    term, *quoted = (f"“{quotable(value)}”" for value in (test.term, *others[:MAX_QUOTED]))
    listed = ", ".join([*quoted, "…"] if len(others) > MAX_QUOTED else quoted)
    return say(inquiry.language, "Besides {value}, this also matches {others}.", value=term, others=listed)
