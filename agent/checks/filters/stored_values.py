"""A filter value that is not stored that way."""

from collections.abc import AsyncIterator, Iterator, Sequence

from sqlglot import exp

from agent.checks.filters.spellings import country_of, other_spellings
from agent.checks.filters.text_tests import TextTest, by_loose_form, text_tests, tidied
from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.syntax import is_negated
from agent.checks.reading.wording import loosely, quotable
from agent.present.phrases import say

MAX_READ = 2000
MAX_LISTED = 25
MAX_TRIED = 50  # values of one column that are looked for
GROUP_MEMBERS = 3  # that are stored as listed, and so show that the list is in the right terms
MAX_MISSES = 3  # that are reported for one column
MAX_VALUE_CHARACTERS = 120
KEEP_FILTER = "Keep the filter. If no stored value means the same, answer again unchanged: zero is an answer."


def suspects(block: Block) -> Iterator[list[TextTest]]:
    """The tests of one column go together, since one may make up for another."""
    by_column: dict[object, list[TextTest]] = {}
    for test in text_tests(block):
        by_column.setdefault(test.origins, []).append(test)
    yield from by_column.values()


async def confirm(tests: list[TextTest], block: Block, inquiry: Inquiry) -> Finding | None:
    findings: list[Finding] = []
    async for finding in _findings(tests, inquiry):
        if finding and finding not in findings:
            findings.append(finding)
        if len(findings) == MAX_MISSES:
            break
    repair = " ".join(finding.repair for finding in findings if finding.repair)
    note = " ".join(dict.fromkeys(finding.note for finding in findings))
    return Finding("stored_values", repair or None, note) if findings else None


async def _findings(tests: list[TextTest], inquiry: Inquiry) -> AsyncIterator[Finding | None]:
    indexed = tests[0].indexed(inquiry)
    forms, unproven = by_loose_form(indexed or ()), []
    for test in tests:
        similar = test.resembled_by(forms)
        if any(map(test.passes, similar)):
            yield await _twins(test, tests, similar, inquiry)
        elif not _result_proves_a_match(test, inquiry):
            unproven.append(test)
    doubtful = [t for t in unproven[:MAX_TRIED] if not _is_precaution(t, tests, indexed or (), inquiry)]
    for test in await _without_exact_matches(doubtful, inquiry):
        if await _exists(test.condition, test, inquiry) is False:
            yield await _missing(test, tests, indexed, inquiry)


def _result_proves_a_match(test: TextTest, inquiry: Inquiry) -> bool:
    predicate = test.predicate
    is_single = isinstance(predicate, exp.EQ | exp.Like | exp.ILike) and not predicate.find(exp.Array)
    return is_single and not is_negated(predicate) and inquiry.has_passed(test.block, predicate)


async def _without_exact_matches(tests: list[TextTest], inquiry: Inquiry) -> list[TextTest]:
    """One probe clears most of a list."""
    plain = [test for test in tests if not test.is_pattern and test.tested is test.subject]
    if len(plain) < 2:
        return tests
    subject, (_, table) = plain[0].subject_sql, inquiry.names(plain[0].origin)
    texts = ", ".join(inquiry.warehouse.dialect.literal(test.text) for test in plain)
    sql = f"SELECT DISTINCT {subject} FROM {table} WHERE {subject} IN ({texts})"
    stored = {row[0] for row in await inquiry.probe(sql, len(plain)) or ()}
    return [test for test in tests if not (test.text in stored and test.passes(test.text))]


