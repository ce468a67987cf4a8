"""What a worker does with one entry: from the question to the posted answer."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import structlog

from agent.answer import Answer
from agent.errors import TallyError
from agent.present.language import guess_language
from agent.present.phrases import say
from agent.question import Question
from agent.store.database import StoreDown
from handlers.blocks.answer import AnswerMessage
from handlers.blocks.text import line
from handlers.desk import Desk
from handlers.events.welcome import wants_help, welcome
from handlers.inbox.entry import Entry, Place
from handlers.inbox.leases import Leases
from handlers.inbox.posts import Post
from handlers.replies import attachments
from handlers.replies.discretion import Discretion
from handlers.replies.sender import Sender, Unwanted, remove
from handlers.slack.api import SlackDown, SlackRefused
from handlers.slack.people import NotAdmitted, Unidentified

log = structlog.get_logger()

MOST_ATTEMPTS = 12  # at an entry that never gets as far as an answer, as when it kills its worker
# The place takes no message of any kind.
CLOSED = {"channel_not_found", "not_in_channel", "is_archived", "thread_locked", "cannot_reply_to_message"}


class Reply:
    def __init__(self, desk: Desk, entry: Entry, leases: Leases) -> None:
        self.desk = desk
        self.entry = entry
        self.unwanted = asyncio.Event()  # the runner sets it
        self.sender = Sender(desk, entry, leases)
        self.language = guess_language(entry.text)  # for what is said when there is no answer

    async def run(self) -> None:
        """Raises only if the entry should be tried again later."""
        try:
            await self._handle()
        except Unwanted:
            return
        except SlackDown, StoreDown:
            raise
        except Exception:
            log.exception("reply_failed")
            await self._apologise()
        if self.entry.kind == "question":
            await self.desk.sign.clear(self.entry)

    async def _handle(self) -> None:
        entry = self.entry
        if entry.attempts > 1:
            await self.sender.recover()
        if entry.state == "withdrawn":
            await self._withdraw()
        elif entry.state == "stopped":
            await self._stop()
        else:
            await self._fulfil()

    async def _fulfil(self) -> None:
        if self.desk.team.groups:
            await self.sender.confirm()  # which also tells whether a user group has changed
        try:
            if self.entry.kind in ("chart", "file"):
                await attachments.send(self.sender)
            elif self.entry.kind == "note":  # its writer has made sure that anyone there may read it
                await self.sender.message("notice", self.entry.place, line(self.entry.text))
            else:
                await self._reply()
        except NotAdmitted as refusal:
            await self._refuse(refusal)

    async def _refuse(self, refusal: NotAdmitted) -> None:
        entry, unknown = self.entry, isinstance(refusal, Unidentified)
        if entry.kind == "question" and (unknown or not entry.overheard):
            await self._say(str(refusal))
        elif unknown and entry.attempts < MOST_ATTEMPTS:  # nobody is there to ask again
            raise SlackDown("unidentified") from refusal

    async def _reply(self) -> None:
        if self.entry.kind == "question":
            answer: Answer | None = await self._answer()
        else:
            await self.desk.people.identify(self.entry.asker)
            answer = await self.desk.history.get(self.entry.answer_id)
        if answer and answer.text:  # none if the model saw that an overheard message was not for Tally
            await self._deliver(answer)

    async def _answer(self) -> Answer:
        desk, entry = self.desk, self.entry
        if entry.attempts > 1 or entry.revision or entry.ts != entry.place.thread_ts:
            desk.sign.show(entry)  # the thread's last answer has cleared the status
        asker, private = await asyncio.gather(
            desk.people.identify(entry.asker, self.language), desk.audience.is_private(entry.place)
        )
        if entry.attempts > 1 and (earlier := await desk.history.get(entry.answer_id)):
            await desk.analyst.memory.drop([entry.session])  # the crash may have come before it was updated
            return earlier
        if entry.attempts > MOST_ATTEMPTS:
            raise TallyError("The question was started too often.")
        if wants_help(entry.text):
            return await welcome(desk, asker, entry)
        return await self._ask(entry.as_question(asker, private))

    async def _ask(self, question: Question) -> Answer:
        """Cancels the model call and the query as soon as the answer is no longer wanted."""
        answering = asyncio.create_task(self.desk.analyst.answer(question))
        watching = asyncio.create_task(self.unwanted.wait())
        try:
            await asyncio.wait([answering, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            watching.cancel()
            if answering.cancel():
                await asyncio.wait([answering])
        if answering.cancelled():
            raise Unwanted
        return answering.result()

    async def _deliver(self, answer: Answer) -> None:
        entry, discretion = self.entry, await Discretion.about(self.desk, self.entry, answer)
        place = await self.sender.place_for(
            replace(answer, personal=answer.personal or discretion.needs_the_dm)
        )
        if earlier := self.sender.done.get("answer"):
            place = earlier.place
        try:
            await self._post_with_attachments(discretion, place)
        except SlackRefused as refusal:
            if place.is_dm:
                raise
            log.warning("place_refused", error=refusal.code)
            await self._post_with_attachments(discretion, await self.desk.audience.dm(entry.asker))
            return
        if place != entry.place and entry.kind == "question":
            with suppress(SlackRefused):
                notice = line(say(answer.language, "I have replied in a direct message."))
                await self.sender.message("notice", entry.place, notice)

    async def _post_with_attachments(self, discretion: Discretion, place: Place) -> None:
        message = self._message(discretion, place)
        post = await self._post(message, place)
        log.info("replied", status=message.answer.status, diverted=place != self.entry.place)
        await attachments.order(self.desk, self.entry, message, post)

    async def _post(self, message: AnswerMessage, place: Place) -> Post:
        """One block that Slack dislikes fails the whole message, so each version is plainer than the last."""
        for version in (message.with_table, message.without_table):
            try:
                return await self.sender.message("answer", place, version())
            except SlackRefused as refusal:
                if refusal.code in CLOSED:
                    raise
                log.warning("blocks_rejected", error=refusal.code)
        return await self.sender.message("answer", place, message.without_blocks())

    def _message(self, discretion: Discretion, place: Place) -> AnswerMessage:
        answer, diverted = discretion.answer, place != self.entry.place
        intro = self._intro(diverted)
        if not place.is_dm:
            answer, intro = discretion.for_a_channel(intro)
        shareable = diverted and answer.status == "answered" and not discretion.needs_the_dm
        return AnswerMessage(answer, self.desk.team.currency, intro, in_dm=place.is_dm, shareable=shareable)

    def _intro(self, diverted: bool) -> str:
        """Where the question is not on screen, the answer repeats it."""
        entry = self.entry
        if entry.kind == "answer":
            return entry.text
        return f"“{entry.text}”" if entry.text and (diverted or not entry.ts) else ""

    async def _withdraw(self) -> None:
        # A chart or a file may have been ordered since.
        self.desk.queue.wake(*await self.desk.inbox.withdraw(self.entry.answer_id))
        for post in await self.desk.posts.of_answer(self.entry.answer_id):
            await remove(self.desk, post)
        await self.desk.analyst.forget(self.entry.answer_id)

    async def _stop(self) -> None:
        if "answer" not in self.sender.done:
            await self.desk.analyst.forget(self.entry.answer_id)
            await self._say(say(self.language, "Stopped."))

    async def _apologise(self) -> None:
        if self.entry.kind in ("question", "answer") and self.entry.state == "wanted":
            sorry = say(
                self.language,
                "Sorry, I could not deliver an answer. The logs say why, under {id}.",
                id=self.entry.answer_id,
            )
            with suppress(SlackRefused, Unwanted):
                await self._say(sorry)

    async def _say(self, text: str) -> None:
        """Reply with a sentence that holds no data, and so may be read by anyone."""
        await self.sender.confirm()
        await self.sender.message("answer", self.entry.place, line(text))
