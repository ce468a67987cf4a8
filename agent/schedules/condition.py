"""What an alert waits for."""

import operator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from agent.answer import Part
from agent.errors import TallyError
from agent.knowledge.words import digest
from agent.present.columns import holds_amounts, is_finite, is_number
from agent.warehouse.result import Result

Sign = Literal[">", ">=", "<", "<=", "="]
TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}


class CannotJudge(TallyError):
    """The result does not say whether the condition holds."""


@dataclass(frozen=True)
class Condition:
    column: str
    sign: Sign
    threshold: Decimal
    per_row: bool = False  # each product or country crosses the line by itself

    @property
    def waits_for_a_rise(self) -> bool:
        return self.sign in (">", ">=")

    def values(self, part: Part) -> list[Decimal | None]:
        """One for each row. A sum over no rows is NULL in SQL, and zero to people."""
        result = part.result
        if result.truncated or self.column not in result.columns:
            raise CannotJudge("The result is cut short, or lacks the column. Aggregate it.")
        at = result.columns.index(self.column)
        cells = [0 if row[at] is None and at in part.additive else row[at] for row in result.rows]
        if any(cell is not None and not is_number(cell) for cell in cells):
            raise CannotJudge("The column does not hold numbers.")
        return [Decimal(str(cell)) if is_finite(cell) else None for cell in cells]

    def holds_for(self, value: Decimal | None) -> bool:
        return value is not None and TESTS[self.sign](value, self.threshold)

    def met_by(self, part: Part) -> frozenset[str]:
        """A fingerprint of each row for which it holds. The alert fires when a new one appears."""
        result = part.result
        labels = sorted(set(range(len(result.columns))) - set(measures(result))) if self.per_row else []
        labels = [at for at in labels if result.columns[at] != self.column]
        return frozenset(
            digest(repr([row[at] for at in labels]))
            for row, value in zip(result.rows, self.values(part), strict=True)
            if self.holds_for(value)
        )


def measures(result: Result) -> list[int]:
    """The columns that hold amounts, and not names, dates, years or ids."""
    return [
        at for at, name in enumerate(result.columns) if holds_amounts(name, [row[at] for row in result.rows])
    ]
