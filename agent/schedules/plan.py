"""All that someone agrees to when they confirm a schedule or an alert."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cache

from pydantic import TypeAdapter

from agent.answer import FileFormat
from agent.periods import Calendar, Period
from agent.schedules.cadence import Cadence
from agent.schedules.condition import Condition
from agent.schedules.rolling import Pinned


@dataclass(frozen=True)
class Plan:
    question: str
    queries: tuple[Pinned, ...]
    cadence: Cadence
    proposed_at: datetime
    language: str = "en"
    condition: Condition | None = None  # set for an alert
    met: frozenset[str] = frozenset()  # Condition.met_by, when it was proposed
    here: bool = False  # to be posted where it was asked for, and not in the owner's DM
    own_zone: bool = True  # it moves with its owner, who named no time zone
    export: FileFormat | None = None
    groups: frozenset[str] = frozenset()  # whose rights its words drew on

    def running_periods(self, today: date, calendar: Calendar) -> list[Period]:
        """Those, such as "today" or "this month", whose totals start from nothing and are still growing."""
        periods = (window.on(today, calendar) for query in self.queries for window in query.windows)
        return [period for period in periods if period.start <= today < period.end and not period.rolling]

    def does_the_same_as(self, other: Plan) -> bool:
        def essence(plan: Plan) -> object:
            sql = [query.draft.sql for query in plan.queries]
            return sql, plan.cadence, plan.condition, plan.export

        return essence(self) == essence(other)

    def to_json(self) -> str:
        return _adapter().dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> Plan:
        return _adapter().validate_json(text)


@cache
def _adapter() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)
