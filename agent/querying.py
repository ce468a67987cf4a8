"""A draft becomes part of an answer: through the gate, past the checks, under a headline."""

from dataclasses import dataclass, replace
from datetime import date

from agent.answer import Answer, Draft, Part, Written
from agent.checks.review import Review, Subject, review
from agent.history import History
from agent.knowledge.search import Knowledge
from agent.periods import describe_dates
from agent.present.headline import Headline
from agent.present.numbers import Style
from agent.present.phrases import say
from agent.references import REFERENCE, bind_cells
from agent.run import Run
from agent.team import Team
from agent.warehouse.errors import QueryError, TooCostly, UnknownName
from agent.warehouse.gate import Warehouse
from agent.warehouse.result import Result

# Someone who chose to run a costly query expects to wait.
CONSENT_TIME_FACTOR = 3


@dataclass(frozen=True)
class Attempt:
    part: Part
    repairs: tuple[str, ...]  # what the checks would have the model fix


@dataclass(frozen=True)
class Querier:
    warehouse: Warehouse
    knowledge: Knowledge
    history: History
    team: Team
    most_cost: float

    async def fetch(self, run: Run, sql: str, *, max_rows: int | None = None, weigh: bool = False) -> Result:
        """With `weigh`, a query that the warehouse expects to be heavy raises TooCostly and does not run."""
        seconds = self.warehouse.limits.timeout_seconds * (CONSENT_TIME_FACTOR if run.consented else 1)
        try:
            result = await self.warehouse.run(
                sql,
                run.access,
                max_rows=max_rows,
                timeout_seconds=seconds,
                time_zone=run.question.asker.time_zone,
                max_cost=self.most_cost if weigh else None,
            )
        except TooCostly as error:
            run.trace.record("cost", sql=sql, cost=error.cost)
            raise
        except QueryError as error:
            run.trace.record("sql", sql=sql, error=str(error))
            if isinstance(error, UnknownName):
                self.knowledge.notice_drift()
            raise
        run.trace.record("sql", sql=sql, rows=len(result.rows))
        run.groups |= result.groups
        return result

    async def attempt(self, run: Run, draft: Draft, *, weigh: bool = False) -> Attempt:
        if REFERENCE.search(draft.sql):
            return await self._attempt_with_cells(run, draft, weigh)
        return await self._present(run, draft, await self.fetch(run, draft.sql, weigh=weigh))

    async def answer_again(self, run: Run, written: Written) -> Answer:
        """Run what the model wrote earlier."""
        run.language, run.suggestions = written.language, list(written.suggestions)
        parts = [with_doubts(await self.attempt(run, draft), run.language) for draft in written.drafts]
        run.groups |= written.groups
        return run.answer_from(
            parts,
            question=written.question,
            assumptions=written.assumptions,
            preferences=written.preferences,
            export=written.export,
        )

    async def _attempt_with_cells(self, run: Run, draft: Draft, weigh: bool) -> Attempt:
        """Bind values that the model may not see. It gets no error, repair or row: any could echo them."""
        shown = await self._shown_answers(run)
        sql = bind_cells(draft.sql, shown, self.warehouse.dialect.literal)
        self.warehouse.check(draft.sql, run.access)  # this error cannot quote a value yet
        try:
            result = await self.fetch(run, sql, weigh=weigh)
        except QueryError as error:
            raise QueryError(
                "The query failed. The reason is withheld, as it may quote a withheld value."
            ) from error
        run.groups = run.groups.union(*(answer.groups for answer in shown.values()))
        everything = frozenset(range(len(result.columns)))
        personal = everything if any(answer.personal for answer in shown.values()) else result.personal
        attempt = await self._present(run, draft, replace(result, withheld=everything, personal=personal))
        return Attempt(with_doubts(attempt, run.language), ())

    async def _shown_answers(self, run: Run) -> dict[str, Answer]:
        """The last answer, and those whose cells the thread's SQL already refers to."""
        earlier = {match[1] for turn in run.turns for sql in turn.sql for match in REFERENCE.finditer(sql)}
        answers = [run.last_answer, *[await self.history.get(answer_id) for answer_id in earlier]]
        return {answer.id: answer for answer in answers if answer}

    async def _present(self, run: Run, draft: Draft, result: Result) -> Attempt:
        verdict = await self._review(run, result)
        run.evidence += _date_figures(verdict, run.today)
        if verdict.no_data_after and not run.turns:
            moved = self.team.calendar.moved_before(run.question.text, run.today, verdict.no_data_after)
            run.suggestions += [moved] if moved else []
        result, added = _with_empty_periods(result, verdict)
        writer = self._headline(run, result, verdict)
        headline = writer.write(draft.headline)
        notes = (*(found.note for found in verdict.findings), *_dates_used(verdict, headline, run.language))
        part = Part(
            draft,
            result,
            headline,
            notes,
            last_period_incomplete=verdict.last_period_incomplete,
            additive=verdict.additive,
            added_rows=added,
            scope=writer.scope,
        )
        return Attempt(part, tuple(finding.repair for finding in verdict.findings if finding.repair))

    async def _review(self, run: Run, result: Result) -> Review:
        subject = Subject(
            question=run.question.text,
            result=result,
            access=run.access,
            today=run.today,
            calendar=self.team.calendar,
            language=run.language,
            time_zone=run.question.asker.time_zone,
            earlier_questions=run.earlier_questions,
        )
        verdict = await review(subject, self.warehouse, self.knowledge)
        run.trace.record("checks", found=[finding.check for finding in verdict.findings])
        run.groups |= verdict.groups
        return verdict

    def _headline(self, run: Run, result: Result, verdict: Review) -> Headline:
        tree = self.warehouse.check(result.sql, run.access).tree
        asked = "\n".join([*run.earlier_questions, run.question.text])
        return Headline(result, tree, verdict, Style(run.language, self.team.currency), asked, run.evidence)


def with_doubts(attempt: Attempt, language: str) -> Part:
    """The model insisted. A screenshot of the headline alone must still show the doubt."""
    if not attempt.repairs:
        return attempt.part
    headline = say(language, "In doubt (see the note): {headline}", headline=attempt.part.headline)
    return replace(attempt.part, headline=headline, in_doubt=True)


def _with_empty_periods(result: Result, verdict: Review) -> tuple[Result, frozenset[int]]:
    if not verdict.filled:
        return result, frozenset()
    queried = set(result.rows)
    added = frozenset(at for at, row in enumerate(verdict.filled) if row not in queried)
    return replace(result, rows=verdict.filled), added


def _dates_used(verdict: Review, headline: str, language: str) -> list[str]:
    dates = "; ".join(describe_dates(first, last, language) for first, last in verdict.dates[:4])
    return [say(language, "Dates: {dates}.", dates=dates)] if dates not in headline else []


def _date_figures(verdict: Review, today: date) -> list[str]:
    """A query's dates also back their last days and their lengths, as in "the last 90 days"."""
    figures = []
    for first, last in verdict.dates:
        days = ((last or today) - first).days if first else 0
        figures.append(f"{first} {last} {days} {days + 1} {round(days / 7)} {round(days / 30.4)}")
    return figures
