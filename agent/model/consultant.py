"""Retrieve first, then ask the model: once, if all goes well."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from agent.answer import Answer, Written
from agent.gold.gold_set import GoldSet
from agent.knowledge.context import Context
from agent.limits import Meter
from agent.model.chat import ModelFailed, ModelSettings
from agent.model.conversation import Conversation
from agent.model.discretion import repeats_privileged_words
from agent.model.prompt import LEAST_CONTEXT_CHARACTERS, Prompt, Prompts, write_prompt
from agent.model.reuse import find_written, keep_written, reuse_key
from agent.model.tools import offered_tools
from agent.querying import Querier
from agent.run import Run
from agent.store.cache import Cache
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError

if TYPE_CHECKING:
    from agent.model.loop import Loop


@dataclass
class Consultant:
    model: ModelSettings
    fallback: ModelSettings | None
    prompts: Prompts
    querier: Querier
    gold: GoldSet
    meter: Meter
    cache: Cache | None  # for reusing SQL
    _loop: Loop | None = field(default=None, init=False)
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def warm_up(self) -> Loop:
        """Importing LangChain takes seconds, which the event loop cannot spare."""
        async with self._starting:
            self._loop = self._loop or await asyncio.to_thread(self._make_loop)
            return self._loop

    def _make_loop(self) -> Loop:
        from agent.model.loop import Loop

        return Loop(self.model, self.fallback)

    async def close(self) -> None:
        if self._loop:
            await self._loop.http.aclose()

    async def complete(self, prompt: str) -> str:
        """One plain call, with no tools."""
        return await (await self.warm_up()).complete(prompt)

    async def answer(self, run: Run, leave_out: Callable[[str], bool] | None) -> Answer:
        room = self.querier.knowledge.budget_characters
        try:
            return await self._answer(run, leave_out, room)
        except ModelFailed as failure:
            if not failure.too_long:
                raise
        return await self._answer(run, leave_out, max(room // 3, LEAST_CONTEXT_CHARACTERS))

    async def _answer(self, run: Run, leave_out: Callable[[str], bool] | None, room: int) -> Answer:
        context = await self._gather(run, run.access, leave_out, room)
        run.evidence.append(context.text)
        prompt = write_prompt(
            self.prompts, self.querier.warehouse.dialect.title, self.querier.team, context, run
        )
        run.trace.record(
            "retrieve", {"system": prompt.system, "user": prompt.user}, tables=list(context.tables)
        )
        # The prompt holds the date, the time zone and the preferences.
        key = reuse_key(prompt, run.access.key, context.version, self.model.name, self.prompts.hash)
        cache = None if run.turns or leave_out else self.cache
        if cache and (answer := await self._reuse(run, await find_written(cache, key))):
            return answer
        conversation = await self._converse(run, prompt, context)
        answer = conversation.finish()
        if run.access.groups - run.groups and await self._drew_on_rights(answer, conversation, room):
            run.groups |= run.access.groups
        if cache and answer.parts and conversation.is_clean:
            await keep_written(cache, key, replace(answer, groups=run.groups))
        return answer

    async def _gather(
        self, run: Run, access: Access, leave_out: Callable[[str], bool] | None, room: int
    ) -> Context:
        return await self.querier.knowledge.gather(
            run.question.text,
            access,
            asker_id=run.question.asker.id,
            thread_tables=frozenset().union(*(turn.tables for turn in run.turns)),
            earlier_questions=run.earlier_questions,
            budget_characters=room,
            leave_out=leave_out,
        )

    async def _reuse(self, run: Run, written: Written | None) -> Answer | None:
        if not written or any([await self.gold.is_disputed(draft.sql) for draft in written.drafts]):
            return None
        run.trace.record("reuse")
        try:
            return await self.querier.answer_again(run, written)
        except QueryError:
            return None

    async def _converse(self, run: Run, prompt: Prompt, context: Context) -> Conversation:
        await self.meter.admit_to_model(run.language)
        tools = [
            self.prompts.tools[name] for name in offered_tools(run, context) if name in self.prompts.tools
        ]
        conversation = Conversation(
            run, prompt, tools, context, self.querier, self.meter.budget.tokens_per_question
        )
        try:
            await (await self.warm_up()).converse(conversation)
        except ModelFailed:
            if not conversation.so_far:
                raise
        return conversation

    async def _drew_on_rights(self, answer: Answer, conversation: Conversation, room: int) -> bool:
        """The prompt held what only this asker may see. Free text could repeat any of it."""
        if not answer.parts:
            return True
        everyone = self.querier.warehouse.access(frozenset())
        if conversation.run.groups:  # already not for everyone, so what matters is which groups
            everyone = self.querier.warehouse.access_of_groups(conversation.run.groups)
        public = await self._gather(conversation.run, everyone, None, room)
        return repeats_privileged_words(answer, conversation, public, everyone)
