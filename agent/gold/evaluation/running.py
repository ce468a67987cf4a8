"""Asking the questions."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from agent.analyst import Analyst
from agent.answer import Answer
from agent.errors import TallyError
from agent.gold.evaluation.cases import Case, Conversation
from agent.gold.evaluation.grading import Grader, judge
from agent.gold.evaluation.report import Outcome
from agent.gold.wording import gist
from agent.question import Asker, Question, new_id
from agent.warehouse.gate import Warehouse


@dataclass(frozen=True)
class Examiner:
    analyst: Analyst
    warehouse: Warehouse
    asker: Asker
    with_hints: bool = True
    with_judge: bool = False

    async def run(
        self, conversations: Sequence[Conversation], at_once: int, advance: Callable[[Outcome], None]
    ) -> list[Outcome]:
        """`at_once` conversations are in flight together; the turns of each are asked in order."""
        room = asyncio.Semaphore(at_once)
        tasks = [asyncio.create_task(self._converse(each, room, advance)) for each in conversations]
        try:
            return [outcome for outcomes in await asyncio.gather(*tasks) for outcome in outcomes]
        finally:
            for task in tasks:
                task.cancel()

    async def _converse(
        self, conversation: Conversation, room: asyncio.Semaphore, advance: Callable[[Outcome], None]
    ) -> list[Outcome]:
        own = {gist(case.question) for case in conversation.turns}
        session, outcomes = f"eval:{new_id()}", []
        async with room:
            analyst = self.analyst.for_evaluation(lambda question: gist(question) in own)
            for position, case in enumerate(conversation.turns):
                # A turn that cannot be graded is still asked if a later one builds on it.
                in_vain = all(map(self._grader.why_ungradable, conversation.turns[position:]))
                outcomes.append(self._skip(case) if in_vain else await self._ask(analyst, case, session))
                advance(outcomes[-1])
        return outcomes

    @property
    def _grader(self) -> Grader:
        return Grader(self.warehouse, self.warehouse.access(self.asker.member_ids), self.asker.time_zone)

    def _skip(self, case: Case) -> Outcome:
        reason = self._grader.why_ungradable(case)
        return Outcome(case.id, case.question, case.category, "ungraded", reason, expected_sql=case.sql)

    async def _ask(self, analyst: Analyst, case: Case, session: str) -> Outcome:
        text = f"{case.question}\n\nHint: {case.hint}" if case.hint and self.with_hints else case.question
        started = time.perf_counter()
        answer = await analyst.answer(Question(text, self.asker, session))
        seconds = time.perf_counter() - started
        return Outcome(
            id=case.id,
            question=case.question,
            category=case.category,
            **asdict(await self._grader.grade(case, answer)),
            judged=await self._judge(case, answer),
            answer_id=answer.id,
            status=answer.status,
            # A run is kept for good, so it holds no figures or rows.
            text="" if answer.parts else answer.text,
            sql=[part.draft.sql for part in answer.parts],
            expected_sql=case.sql,
            replayed=answer.verified,
            seconds=round(seconds, 3),
            **asdict(answer.usage),
        )

    async def _judge(self, case: Case, answer: Answer) -> bool | None:
        consultant = self.analyst.consultant if self.with_judge else None
        try:
            return await judge(case, answer, consultant.complete) if consultant else None
        except TallyError:  # a judge that is down must not lose the run
            return None
