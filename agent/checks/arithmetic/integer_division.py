"""A division of whole numbers, which PostgreSQL and SQLite round down."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.outline import Block
from agent.checks.reading.probes import copied
from agent.checks.reading.syntax import Node, bare, core, counts_rows, enclosing, integer_of, outcomes
from agent.present.phrases import say
from agent.warehouse.result import Row

REPAIR = (
    "A division of two integers drops the fraction here. "
    "Multiply the numerator by 1.0 (or 100.0 for a percentage) before dividing."
)
UNIT_TOLERANCE = 0.005  # for a change of unit, such as milliseconds to minutes
FLOAT_TOLERANCE = 1e-9
_KEEPS_TYPE = exp.Paren | exp.Abs | exp.Neg | exp.Nullif | exp.Coalesce | exp.Filter | exp.Window
_PICKS_OR_ADDS = exp.Sum | exp.Min | exp.Max | exp.Lag | exp.Lead

type Divisions = list[tuple[Block, exp.Div]]


def suspects(block: Block) -> Iterator[tuple[float, Divisions]]:
    """All the query's doubtful divisions with one tolerance go together, so that one probe settles them."""
    if not block.is_first or block.outline.dialect not in ("postgres", "sqlite"):
        return
    by_tolerance: dict[float, Divisions] = {}
    for each in block.outline.blocks:
        for division in each.find(exp.Div):
            if _may_be_whole(each, division) and not _is_meant(each, division):
                changes_unit = isinstance(bare(division.expression), exp.Literal)
                tolerance = UNIT_TOLERANCE if changes_unit else FLOAT_TOLERANCE
                by_tolerance.setdefault(tolerance, []).append((each, division))
    yield from by_tolerance.items()


def _may_be_whole(block: Block, node: Node) -> bool:
    block, node = block.trace(node)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return _may_be_whole(block, node.this) and _may_be_whole(block, node.expression)
    if isinstance(node, _KEEPS_TYPE | _PICKS_OR_ADDS):
        return node.this is None or _may_be_whole(block, node.this)
    if isinstance(node, exp.Case):
        return all(_may_be_whole(block, value) for value in outcomes(node))
    if isinstance(node, exp.Literal):
        return integer_of(node) is not None
    is_sqlite = block.outline.dialect == "sqlite"
    if isinstance(node, exp.Cast):
        # SQLite's NUMERIC leaves a whole number whole.
        stays = is_sqlite and node.to.is_type("decimal") and _may_be_whole(block, node.this)
        return stays or _is_integer_cast(node)
    if origin := block.origin(node):
        # SQLite stores the 5.00 of a DECIMAL column as an integer.
        is_real = origin.column.type.upper().startswith(("REAL", "FLOA", "DOUB"))
        return not is_real if is_sqlite else origin.column.kind != "decimal"
    return not isinstance(node, exp.Avg | exp.Round | exp.Extract)


def _is_integer_cast(node: Node | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES)


def _is_meant(block: Block, division: exp.Div) -> bool:
    """Rounding down on purpose: FLOOR, a cast to an integer, `x / 10 * 10`, `(month + 2) / 3`, a bucket."""
    parent = enclosing(division)
    if isinstance(parent, exp.Floor) or _is_integer_cast(parent):
        return True
    divisor = bare(division.expression)
    if not isinstance(divisor, exp.Literal):
        return False
    is_scaled_back = isinstance(parent, exp.Mul) and divisor in (bare(parent.this), bare(parent.expression))
    is_shifted = isinstance(shift := bare(division.this), exp.Add | exp.Sub) and integer_of(shift.expression)
    has_remainder = any(bare(mod.expression) == divisor for mod in block.find(exp.Mod))
    return bool(is_scaled_back or is_shifted or has_remainder or _makes_buckets(block, division))


def _makes_buckets(block: Block, division: exp.Div) -> bool:
    keys = [reader.trace(key)[1] for reader in block.readers for key in reader.group_keys]
    return any(division in key.find_all(exp.Div) for key in (*block.group_keys, *keys))


async def confirm(suspect: tuple[float, Divisions], block: Block, inquiry: Inquiry) -> Finding | None:
    """Run the query again with exact divisions, and see whether the result changes."""
    (tolerance, divisions), rows = suspect, inquiry.result.rows
    again = await inquiry.probe(_made_exact(block, divisions), len(rows) + (not inquiry.result.truncated))
    if again is None:
        is_wrong = any(_divides_counts(home, division) for home, division in divisions)
    else:
        is_wrong = not _same_rows(rows, again, tolerance)
    note = say(inquiry.language, "This may be too low: a division was rounded down to a whole number.")
    return Finding("integer_division", REPAIR, note) if is_wrong else None


def _made_exact(block: Block, divisions: Divisions) -> str:
    tree, copies = copied(block, (division for _, division in divisions))
    for division in copies:
        scaled = exp.Mul(this=exp.Literal.number("1.0"), expression=exp.Paren(this=division.this))
        division.set("this", exp.Paren(this=scaled))
    return block.sql(tree)


def _divides_counts(block: Block, division: exp.Div) -> bool:
    """Counts are whole for certain, so that no probe is needed."""
    return all(counts_rows(core(block.trace(core(side))[1])) for side in division.iter_expressions())


def _same_rows(these: Sequence[Row], those: Sequence[Row], tolerance: float) -> bool:
    if len(these) != len(those) or _texts(these) != _texts(those):
        return False
    pairs = zip(_figures(these), _figures(those), strict=False)
    return all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs)


def _texts(rows: Sequence[Row]) -> list[str]:
    """Those with no figure in them, which could differ by its format alone."""
    texts = (cell for row in rows for cell in row if isinstance(cell, str))
    return sorted(text for text in texts if not re.search(r"\d", text))


def _figures(rows: Sequence[Row]) -> list[float]:
    return sorted(float(cell) for row in rows for cell in row if isinstance(cell, int | float | Decimal))
