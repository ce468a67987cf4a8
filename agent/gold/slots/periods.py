"""Slots for a period: the "in 2024" of "revenue in 2024"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from agent.gold.slots.fixed_dates import YEAR_OF, names_part_of_year, years_in
from agent.gold.slots.headlines import Change, Fill
from agent.gold.slots.literals import Literal, Statement
from agent.gold.slots.reach import Reach, is_length_of, reach_of
from agent.gold.wording import Span, Wording, phrases
from agent.periods import DAY, LENGTHS, Period

PREPOSITIONS = phrases("in the|for the|during the|over the|in|for|during|on")
LEAD_IN = r"(?:(?:in|for|during|over|on) (?:the )?)"
OPEN_ENDED = frozenset({"since", "before", "after", "until", "till", "by", "through", "to"})
TIME_FACTORS = frozenset({0, 1, 24, 60, 100, 1000, 3600, 86400, 1_000_000})
MONTH_OF = re.compile(r"'%y-%m'|'yyyy-mm'|substr\w*\(.*, 1, 7\)")
NAMED_PERIOD = re.compile(
    r"\b(last|this|prev\w*|prior|current) (day|week|month|quarter|year)|\b([ymq]td|\d{4})\b"
)
PLAIN_WORDS = frozenset("day days week weeks month months quarter year date last first the to of".split())  # noqa: SIM905


@dataclass(frozen=True)
class PeriodSlot:
    span: Span
    literals: tuple[Literal, ...]
    period: Period
    reach: Reach
    marker = "{period}"

    def fill(self, period: Period, phrase: str, language: str) -> Fill | None:
        """`phrase` is the period as the asker wrote it, with any preposition."""
        old, label = self.period, period.label(language)
        if (period.start, period.end, period.text) == (old.start, old.end, old.text):
            return Fill({}, label)
        bound = {literal: spell(literal, period) for literal in self.literals}
        if not all(bound.values()) or period.ambiguous or not self.reach.allows(period):
            return None
        if language == "en" and not period.relative and not re.match(LEAD_IN, phrase, re.IGNORECASE):
            phrase = f"in {phrase}"
        adverb = Change(f"{LEAD_IN}{'?' if old.relative else ''}{re.escape(old.text)}(?!['’])", phrase)
        return Fill(bound, label, (adverb, Change(re.escape(old.text), period.text)))

    def may_explain(self, stray: Literal) -> bool:
        """Whether it is another date, or a number such as the 12 that averages a year by month."""
        if years_in(stray) or names_part_of_year(stray) or isinstance(stray.node.parent, exp.Interval):
            return True
        if stray.is_string:
            return bool(re.search(r"^now$|\d+ *(day|week|month|year)", stray.text, re.I))
        is_factor = stray.role == "arithmetic" and stray.number not in TIME_FACTORS
        return is_factor or is_length_of(self.period, stray)


def period_spans(question: Wording, period: Period) -> list[Span]:
    """Its own words, then those with the preposition: "in 2024" gives way to "last year"."""
    span = question.span_of(*period.span)
    if span is None:
        return []
    start, end = span
    leads = [len(p) for p in PREPOSITIONS if question.words[max(start - len(p), 0) : start] == p]
    return [span] + [(start - size, end) for size in leads[:1]]


def find_period_slots(
    question: Wording, statement: Statement, periods: Sequence[Period]
) -> Iterator[PeriodSlot]:
    for period in periods:
        spans = period_spans(question, period)
        if not spans or period.ambiguous or question.before(spans[-1]) in OPEN_ENDED:
            continue
        uses = tuple(
            literal for literal in statement.literals if _text_for(literal, period) == literal.text != ""
        )
        if _is_closed(uses, statement) and not _is_named(question.words[slice(*spans[0])], statement):
            yield PeriodSlot(spans[-1], uses, period, reach_of(question, statement, period))


def spell(literal: Literal, period: Period) -> str:
    """What this literal would be for the period, as SQL, or nothing if it cannot express it."""
    text = _text_for(literal, period)
    return f"'{text}'" if text and literal.is_string else text


def _text_for(literal: Literal, period: Period) -> str:
    if literal.place is None:
        return ""
    if literal.day:
        return _bound_for(literal, period)
    if literal.role != "=" or isinstance(literal.comparison, exp.In) or period.start.day != 1:
        return ""
    start, subject = period.start, literal.subject_sql
    if MONTH_OF.search(subject):
        return f"{start:%Y-%m}" if period.end == start + LENGTHS["month"] else ""
    is_whole_year = start.month == 1 and period.end == start + LENGTHS["year"]
    return str(start.year) if is_whole_year and YEAR_OF.search(subject) and "fiscal" not in subject else ""


def _bound_for(literal: Literal, period: Period) -> str:
    time = literal.text[10:]
    is_midnight = not time.strip(" T0:.")
    if literal.role == "=" and not time and period.end - period.start == DAY:
        return "" if isinstance(literal.comparison, exp.In) else str(period.start)
    if literal.role == ">=" and is_midnight:
        return f"{period.start}{time}"
    if literal.role == "<" and is_midnight:
        return f"{period.end}{time}"
    if literal.role == "<=" and (not time or time[1:].startswith("23:59:59")):
        return f"{period.end - DAY}{time}"
    return ""


def _is_closed(uses: Sequence[Literal], statement: Statement) -> bool:
    """Whether the literals bound the period at both ends, wherever they bound it at all."""
    bounds = [literal for literal in uses if literal.day]
    if not all(_takes_whole_days(literal, statement) for literal in bounds):
        return False
    starts = sorted(_condition(literal) for literal in bounds if literal.role == ">=")
    ends = sorted(_condition(literal) for literal in bounds if literal.role in ("<", "<="))
    return bool(uses) and starts == ends


def _condition(literal: Literal) -> tuple[int, str]:
    node = literal.comparison
    while node is not None and isinstance(node.parent, exp.And | exp.Paren):
        node = node.parent
    return id(node), literal.subject_sql


def _takes_whole_days(literal: Literal, statement: Statement) -> bool:
    """`<= '2024-12-31'` on a timestamp loses the last day, and a truncated date takes in a whole month."""
    subject = literal.subject
    is_day = isinstance(subject, exp.Date | exp.TsOrDsToDate) or (
        isinstance(subject, exp.Cast) and subject.is_type("date")
    )
    found = statement.column_of(subject.this if is_day and subject else subject)
    if found is None or re.search(r"month|quarter|week|year", found[1].name.lower()):
        return False
    return literal.role in (">=", "<") or len(literal.text) > 10 or is_day or found[1].kind == "date"


def _is_named(words: Sequence[str], statement: Statement) -> bool:
    """Whether a name such as `sales_2024` or `last_year` would go on saying the old period."""
    telling = [word for word in words if word.isalnum() and len(word) > 1 and word not in PLAIN_WORDS]
    stems = [word[:3] for word in telling if word.isalpha()]
    echoed = any(statement.has_name_with([word]) for word in telling + stems)
    return echoed or any(NAMED_PERIOD.search(" ".join(name)) for name in statement.names)
