"""What a headline's own words claim, and whether the result bears them out."""

import re
from collections.abc import Sequence

from agent.present.columns import is_finite
from agent.present.headline.outputs import Outputs
from agent.present.headline.placeholders import Placeholder

_MOVES = (
    r"\b(?:rose|risen|fell|fallen|grew|grown|shrank|dropped|climbed|jumped|declined|increased|decreased"
    r"|improved|worsened|(?:ge)?stieg(?:en)?|sank(?:en)?|gesunken|fiel(?:en)?|wuchs(?:en)?|gewachsen"
    r"|(?:aument|baj)(?:ó|aron)|(?:subi|creci|disminuy|cay)(?:ó|eron)|augmenté|baissé|diminué|chuté|progressé"
    r"|aument(?:ou|aram)|(?:sub|ca|diminu)i(?:u|ram)|cresce(?:u|ram))\b"
    r"|上升|下降|增长|减少|増加|減少|上昇|低下"
)
MOVES = re.compile(_MOVES, re.I)
# "Revenue fell {change}" takes a side before the result is in, whatever the question says.
TAKES_A_SIDE = re.compile(
    rf"(?:(?<!signed )\bup(?! to)|\bdown|{_MOVES})了?\s*(?:(?:by|to|from|um|auf|un|de)\s+)?\W?\{{"
    r"|\}%? (?:higher|lower|more than|less than|increase|decrease)\b|\}%?の?(?:増加|減少)"
    r"|\ban? (?:increase|decrease|rise|drop|decline|gain|loss) of\b"
    r"|\}\)? (?:outsold|outperformed|exceeded|beat|surpassed|trailed)\b[^{]*\{"
    r"|\b(?:is|are|was|were|went) (?:up|down|higher|lower)\b|\b(?:because|due to|caused by)\b"
    r"|^(?:yes|no|ja|nein|sí|oui|non|sim|não)[,.:]|^(?:no|none|nobody|keine?|there \w+ no) [^{]*$",
    re.I,
)
HIGHEST = re.compile(
    r"\b(?:led|leads|highest|largest|biggest|peak(?:ed|s)?|(?<!at )most(?! recent)"
    r"|(?:höchst|größt|meist)e[nrs]?|führte?|lider[aóo]u?|mayor|maior|en tête|plus élevée?)\b|最高|最多|最大",
    re.I,
)
LOWEST = re.compile(
    r"\b(?:lowest|smallest|fewest|(?<!at )least(?! recent)|(?:niedrigst|geringst|wenigst)e[nrs]?|menor"
    r"|plus faible)\b|最低|最少|最小",
    re.I,
)
NAMES_ONE_ROW = re.compile(r"\b(?:top|worst|first|most|least|max\w*|min(?:imum)?|\w+(?<!inter)est)\b", re.I)
ROW_OF = {"": 0, "last": -1}

Quoted = set[tuple[int, str]]  # each column's position, with a pick that is quoted from it


def takes_a_side(template: str, typed: str, asked: str) -> bool:
    """`typed` is the template without its placeholders. A move that the asker named may be the subject."""
    is_news = any(move.lower() not in asked.lower() for move in MOVES.findall(typed))
    return is_news or bool(TAKES_A_SIDE.search(template))


def quotes_the_wrong_row(typed: str, placeholders: Sequence[Placeholder], outputs: Outputs) -> bool:
    """Among several rows, the first is not the total, and it is the largest only if the query sorted so."""
    if len(outputs.result.rows) == 1:
        return False
    quoted = {(found.at, found.pick) for found in placeholders if found.at is not None}
    measures = {(at, pick) for at, pick in quoted if outputs.is_measure(at)}
    labels = {(at, pick) for at, pick in quoted - measures if _varies(at, outputs)}
    if any(pick in ("max", "min") for _, pick in measures):
        return _names_another_row(labels, measures, outputs)
    rows = {ROW_OF[pick] for _, pick in quoted if pick in ROW_OF}
    ends = [end for end, words in (("max", HIGHEST), ("min", LOWEST)) if words.search(typed)]
    if rows and ends:
        return not _is_per_group(labels, outputs) and not _holds_an_end(rows, ends, outputs)
    is_about_one_row = labels or NAMES_ONE_ROW.search(typed)
    return not is_about_one_row and any(_passes_for_the_total(at, measures, outputs) for at, _ in measures)


def _varies(at: int, outputs: Outputs) -> bool:
    first = outputs.result.rows[0][at]
    return any(row[at] != first for row in outputs.result.rows)


def _passes_for_the_total(at: int, measures: Quoted, outputs: Outputs) -> bool:
    return {pick for other, pick in measures if other == at} == {""} and _varies(at, outputs)


def _is_per_group(labels: Quoted, outputs: Outputs) -> bool:
    """As in "In {year}, {genre} led", where each row is its year's winner."""
    return len(labels) > 1 and (outputs.sorted_by, "") in labels


def _names_another_row(labels: Quoted, measures: Quoted, outputs: Outputs) -> bool:
    """In "peaked in {month} at {revenue:max}", the month is the first row's. Two months are a range."""
    columns, paired = [at for at, _ in labels], {pick for _, pick in measures if pick in ROW_OF}
    picks = {pick for at, pick in labels if columns.count(at) == 1} - paired - {"list"}
    extremes = [(at, end) for at, end in measures if end in ("max", "min")]
    holders = {pick for pick, row in ROW_OF.items() for at, end in extremes if _is_end(row, at, end, outputs)}
    return not picks <= holders


def _holds_an_end(rows: set[int], ends: list[str], outputs: Outputs) -> bool:
    """Either end will do: "{city} led with the lowest cost" claims only one."""
    if outputs.sorted_by is None:
        return True  # the result does not show what it was ranked by
    columns = (
        [outputs.sorted_by] if outputs.is_measure(outputs.sorted_by) else range(len(outputs.result.columns))
    )
    measures = list(filter(outputs.is_measure, columns))
    return not measures or any(
        _is_end(row, at, end, outputs) for at in measures for row in rows for end in ends
    )


def _is_end(row: int, at: int, end: str, outputs: Outputs) -> bool:
    """The largest loss is the largest too."""
    value, numbers = outputs.result.rows[row][at], list(filter(is_finite, outputs.values(at)))
    if not is_finite(value):
        return False
    if end == "min":
        return value == min(numbers)
    return value == max(numbers) or abs(value) == max(map(abs, numbers))
