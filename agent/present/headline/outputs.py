"""What the SQL says about a result's columns, beyond their names and values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from agent.present.columns import holds_amounts, is_finite, names_a_label, names_a_percentage
from agent.warehouse.result import Result

_KEEPS_THE_MEANING = exp.Alias | exp.Paren | exp.Cast | exp.Min | exp.Max


@dataclass(frozen=True)
class Outputs:
    result: Result
    tree: exp.Expr

    @cached_property
    def sort_key(self) -> exp.Ordered | None:
        """The first, if the query has an order."""
        order = self.tree.args.get("order")
        return order.expressions[0] if order else None

    @cached_property
    def sorted_by(self) -> int | None:
        """The position of the sort key, if the result shows it."""
        return self._position(self.sort_key.this) if self.sort_key else None

    @property
    def reached_its_limit(self) -> bool:
        limit = self.tree.args.get("limit")
        return limit is not None and str(len(self.result.rows)) in limit.sql().split()

    @cached_property
    def measures(self) -> list[int]:
        group = self.tree.args.get("group")
        keys = set(map(self._position, group.expressions if group else ()))
        amounts = (at for at, name in enumerate(self.result.columns) if holds_amounts(name, self.values(at)))
        return [at for at in amounts if at not in keys and not self.is_renamed_label(at)]

    def values(self, at: int) -> list[Any]:
        return [row[at] for row in self.result.rows]

    def varies(self, at: int) -> bool:
        first = self.result.rows[0][at]
        return any(row[at] != first for row in self.result.rows)

    def is_renamed_label(self, at: int) -> bool:
        """As in `customer_id AS customer`, or `MIN(EXTRACT(YEAR FROM hired_on)) AS earliest`."""
        node = self._expressions[at] if self._expressions else None
        while isinstance(node, _KEEPS_THE_MEANING):
            node = node.this
        if isinstance(node, exp.Column):
            return names_a_label(node.name, self.values(at))
        return isinstance(node, exp.Year) or (isinstance(node, exp.Extract) and node.name.lower() == "year")

    def is_out_of_100(self, at: int) -> bool:
        """A ratio that was never multiplied by 100 is no percentage: 0.15 is not 0.15%."""
        if any(_is_factor_100(literal) for literal in self.tree.find_all(exp.Literal)):
            return True
        output = self._expressions[at] if self._expressions else self.tree
        if any(names_a_percentage(name) for name in self._stored_columns(output)):
            return True
        numbers = [value for value in self.values(at) if is_finite(value) and value]
        return not numbers or (any(not -1 <= n <= 1 for n in numbers) and not self.tree.find(exp.Div))

    def _position(self, key: exp.Expr) -> int | None:
        """Of the column that a key of ORDER BY or GROUP BY repeats, names or numbers."""
        for at, output in enumerate(self._expressions):
            if key == output.unalias() or key.name in (output.alias or None, str(at + 1)):
                return at
        return None

    def _stored_columns(self, output: exp.Expr) -> set[str]:
        made_up = {alias.alias for alias in self.tree.find_all(exp.Alias) if alias.alias != alias.this.name}
        return {column.name for column in output.find_all(exp.Column)} - made_up

    @cached_property
    def _expressions(self) -> list[exp.Expr]:
        """One for each column, or none where a star or a UNION hides them."""
        outputs = self.tree.selects if isinstance(self.tree, exp.Select) and not self.tree.is_star else []
        return outputs if len(outputs) == len(self.result.columns) else []


def _is_factor_100(literal: exp.Literal) -> bool:
    return literal.name.split(".")[0] == "100" and not isinstance(literal.parent, exp.Limit | exp.Predicate)
