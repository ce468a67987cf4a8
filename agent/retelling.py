"""What the model is later told of an answer. A thread must not hand it values that were withheld."""

from dataclasses import replace

from agent.answer import Answer, Part
from agent.memory import Turn
from agent.querying import Querier
from agent.references import REFERENCE, with_references
from agent.run import Run


def turn_to_remember(run: Run, answer: Answer, querier: Querier) -> Turn:
    turn = Turn.of(run.question, _without_private_words(run, answer))
    if not answer.usage.model_calls:  # a curator may have written the SQL
        hidden = (_withheld_strings(run, part, querier) for part in answer.parts)
        return replace(turn, sql=tuple(with_references(answer, *each) for each in enumerate(hidden)))
    last = run.last_answer
    if last and turn.sql == tuple(part.draft.sql for part in last.parts):  # it is shown again
        return replace(turn, sql=next(earlier.sql for earlier in run.turns if earlier.id == last.id))
    return turn


def _without_private_words(run: Run, answer: Answer) -> Answer:
    """Anyone may join the thread, and the model's restating of a question repeats its asker's preferences."""
    if run.retold:
        return replace(answer, text=run.retold, assumptions=())
    return replace(answer, question=run.in_context(), assumptions=()) if answer.preferences else answer


def may_retell(answer: Answer, run: Run, querier: Querier) -> bool:
    """Personal values were shown to their asker alone, and tally.toml may have become stricter since."""
    if answer.personal and answer.asker != run.question.asker.id:
        return False
    for part in answer.parts:
        query, result = querier.warehouse.check(part.draft.sql, run.access), part.result
        if not query.withheld_positions(result.columns) <= result.withheld:
            return False
    return True


def _withheld_strings(run: Run, part: Part, querier: Querier) -> set[str]:
    query, asked = querier.warehouse.check(part.draft.sql, run.access), run.question.text.casefold()
    if not (run.access.strict or query.personal):
        return set()
    texts = querier.knowledge.screen(run.access).withheld_literals(query.tree, query.tables, query.personal)
    unsaid = (text for text in texts if text.casefold() not in asked and not REFERENCE.fullmatch(text))
    return set(map(query.dialect.literal, unsaid))
