"""A LIMIT that nobody asked for, which cuts a list short or leaves rows out of a total."""

from collections.abc import Iterator

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import standalone
from agent.checks.reading.syntax import Node, limit_of
from agent.periods import SMALL_NUMBERS
from agent.present.phrases import say

NUMBER_WORDS = dict(enumerate(SMALL_NUMBERS)) | {12: "dozen|twelve", 15: "fifteen", 20: "twenty"}
NUMBER_WORDS |= {30: "thirty", 50: "fifty", 100: "hundred"}
_PERIOD = rf"(\d+ |({'|'.join(SMALL_NUMBERS)}) )?(day|week|month|quarter|year)"
ASKS_FOR_SOME = (
    r"top|bottom|(?<!\bat )(most|least)|(?!interest|request|rest|test|guest|west)\w+est|worst|leading|main|"
    rf"major|(first|last)(?! name| and last name| {_PERIOD})|recent|few|some|sample|examples?|random|popular|"
    r"\d+ ?(?=%)|percent"
)


def suspects(block: Block) -> Iterator[tuple[Node, int]]:
    """A UNION's limit is put down to its first SELECT."""
    query: Node | None = block.select
    while query is not None:
        if (limit := limit_of(query)) and limit > 1 and not block.is_correlated:
            yield query, limit
        is_first = query.arg_key == "this" and isinstance(query.parent, exp.SetOperation | exp.Subquery)
        query = query.parent if is_first else None


async def confirm(suspect: tuple[Node, int], block: Block, inquiry: Inquiry) -> Finding | None:
    query, limit = suspect
    is_unreached = query is inquiry.outline.tree and len(inquiry.result.rows) < limit
    is_asked = inquiry.says(_ways_to_say(limit)) or inquiry.says(ASKS_FOR_SOME)
    if is_unreached or is_asked or not inquiry.may_probe:
        return None
    unlimited = standalone(block, query, limit=None, order=None)
    total = await inquiry.number(block, f"SELECT COUNT(*) FROM ({unlimited}) AS tally_rows")
    if total <= limit:
        return None
    repair = "The question asks for no top N, and LIMIT leaves rows out. Remove it."
    if any(reader.find(exp.AggFunc) for reader in block.readers):
        repair = "The figure is computed after a LIMIT that the question did not ask for. Use all the rows."
    shown, whole = inquiry.figure(limit), inquiry.figure(total)
    note = say(inquiry.language, "This covers only {count} of {total} rows.", count=shown, total=whole)
    return Finding("unasked_limit", repair if inquiry.in_english else None, note)


def _ways_to_say(number: int) -> str:
    return rf"[^\W\d]*{number}(?!\d)\w*|{NUMBER_WORDS.get(number, number)}|{number:,}"
