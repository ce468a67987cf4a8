"""What a headline's own words claim, and whether the result bears them out."""

import re
from collections.abc import Sequence

from agent.present.columns import is_finite
from agent.present.figures import unbacked_figures
from agent.present.headline.outputs import Outputs
from agent.present.headline.placeholders import Placeholder

# Nothing rises or falls in these.
IDIOMS = re.compile(
    r"\b(?:sign|mak|mad|tak|took|add|us|rack)(?:e?[sd]?|ing) up\b|\bdropped (?:off|out)\b"
    r"|\b(?:br(?:eak|oke)|wr[io]t)\w* down\b",
    re.I,
)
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
    rf"(?:\bup(?! to)|\bdown|{_MOVES})了?\s*(?:(?:by|to|from|um|auf|un|de)\s+)?\W?\{{"
    r"|\}%? (?:higher|lower|more than|less than|increase|decrease)\b|\}%?の?(?:増加|減少)"
    r"|\ban? (?:increase|decrease|rise|drop|decline|gain|loss) of\b"
    r"|\}\)? (?:outsold|outperformed|exceeded|beat|surpassed|trailed)\b[^{]*\{"
    r"|\b(?:is|are|was|were|went) (?:up|down|higher|lower)\b"
    r"|^(?:yes|no|ja|nein|sí|oui|non|sim|não)[,.:]|^(?:no|none|nobody|keine?|there \w+ no) [^{]*$",
    re.I,
)
CAUSES = re.compile(r"\b(?:because|due to|caused by)\b", re.I)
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
# The fastest may have the least time or the most speed.
EITHER_END = re.compile(r"\b(?:best|worst|(?:fast|quick|short|cheap)est|most \w+(?:able|ient|al))\b", re.I)
PICKS_SOME = re.compile(
    r"\b(?:top|leading|worst|first|most|least|max\w*|min(?:imum)?|\w+(?<!inter)est)\b", re.I
)
ROW_OF = {"": 0, "last": -1}

type Quoted = list[tuple[int, str]]  # each column's position, with a pick that is quoted from it


def takes_a_side(template: str, typed: str, subjects: str) -> bool:
    """`typed` is the template without its placeholders. A move may be the subject, as in "declined cards"."""
    is_news = any(move.lower() not in subjects.lower() for move in MOVES.findall(IDIOMS.sub("", typed)))
    return is_news or bool(TAKES_A_SIDE.search(IDIOMS.sub("", template)))


def guesses_a_cause(typed: str, sql: str) -> bool:
    """A cause that the warehouse records, such as a refund's reason, is no guess."""
    return bool(CAUSES.search(typed)) and not re.search("reason|cause", sql, re.I)


def quotes_the_wrong_rows(typed: str, placeholders: Sequence[Placeholder], outputs: Outputs) -> bool:
    """Among several rows, the first is not the total, and it is the largest only if the query sorted so."""
    if len(outputs.result.rows) == 1:
        return _is_sorted_the_other_way(_ends_claimed(typed), outputs)
    quoted = list(dict.fromkeys((found.at, found.pick) for found in placeholders if found.at is not None))
    measures = [(at, pick) for at, pick in quoted if at in outputs.measures]
    labels = [(at, pick) for at, pick in quoted if at not in outputs.measures and outputs.varies(at)]
    if not labels and _types_another_label(typed, measures, outputs):
        return True
    if any(pick in ("max", "min") for _, pick in measures):
        return _names_another_row(labels, measures, outputs)
    rows = {ROW_OF[pick] for _, pick in quoted if pick in ROW_OF}
    if rows and (ends := _ends_claimed(typed)):
        return not _is_per_group(labels, outputs) and not _holds_an_end(rows, ends, outputs)
    if labels or PICKS_SOME.search(typed):
        return False
    return _quotes_one_as_all(measures, outputs) or _sums_some_as_all(typed, placeholders, outputs)


def _ends_claimed(typed: str) -> list[str]:
    ends = [end for end, words in (("max", HIGHEST), ("min", LOWEST)) if words.search(typed)]
    return ["max", "min"] if ends and EITHER_END.search(typed) else ends


def _is_sorted_the_other_way(ends: list[str], outputs: Outputs) -> bool:
    key, at = outputs.sort_key, outputs.sorted_by
    if key is None or at not in outputs.measures or not outputs.reached_its_limit:
        return False
    value = outputs.result.rows[0][at]
    return is_finite(value) and value > 0 and ends == ["min" if key.args.get("desc") else "max"]


def _types_another_label(typed: str, measures: Quoted, outputs: Outputs) -> bool:
    """In "Jazz led with {revenue}", the model guessed the first row. Two names may be swapped."""
    rows = dict.fromkeys(ROW_OF[pick] for _, pick in measures if pick in ROW_OF)
    for at in filter(outputs.varies, range(len(outputs.result.columns)) if rows else ()):
        names = {name for name in outputs.values(at) if isinstance(name, str) and len(name) > 1}
        named = sorted((name for name in names if _is_typed(name, typed)), key=typed.index)
        meant = [name for row in rows if (name := outputs.result.rows[row][at]) in named]
        if named and (not meant or meant != [name for name in named if name in meant]):
            return True
    return False


def _is_typed(name: str, typed: str) -> bool:
    """A period such as 2024 may be typed as the start of a range."""
    return name in typed and name[0].isalpha() and bool(re.search(rf"\b{re.escape(name)}\b", typed))


def _quotes_one_as_all(measures: Quoted, outputs: Outputs) -> bool:
    beyond_the_first = {at for at, pick in measures if pick}
    return any(at not in beyond_the_first and outputs.varies(at) for at, _ in measures)


def _sums_some_as_all(typed: str, placeholders: Sequence[Placeholder], outputs: Outputs) -> bool:
    """The sum of a top five has to say that it is of five."""
    if not outputs.reached_its_limit or any(found.name == "rows" for found in placeholders):
        return False
    is_summed = any(found.pick == "sum" for found in placeholders)
    return is_summed and bool(unbacked_figures(str(len(outputs.result.rows)), [typed]))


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
    ranked = [outputs.sorted_by] if outputs.sorted_by in outputs.measures else outputs.measures
    return not ranked or any(_is_end(row, at, end, outputs) for at in ranked for row in rows for end in ends)


def _is_end(row: int, at: int, end: str, outputs: Outputs) -> bool:
    """The largest loss is the largest too."""
    value, numbers = outputs.result.rows[row][at], list(filter(is_finite, outputs.values(at)))
    if not is_finite(value):
        return False
    if end == "min":
        return value == min(numbers)
    return value == max(numbers) or abs(value) == max(map(abs, numbers))
