"""The path of one question, from its words to a saved Answer."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

import structlog

from agent.answer import Answer, Draft, FileFormat, Part, Written
from agent.errors import TallyError
from agent.gold.gold_set import GoldSet, Replay
from agent.history import History
from agent.limits import Meter, OverLimit
from agent.memory import Memory, Turn, visible_turns
from agent.model.consultant import Consultant
from agent.present.language import guess_language
from agent.present.phrases import say
from agent.querying import Querier
from agent.question import Question
from agent.retelling import may_retell, turn_to_remember
from agent.run import Run
from agent.store.database import StoreDown
from agent.store.encoding import storable
from agent.warehouse.errors import QueryError, QueryTimedOut, WarehouseDown

log = structlog.get_logger()

ASKS_FOR_OVERVIEW = re.compile(
    r"\s*(what|which) (data|tables) (do you have|are there|is there|can i ask about)\W*", re.I
)


@dataclass(frozen=True)
class Analyst:
    querier: Querier
    gold: GoldSet
    history: History
    memory: Memory
    meter: Meter
    consultant: Consultant | None  # None when no model is set
    leave_out: Callable[[str], bool] | None = None  # set in an evaluation: verified questions to do without

    async def answer(self, question: Question) -> Answer:
        """Every failure becomes an answer, but for StoreDown: with no store, nothing can be saved."""
        return await self._run(question, self._find_answer)

    async def answer_with(
        self,
        question: Question,
        drafts: Sequence[Draft],
        *,
        language: str = "",
        export: FileFormat | None = None,
        groups: frozenset[str] = frozenset(),
        gold_id: str | None = None,
    ) -> Answer:
        """Answer with these queries. They pass the gate and the checks like any others."""

        async def run_drafts(run: Run) -> Answer:
            run.asked = False
            written = Written(
                tuple(drafts), question.text, language or run.language, export=export, groups=groups
            )
            return replace(await self.querier.answer_again(run, written), gold_id=gold_id)

        return await self._run(question, run_drafts)

    async def forget(self, answer_id: str) -> None:
        await self.memory.drop(await self.history.erase_answer(answer_id))

    def for_evaluation(self, leave_out: Callable[[str], bool]) -> Analyst:
        return replace(self, leave_out=leave_out)

    async def _find_answer(self, run: Run) -> Answer:
        await self.meter.admit(run.question, run.language, count=not self.leave_out)
        if held := await self._consented_to(run):
            return await self.querier.answer_again(run, Written.of(held))
        if replayed := await self._replay(run):
            return replayed
        if ASKS_FOR_OVERVIEW.fullmatch(run.question.text):
            run.groups = run.access.groups
            return run.answer("answered", self.querier.knowledge.overview(run.access))
        if not self.consultant:
            return await self._decline_for_want_of_a_model(run)
        return await self.consultant.answer(run, self.leave_out)

    async def _consented_to(self, run: Run) -> Answer | None:
        """The answer whose costly query this asker has just agreed to run, by button or in words."""
        question, last = run.question, run.turns[-1] if run.turns else None
        if (
            last
            and not question.resumes
            and question.text.strip().casefold() in map(str.casefold, last.options)
        ):
            question = run.question = replace(question, resumes=last.id)
        asked = await self.history.get(question.resumes) if question.resumes else None
        run.consented = bool(asked and asked.held and asked.asker == question.asker.id)
        return asked if run.consented else None

    async def _replay(self, run: Run) -> Answer | None:
        # Earlier turns and preferences may change what the words mean. Only a model can tell.
        if self.consultant and run.in_conversation:
            return None
        question, preferences = run.question, self.querier.knowledge.preferences
        replay = await self.gold.replay(
            question.text, run.access, run.today, run.language, leave_out=self.leave_out
        )
        if not replay or (
            self.consultant and question.asker.id and await preferences.list(question.asker.id)
        ):
            return None
        run.trace.record("replay", gold_id=replay.gold_id)
        run.language = replay.language
        try:
            attempt = await self.querier.attempt(run, replay.draft)
        except QueryError as error:
            if not isinstance(error, QueryTimedOut):
                await self.gold.check_schema(only=replay.gold_id)
                if self.consultant:
                    return None
            raise
        return run.answer_from([_showing_slots(attempt.part, replay)], gold_id=replay.gold_id)

    async def _decline_for_want_of_a_model(self, run: Run) -> Answer:
        # Everyone's view, since the suggestions are posted where the question was asked.
        everyone = self.querier.warehouse.access(frozenset())
        nearest = await self.gold.suggestions(everyone, near=run.question.text, limit=3)
        text = say(
            run.language,
            "No model is set, so I can answer verified questions only. "
            "To ask anything, set TALLY_MODEL and OPENAI_API_KEY, or OPENAI_BASE_URL for a local server.",
        )
        return run.answer("declined", text, suggestions=tuple(nearest))

    async def _run(self, question: Question, find_answer: Callable[[Run], Awaitable[Answer]]) -> Answer:
        text = storable(question.text[: self.meter.budget.question_characters + 1])
        run = Run(replace(question, text=text), guess_language(text), question.asker.today())
        with structlog.contextvars.bound_contextvars(id=question.id):
            turns = await self.memory.recall(question)
            answer = await self._whatever_happens(run, turns, find_answer)
            if answer.status == "failed":
                answer = replace(
                    answer, text=say(run.language, "{reason} (id {id})", reason=answer.text, id=answer.id)
                )
            answer = replace(answer, groups=run.groups, usage=run.usage, steps=tuple(run.trace.steps))
            await self._save(run, turns, answer)
        return answer

    async def _whatever_happens(
        self, run: Run, turns: list[Turn], find_answer: Callable[[Run], Awaitable[Answer]]
    ) -> Answer:
        try:
            async with asyncio.timeout(self.meter.budget.deadline_seconds):
                await self._set_the_scene(run, turns)
                return await find_answer(run)
        except StoreDown:
            raise
        except OverLimit as error:
            run.worth_remembering = False
            return run.answer("declined", str(error))
        except TimeoutError:
            seconds = f"{self.meter.budget.deadline_seconds:g}"
            return run.answer(
                "failed",
                say(run.language, "I ran out of time: the limit is {seconds} seconds.", seconds=seconds),
            )
        except WarehouseDown as error:  # its text names hosts, which are the operator's business
            log.warning("failed", error=type(error).__name__, reason=str(error))
            return run.answer(
                "failed", say(run.language, "The warehouse cannot be reached. Try again later.")
            )
        except TallyError as error:
            log.warning("failed", error=type(error).__name__, cause=type(error.__cause__).__name__)
            if isinstance(error, QueryError):  # its text may quote what only this asker may see
                run.groups |= run.access.groups
            return run.answer("failed", str(error))
        except Exception:
            log.exception("crashed")
            return run.answer("failed", say(run.language, "Something went wrong inside Tally."))

    async def _set_the_scene(self, run: Run, turns: list[Turn]) -> None:
        """Work out what the asker may see, and how much of the thread that includes."""
        warehouse, asker = self.querier.warehouse, run.question.asker
        await warehouse.ensure_catalog()
        run.access = warehouse.access(asker.member_ids)
        run.turns = visible_turns(turns, warehouse, run.access)
        run.in_conversation = any(turn.status != "failed" for turn in turns)
        run.evidence += [
            str(run.today),
            *(text for turn in run.turns for text in (*turn.sql, *turn.assumptions)),
        ]
        with_rows = [turn for turn in run.turns if turn.sql]
        last = await self.history.get(with_rows[-1].id) if with_rows and self.consultant else None
        if last and may_retell(last, run, self.querier):
            run.last_answer = last
            run.evidence += [last.text, *last.notes]

    async def _save(self, run: Run, turns: list[Turn], answer: Answer) -> None:
        turn = turn_to_remember(run, answer, self.querier) if run.worth_remembering and answer.text else None
        milliseconds = round(run.trace.milliseconds)
        await self.history.save(
            run.question, answer, turn.to_json() if turn else None, run.trace.detailed, milliseconds
        )
        if turn:
            await self.memory.remember(run.question.session, [*turns, turn])
        if run.asked:
            await self.meter.count(answer, milliseconds)
        log.info(
            "answer", status=answer.status, verified=answer.verified, ms=milliseconds, **vars(answer.usage)
        )


def _showing_slots(part: Part, replay: Replay) -> Part:
    shown = " ".join([part.headline, *part.notes])
    values = "; ".join(value for value in replay.filled if value not in shown)
    filled = say(replay.language, "Filled in: {values}.", values=values)
    return replace(part, notes=(*part.notes, filled)) if values else part
