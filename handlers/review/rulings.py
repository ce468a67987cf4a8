"""What curators do in Slack: the review modal, and ✅. Every step checks that they still are one."""

from dataclasses import replace

from slack_bolt.async_app import AsyncAck, AsyncApp

from agent.errors import TallyError
from agent.gold.entries import Entry, split_queries, tidy
from agent.gold.review.queue import Item
from agent.gold.review.rulings import Ruling
from agent.knowledge.glossary import Proposal
from agent.knowledge.words import digest
from agent.present.numbers import Style
from handlers.blocks.text import Block, button, code, line, section, small
from handlers.desk import Desk
from handlers.events.reactions import Reaction
from handlers.home.tab import publish
from handlers.inbox.entry import Place
from handlers.replies.sender import whisper
from handlers.review.blocks import Review, background, editor, facts, preview, stamp, with_rejection
from handlers.review.curators import Curator, as_curator
from handlers.review.modals import Form, modal, on_submit, open_modal, saying, show
from handlers.slack.api import Json

CHECK_MARK = "white_check_mark"
OVERTAKEN = "This has changed since you opened it. Please look at it again."


def register(app: AsyncApp, desk: Desk) -> None:
    on_submit(app, desk, Review.VERIFY, _verify)
    on_submit(app, desk, Review.APPROVE, _approve)

    @app.action(Review.OPEN)
    async def opened(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        await open_modal(desk, body, lambda: _open(desk, body["user"]["id"], action["value"]))

    @app.action(Review.REJECT)
    async def rejected(ack: AsyncAck, body: Json) -> None:
        await ack()
        await show(desk, body["view"]["id"], _reject(desk, Form.of(body)))

    @app.action(Review.UNDO)
    async def undone(ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        user, (entry_id, _, seen) = body["user"]["id"], action["value"].partition(" ")
        try:
            curator = await as_curator(desk, user)
            await _unchanged(desk, curator, entry_id, seen)
            await desk.gold.review.undo(entry_id, user, curator.access)
        except TallyError as error:
            await publish(desk, user, warning=str(error))
        else:
            await publish(desk, user)


async def verify_by_reaction(desk: Desk, reaction: Reaction) -> None:
    if reaction.emoji != CHECK_MARK or not await desk.people.is_curator(reaction.by.id):
        return
    try:
        curator = await as_curator(desk, reaction.by.id)
        message = await (_check if reaction.added else _uncheck)(desk, curator, reaction)
    except TallyError as error:
        message = line(str(error))
    if message:
        await whisper(desk, reaction.by.id, Place(reaction.post.channel, reaction.post.thread_ts), message)


async def _check(desk: Desk, curator: Curator, reaction: Reaction) -> Json:
    entry = await desk.gold.review.get(reaction.answer, curator.access)
    if entry.status == "rejected":  # people also use ✅ for "dealt with"
        text = "This answer was rejected, so ✅ does not verify it."
    elif entry.status == "verified":
        text = f"Verified already: “{entry.question}”"
    else:
        entry = (await desk.gold.review.verify(reaction.answer, curator.id, curator.access)).entry
        text = f"{_verified(desk, entry)} Remove the ✅ to undo."
    return line(text) | {"blocks": [section(text) | {"accessory": button("Review", Review.OPEN, entry.id)}]}


async def _uncheck(desk: Desk, curator: Curator, reaction: Reaction) -> Json | None:
    entry = await desk.gold.review.get(reaction.answer, curator.access)
    if reaction.answer.verified or (entry.status, entry.reviewed_by) != ("verified", curator.id):
        return None
    await desk.gold.review.undo(entry.id, curator.id, curator.access)
    return line(f"Undid your last change to “{entry.question}”.")


async def _open(desk: Desk, user: str, item_id: str) -> Json:
    curator = await as_curator(desk, user)
    if proposal := await _proposal(desk, curator, item_id):
        return await _term_form(desk, curator, proposal)
    entry = replace(await desk.gold.review.get(item_id, curator.access), id=item_id)
    item = await desk.gold.queue.item(item_id, curator.access) or Item(item_id, entry.question)
    return await _form(desk, curator, entry, facts(item) or "Not rated", *background(item))


async def _form(desk: Desk, curator: Curator, entry: Entry, remark: str, *more: Block) -> Json:
    top = with_rejection(remark, "Reject" if entry.sql else "Dismiss")
    blocks = [top, *more, *await _try(desk, curator, entry.sql), *editor(entry)]
    about = {"id": entry.id, "seen": stamp(entry), "tried": digest(entry.sql)}
    return modal("Review", blocks, Review.VERIFY, "Verify", **about)


async def _try(desk: Desk, curator: Curator, sql: str) -> list[Block]:
    run, zone = desk.warehouse.run, curator.time_zone
    try:
        results = [await run(query, curator.access, time_zone=zone) for query in split_queries(sql)]
    except TallyError as error:
        return [section(f"⚠️ It does not run. {error}")]
    return preview(results, Style(currency=desk.team.currency))


async def _verify(desk: Desk, form: Form) -> Json:
    curator = await as_curator(desk, form.user)
    entry = await _unchanged(desk, curator, form.about["id"], form.about["seen"])
    typed = form.typed | {"sql": tidy(form.typed["sql"]) or entry.sql}
    remark = "Check the result of your SQL, then press Verify again."
    if digest(typed["sql"]) == form.about["tried"]:
        try:
            ruling = await desk.gold.review.edit(entry.id, form.user, curator.access, **typed)
            return _done(desk, form, _verified(desk, ruling.entry) + _consequence(ruling))
        except TallyError as error:
            remark = f"⚠️ Not verified. {error}"
    draft = replace(entry, question=typed["question"], sql=typed["sql"], headline=typed["headline"])
    return await _form(desk, curator, draft, remark)


async def _reject(desk: Desk, form: Form) -> Json:
    curator = await as_curator(desk, form.user)
    if "term" in form.about:
        await desk.knowledge.glossary.reject((await _still_proposed(desk, curator, form)).id)
        return _done(desk, form, "The term is rejected.")
    entry = await _unchanged(desk, curator, form.about["id"], form.about["seen"])
    ruling = await desk.gold.review.reject(entry.id, form.user, curator.access)
    return _done(desk, form, f"Rejected.{_consequence(ruling)}" if entry.sql else "Dismissed.")


async def _term_form(desk: Desk, curator: Curator, proposal: Proposal) -> Json:
    term = proposal.term
    blocks = [with_rejection(f"“{term.name}” would mean, for everyone:"), section(term.definition)]
    blocks += [code(term.sql)] if term.sql else []
    for old in await desk.knowledge.glossary.terms(curator.access):
        blocks += [small(f"Until now it means: {old.definition}")] if old.key == term.key else []
    return modal("Proposed term", blocks, Review.APPROVE, "Approve", term=proposal.id)


async def _approve(desk: Desk, form: Form) -> Json:
    proposal = await _still_proposed(desk, await as_curator(desk, form.user), form)
    await desk.knowledge.glossary.approve(proposal.id)
    return _done(desk, form, f"“{proposal.term.name}” is in the glossary.")


async def _proposal(desk: Desk, curator: Curator, proposal_id: str) -> Proposal | None:
    return next(
        (p for p in await desk.knowledge.glossary.proposals(curator.access) if p.id == proposal_id), None
    )


async def _still_proposed(desk: Desk, curator: Curator, form: Form) -> Proposal:
    if proposal := await _proposal(desk, curator, form.about["term"]):
        return proposal
    raise TallyError(OVERTAKEN)


async def _unchanged(desk: Desk, curator: Curator, item_id: str, seen: str) -> Entry:
    """It keeps the item's id, since an answer that nobody rated has no entry of its own yet."""
    entry = await desk.gold.review.get(item_id, curator.access)
    if stamp(entry) != seen:
        raise TallyError(OVERTAKEN)
    return replace(entry, id=item_id)


def _done(desk: Desk, form: Form, text: str) -> Json:
    desk.queue.background.start(publish(desk, form.user))
    return saying(text)


def _verified(desk: Desk, entry: Entry) -> str:
    slots = desk.gold.describe_slots(entry)
    family = f" It also answers “{slots}”." if "{" in slots else ""
    return f"✓ Verified, for everyone to use: “{entry.question}”.{family}"


def _consequence(ruling: Ruling) -> str:
    return " The threads that got the old answer will be told." if ruling.wrong_answers else ""
