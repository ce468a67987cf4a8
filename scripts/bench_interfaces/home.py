"""What people do in the Home tab: preferences, curators' rulings and schedules."""

from collections.abc import Awaitable

from bot.playground.slack.wire import Json, objects_in
from scripts.bench_interfaces.company import CURATOR, MEMBER
from scripts.bench_interfaces.trial import Effect, Trial, holds
from tests.model_server import call, text


def published(trial: Trial, shows: str = "What to ask") -> Effect:
    return trial.called("views.publish", shows)


def buttons_in(view: Json, action_id: str) -> list[Json]:
    return [each for each in objects_in(view) if each.get("action_id") == action_id]


def press(trial: Trial, user: str, action_id: str, value: str | None = None) -> Awaitable[bool]:
    trial.slack.close_modal(user)
    return trial.slack.click(user, trial.slack.homes[user], action_id, value)


async def rule(trial: Trial, name: str, deed: Awaitable[object], shows: str) -> None:
    """A ruling is done when the modal says so and the Home behind it is up to date."""
    said, refreshed = trial.in_modal(CURATOR, shows), published(trial)
    await trial.act(name, deed, lambda: said() and refreshed())


async def proposed(trial: Trial) -> Json:
    """Each has its own SQL, since Tally refuses a schedule that someone has already."""
    number = trial.company.random.randrange(1_000_000)
    sql = f"SELECT COUNT(*) AS customers FROM customers WHERE id <> {number}"
    question = f"How many customers are there besides number {number}?"
    trial.model.script(call("schedule", every="month", day=-1, sql=sql, question=question))
    asking = trial.mention(f"Send me this every month: {question}")
    return await trial.act("Ask for a schedule", asking, trial.posted("Schedule this?"))


async def home(trial: Trial) -> None:
    act, preference = trial.act, "I mean Canada"
    trial.model.script(call("remember", action="keep", text=preference), text("Done."))
    await act("Keep a preference", trial.mention(f"Remember that {preference}"), trial.posted(preference))
    await act("Home of a member", trial.slack.open_home(MEMBER), published(trial, preference))
    await act("Forget a preference", press(trial, MEMBER, "forget"), published(trial, "You have none. Say"))


async def review(trial: Trial) -> None:
    slack, act, opened = trial.slack, trial.act, trial.in_modal(CURATOR, "What the SQL returns")
    await act("Home of a curator", slack.open_home(CURATOR), published(trial, "Waiting for a curator"))
    await act("Next page of the queue", press(trial, CURATOR, "queue_page"), published(trial))
    form = await act("Review", press(trial, CURATOR, "review"), opened)
    trying = slack.submit(form, {"sql": "SELECT COUNT(*) AS customers FROM customers"})
    form = await act("Review: try other SQL", trying, trial.in_modal(CURATOR, "press Verify again"))
    await rule(trial, "Review: Verify", slack.submit(form), "✓ Verified")
    await act("Undo a ruling", press(trial, CURATOR, "review_undo"), published(trial))
    form = await act("Review", press(trial, CURATOR, "review"), opened)
    await rule(trial, "Review: Reject", slack.click(CURATOR, form, "review_reject"), "Rejected.")


async def terms(trial: Trial) -> None:
    slack, act, name = trial.slack, trial.act, f"cohort {trial.company.random.randrange(1_000_000)}"
    trial.model.script(call("remember", action="teach", term=name, text="the newest"), text("Done."))
    await act("Propose a term", trial.mention(f"Remember: {name} is the newest"), trial.posted("curators"))
    await trial.prepare(slack.open_home(CURATOR), published(trial))
    # The proposal is far down the queue, so the first button is made into the one that its page would have.
    proposal = trial.value(f"SELECT id FROM tally_term_proposals WHERE name = '{name}'")
    buttons_in(slack.homes[CURATOR], "review")[0]["value"] = proposal
    form = await act("Review a term", press(trial, CURATOR, "review"), trial.in_modal(CURATOR, "would mean"))
    await rule(trial, "Review a term: Approve", slack.submit(form), "is in the glossary")
    await act("Mention after a new term", trial.mention(trial.question()), trial.posted())


async def schedules(trial: Trial) -> None:
    slack, act = trial.slack, trial.act
    for verb, outcome in {"cancel": "Cancelled", "confirm": "Confirmed"}.items():
        pressing = slack.click(MEMBER, await proposed(trial), f"proposal:{verb}")
        await act(f"{verb.title()} a schedule", pressing, trial.called("chat.update", outcome))
    await trial.prepare(slack.open_home(MEMBER), published(trial))
    newest = buttons_in(slack.homes[MEMBER], "schedule:delete")[-1]["value"]
    for verb in ("pause", "resume", "delete"):  # each press needs the Home that the last one made
        pressing = press(trial, MEMBER, f"schedule:{verb}", newest)
        await act(f"{verb.title()} a schedule", pressing, published(trial))
    if holds(slack.homes[MEMBER], newest):
        raise RuntimeError("A deleted schedule is still in the Home.")


PARTS = [home, review, terms, schedules]
