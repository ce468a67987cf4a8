"""From what the model understood to a proposal that its asker can confirm. Nothing is scheduled here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlglot import exp

from agent.answer import Answer, Draft, Part
from agent.errors import TallyError
from agent.querying import Querier
from agent.references import REFERENCE
from agent.run import Run
from agent.schedules.condition import CannotJudge, Condition, measures
from agent.schedules.plan import Plan
from agent.schedules.rolling import CannotRoll, Pinned, Roller
from agent.schedules.wording import proposal_text
from agent.store.answers import answers

RUNS_LOOKED_AT = 3


class NeedsRepair(TallyError):
    """The checks doubt the query. The text is for the model."""


@dataclass(frozen=True)
class Proposer:
    run: Run
    querier: Querier
    now: datetime

    @property
    def roller(self) -> Roller:
        return Roller(self.querier.warehouse.dialect.name, self.querier.team.calendar)

    async def day_of(self, answer: Answer) -> date:
        """A thread may be taken up again long after "last week" was worked out."""
        async with self.querier.history.store.read() as db:
            moment = await db.scalar(sa.select(answers.c.created_at).where(answers.c.id == answer.id))
        return (moment or self.now).astimezone(ZoneInfo(self.run.question.asker.time_zone)).date()

    def pin(self, drafts: Sequence[Draft], question: str, hint: str, written_on: date) -> tuple[Pinned, ...]:
        for draft in drafts:
            if REFERENCE.search(draft.sql):
                raise CannotRoll("It refers to cells of an earlier result. Select those rows by a condition.")
            self.querier.warehouse.check(draft.sql, self.run.access)
        return tuple(self.roller.pin(draft, question, hint, written_on) for draft in drafts)

    async def propose(self, plan: Plan, insist: bool) -> Answer:
        """Run it once as it would run today, so that what is broken shows now and not on Monday."""
        run, today = self.run, plan.cadence.day_of(self.now)
        drafts = tuple(self.roller.roll(query, today, plan.question, plan.language) for query in plan.queries)
        parts = [await self._try(draft, insist) for draft in drafts]
        if plan.condition:
            condition = self._settle(plan.condition, parts)
            plan = replace(plan, condition=condition, met=condition.met_by(parts[0]))
            self._refuse_false_alarms(plan, condition, parts[0])
        text = proposal_text(plan, parts[0], self.roller.calendar)
        if parts[0].result.withheld:
            run.retold = proposal_text(plan, None, self.roller.calendar)
        personal = any(part.result.personal for part in parts)
        return run.answer("clarify", text, held=drafts, personal=personal, proposal=plan.to_json())

    async def _try(self, draft: Draft, insist: bool) -> Part:
        attempt = await self.querier.attempt(self.run, draft, weigh=True)
        if attempt.repairs and not insist:
            raise NeedsRepair("\n".join([*attempt.repairs, "Fix this, or send the same SQL if it is right."]))
        return attempt.part

    def _settle(self, asked: Condition, parts: Sequence[Part]) -> Condition:
        result = parts[0].result
        named = [name for name in result.columns if name.casefold() == asked.column.casefold()]
        columns = named if asked.column else [result.columns[at] for at in measures(result)]
        if len(parts) > 1 or len(columns) != 1:
            raise CannotJudge("An alert needs one query, and one of its numeric columns as `column`.")
        tree = self.querier.warehouse.check(result.sql, self.run.access).tree
        outputs = tree.selects if isinstance(tree, exp.Select) else []
        is_total = not tree.args.get("group") and any(output.find(exp.AggFunc) for output in outputs)
        return replace(asked, column=columns[0], per_row=len(result.rows) > 1 or not is_total)

    def _refuse_false_alarms(self, plan: Plan, condition: Condition, part: Part) -> None:
        """Today's total is below any line just after midnight."""
        if condition.waits_for_a_rise or part.result.columns.index(condition.column) not in part.additive:
            return
        starts: list[date] = []
        moment = self.now
        for _ in range(RUNS_LOOKED_AT):
            moment = plan.cadence.next_after(moment)
            periods = plan.running_periods(plan.cadence.day_of(moment), self.roller.calendar)
            starts += {period.start for period in periods}
        if len(set(starts)) < len(starts):
            raise CannotJudge(
                "A total starts each period at zero, so this would fire every time. "
                "Use a finished period, such as yesterday, or check once in each period."
            )
