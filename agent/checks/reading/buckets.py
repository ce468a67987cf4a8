"""A date column cut to days, weeks, months, quarters or years, in the ways that four dialects do it."""

from dataclasses import dataclass

from sqlglot import exp

from agent.checks.reading.days import UNITS
from agent.checks.reading.outline import Block
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node, bare, integer_of, text_of
from agent.checks.reading.wording import words

_DATE_WORDS = {"date", "datetime", "timestamp", "time", "at", "on", "day", "dt", "ts", "created"}
_MONTH_FORMATS = ("%Y-%m", "%Y%m", "%Y/%m", "%Y-%m-01", "%b %Y", "%B %Y", "%M %Y")
_MONTH_FORMATS_OF_POSTGRES = ("Mon %Y", "%month %Y", "F%month %Y")  # as sqlglot garbles them
_FORMATS = {
    "%Y-%m-%d %H:%M:%S": "instant",
    "%Y-%m-%d": "day",
    **dict.fromkeys(("%Y-%W", "%Y-W%W", "%G-%V"), "week"),
    **dict.fromkeys(_MONTH_FORMATS + _MONTH_FORMATS_OF_POSTGRES, "month"),
    "%m": "month of year",
    '%Y-"Q"Q': "quarter",
    "%Y": "year",
}
_PARTS = {"year": "year", "month": "month of year", "quarter": "quarter of year"}
_SLICES = {(1, 4): "year", (1, 7): "month", (1, 10): "day", (6, 2): "month of year"}


@dataclass(frozen=True)
class Bucket:
    """A date column, seen to some unit. An "instant" is the column as stored."""

    origin: Origin
    unit: str

    @property
    def is_numbered(self) -> bool:
        """Whether it is only a month's or quarter's number within the year."""
        return self.unit.endswith("of year")

    @property
    def period(self) -> str:
        return self.unit.removesuffix(" of year")


def bucket_of(block: Block, node: Node) -> Bucket | None:
    block, node = block.trace(node)
    if origin := block.origin(node):
        return Bucket(origin, "instant") if is_date(origin) else None
    inner, unit = _unwrap(node)
    found = bucket_of(block, inner) if inner else None
    return Bucket(found.origin, unit or found.unit) if found and unit != "other" else None


def is_date(origin: Origin) -> bool:
    """SQLite keeps dates in text columns too, and there only the name tells."""
    column = origin.column
    if column.kind in ("text", "other"):
        return not _DATE_WORDS.isdisjoint(words(column.name))
    return column.kind in ("date", "timestamp")


def _unwrap(node: Node) -> tuple[Node | None, str | None]:
    """A date function's argument, and the unit that it cuts to; None if it keeps the unit."""
    if isinstance(node, exp.Cast):
        is_day = node.to.is_type("date") and not bare(node.this).find(exp.TimestampTrunc, exp.DateTrunc)
        return node.this, "day" if is_day else None
    if isinstance(node, exp.TsOrDsToTimestamp | exp.AtTimeZone):
        return node.this, None
    if isinstance(node, exp.Date | exp.TsOrDsToDate):
        return node.this, None if node.find(exp.TimestampTrunc, exp.DateTrunc) else "day"
    if isinstance(node, exp.TimestampTrunc | exp.DateTrunc):
        unit = node.text("unit").lower()
        return node.this, unit if unit in UNITS else "other"
    if isinstance(node, exp.TimeToStr):
        return node.this, _FORMATS.get(node.text("format"), "other")
    if isinstance(node, exp.Extract):
        return node.expression, _PARTS.get(node.name.lower(), "other")
    if isinstance(node, exp.Year | exp.Month | exp.Quarter):
        return node.this, _PARTS[node.key]
    return _unwrap_call(node)


def _unwrap_call(node: Node) -> tuple[Node | None, str | None]:
    if isinstance(node, exp.Substring):
        piece = (integer_of(node.args.get("start")) or 0, integer_of(node.args.get("length")) or 0)
        return node.this, _SLICES.get(piece, "other")
    if isinstance(node, exp.Left):
        return node.this, _SLICES.get((1, integer_of(node.expression) or 0), "other")
    if not isinstance(node, exp.Anonymous) or not node.expressions:
        return None, None
    name, (first, *rest) = node.name.lower(), node.expressions
    if name == "date_part" and rest:
        return rest[0], _PARTS.get(first.name.lower(), "other")
    if name not in ("date", "datetime"):
        return None, None
    modifiers = " ".join(text_of(modifier) or "?" for modifier in rest).replace("localtime", "").strip()
    if "weekday" in modifiers:
        return first, "week"
    plain = "day" if name == "date" else None
    return first, {"": plain, "start of month": "month", "start of year": "year"}.get(modifiers, "other")
