"""A block's ORDER BY, and the rows around its LIMIT."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from sqlglot import exp

from agent.checks.finding import Finding
from agent.checks.inquiry import Inquiry
from agent.checks.reading.buckets import bucket_of
from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.probes import standalone, with_ctes
from agent.checks.reading.syntax import Node
from agent.checks.reading.wording import last_word
from agent.present.phrases import say
from agent.warehouse.result import Row


@dataclass(frozen=True, eq=False)
class Ranking:
    SPARE_ROWS: ClassVar[int] = 20  # enough to count most ties without running the query a third time

    block: Block
    key: Node  # the first sort key
    _probes: dict[int, str] = field(default_factory=dict)

    @cached_property
    def position(self) -> int | None:
        return self.block.position(self.key)

    async def leaders(self, inquiry: Inquiry, spare: int = SPARE_ROWS) -> tuple[Row, ...]:
        """The rows up to the limit and a few more, each with its sort key at the end."""
        count = (self.block.limit or 0) + spare
        if count not in self._probes:
            self._probes[count] = self._probe(count)
        return await inquiry.probe(self._probes[count], count) or ()

    def _probe(self, count: int) -> str:
        block = self.block
        outputs = [*block.select.expressions, exp.alias_(self.key, "tally_key")]
        limit = exp.Limit(expression=exp.Literal.number(count))
        return with_ctes(block, standalone(block, block.select, expressions=outputs, limit=limit))


@once_per_block
def ranking_of(block: Block) -> Ranking | None:
    return Ranking(block, block.ranking[0]) if block.ranking else None


def is_measure(block: Block, key: Node) -> bool:
    """Rows sorted by a name, an id or a date are listed, not ranked."""
    block, key = block.trace(key)
    if origin := block.origin(key):
        return origin.is_number and last_word(origin.column.name) not in ("id", "year", "month")
    is_text = isinstance(key, exp.TimeToStr | exp.Lower | exp.Upper | exp.DPipe | exp.Concat)
    return not (
        is_text or isinstance(key, exp.Rand | exp.Case) or bucket_of(block, key) or key in block.group_keys
    )


def some_tie(inquiry: Inquiry) -> Finding:
    return Finding("ties", None, say(inquiry.language, "Others tie with those shown, and are left out."))