async def _exists(condition: str, test: TextTest, inquiry: Inquiry) -> bool | None:
    _, table = inquiry.names(test.origin)
    rows = await inquiry.probe(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1")
    return None if rows is None else bool(rows)


async def _twins(
    test: TextTest, tests: list[TextTest], similar: list[str], inquiry: Inquiry
) -> Finding | None:
    """The value is stored as written, but also with other case, accents or spaces."""
    others = [] if test.is_pattern else [value for value in similar if not test.passes(value)]
    twins = [value for value in others if not any(other.passes(value) for other in tests)]
    if not twins:
        return None
    missed = f"{test.subject_sql} IN ({', '.join(map(inquiry.warehouse.dialect.literal, twins))})"
    if not await _exists(f"{missed} AND NOT ({test.condition})", test, inquiry):
        return None
    note = say(
        inquiry.language,
        "“{value}” is also recorded in other spellings, which this does not match.",
        value=quotable(test.text),
    )
    repair = f"{test.origin} stores this value as {_quoted(similar, inquiry)}. Match them all."
    return Finding("stored_values", repair, note)


async def _missing(
    test: TextTest, tests: list[TextTest], indexed: Sequence[str] | None, inquiry: Inquiry
) -> Finding | None:
    stored = await _read_values(test, inquiry) if indexed is None else indexed
    if test.text in stored:
        return _altered(test, inquiry)
    if indexed is None and _is_precaution(test, tests, stored, inquiry):
        return None
    matches = await inquiry.knowledge.find_values(test.term, inquiry.access)
    own = (test.origin.table.key, test.origin.column.name)
    here = [match.value for match in matches if (match.table, match.column) == own]
    near = other_spellings(test.term, dict.fromkeys([*(here if len(test.origins) == 1 else ()), *stored]))
    elsewhere = [f"{m.table}.{m.column}" for m in matches if m.exact and m.value not in here]
    may_quote = inquiry.may_send(*test.origins)
    repair = _repair(test, near, elsewhere, stored, inquiry) if may_quote else _hint(test, near)
    return Finding("stored_values", repair and f"{repair} {KEEP_FILTER}", _note(test, inquiry))


async def _read_values(test: TextTest, inquiry: Inquiry) -> list[str]:
    """For a column that the index does not hold whole: a sample, and the value in another case."""
    subject, (_, table) = test.subject_sql, inquiry.names(test.origin)
    values = f"SELECT DISTINCT {subject} FROM {table}"
    rows = await inquiry.recall(f"{values} LIMIT {MAX_READ}", MAX_READ)
    if rows is None or len(rows) == MAX_READ:
        term = inquiry.warehouse.dialect.literal(test.term.strip())
        same = await inquiry.probe(f"{values} WHERE LOWER(TRIM({subject})) = LOWER({term})", MAX_LISTED)
        rows = (*(same or ()), *(rows or ()))
    return [row[0] for row in rows if isinstance(row[0], str)]


def _altered(test: TextTest, inquiry: Inquiry) -> Finding:
    """As in `LOWER(country) = 'USA'`."""
    repair = f"The function around {test} keeps it from matching. Apply it to both sides, or to neither."
    note = say(inquiry.language, "The filter on {column} matches no record.", column=test.label)
    return Finding("stored_values", repair, note)


def _is_precaution(test: TextTest, tests: list[TextTest], stored: Sequence[str], inquiry: Inquiry) -> bool:
    """Whether a list only names more than is stored, and loses nothing by it."""
    listed = {other.term for other in tests} - {test.term}
    present = [value for value in stored if value in listed or tidied(test.tested, value) in listed]
    if not present or test.text in stored:
        return False
    if near := other_spellings(test.term, stored):
        return near[0] in present  # IN ('US', 'USA')
    if is_negated(test.predicate):
        return True  # NOT IN ('void', 'test')
    # The members of a group that the question names, such as the EU, need not all have rows.
    is_group = len(present) >= GROUP_MEMBERS or all(map(country_of, (test.term, present[0])))
    return is_group and not _was_asked(test, inquiry)


def _was_asked(test: TextTest, inquiry: Inquiry) -> bool:
    return loosely(test.term) in loosely(inquiry.asked)


def _hint(test: TextTest, near: list[str]) -> str | None:
    """A repair for a column whose values the model may not see."""
    problem = f"A value in the filter on {test} matches no row."
    if near and loosely(near[0]) == loosely(test.term):
        return f"{problem} It is stored with other case, accents or spaces: compare LOWER(TRIM(...))."
    return f"{problem} It seems to be stored under another name, code or spelling." if near else None


def _repair(
    test: TextTest, near: list[str], elsewhere: list[str], stored: Sequence[str], inquiry: Inquiry
) -> str | None:
    problem = f"No row has {_quoted([test.text], inquiry)} in {test}."
    if near:
        return f"{problem} Similar stored values, exactly as written: {_quoted(near, inquiry)}."
    if elsewhere:
        return f"{problem} It is stored in {', '.join(elsewhere[:3])}."
    if 0 < len(stored) <= MAX_LISTED and not _was_asked(test, inquiry):
        return f"{problem} The stored values are {_quoted(stored, inquiry)}."
    return None


def _quoted(values: Sequence[str], inquiry: Inquiry) -> str:
    literal = inquiry.warehouse.dialect.literal
    return ", ".join(literal(value[:MAX_VALUE_CHARACTERS]) for value in values[:MAX_LISTED])


def _note(test: TextTest, inquiry: Inquiry) -> str:
    if not inquiry.may_show(*test.origins):
        return say(inquiry.language, "No record has the {column} that was asked for.", column=test.label)
    value = quotable(test.term)
    return say(inquiry.language, "No record has “{value}” as its {column}.", value=value, column=test.label)
