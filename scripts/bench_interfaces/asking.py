"""What people do in Slack's conversations: messages, the buttons on answers, and reactions."""

import threading

from bot.playground.slack.wire import Json
from scripts.bench_interfaces.company import ACCOUNTANT, CURATOR, MEMBER
from scripts.bench_interfaces.trial import Trial
from tests.model_server import call

CHART = '"type": "image"'
UPLOAD = "files.completeUploadExternal"


async def answered(trial: Trial, kind: str = "figure") -> Json:
    return await trial.prepare(trial.mention(trial.question(kind)), trial.posted())


async def messages(trial: Trial) -> None:
    slack, act, posted, mention = trial.slack, trial.act, trial.posted, trial.mention
    reply = await act("Mention", mention(trial.question()), posted())
    channel, thread = reply["channel"], reply["thread_ts"]
    await act("Follow-up", slack.say(MEMBER, channel, trial.question(), thread), posted())
    await act("Direct message", slack.say(MEMBER, slack.dm(MEMBER), trial.question()), posted())
    await act("Mention, to its chart", mention(trial.question("chart")), posted(CHART))
    await act("Mention with a long result", mention(trial.question("long")), posted())
    await act("Mention that replays", mention(trial.company.replayed_question()), posted("Revenue was"))
    question, other_words = slack.channels[channel].find(thread), f"<@{slack.bot_user_id}> {trial.question()}"
    await act("Edit a question", slack.edit(question, other_words), posted())
    await act("Delete a question", slack.delete(question), trial.called("chat.delete"))


async def stop(trial: Trial) -> None:
    slack, text, asked, released = trial.slack, trial.question(), threading.Event(), threading.Event()

    def slow_model(_: Json) -> Json:
        asked.set()
        released.wait()
        return call("reply", kind="decline", text="Too late.")

    trial.model.script(slow_model)
    question = await trial.mention(text)
    thread = question["channel"], question["ts"]
    await trial.deployment.until(lambda: asked.is_set() and thread in slack.working)
    await trial.act("Stop", slack.stop(MEMBER, *thread), lambda: thread not in slack.working)
    released.set()


async def choices(trial: Trial) -> None:
    slack, act, posted, mention = trial.slack, trial.act, trial.posted, trial.mention
    prompted = trial.called("assistant.threads.setSuggestedPrompts")
    await act("Open the Messages tab", slack.open_home(MEMBER, "messages"), prompted)
    welcome = await act("Help", mention("help"), posted("Try one of these"))
    await act("Press a suggested question", slack.click(MEMBER, welcome, "suggestion:0"), posted("Show SQL"))
    await act("Ask what data there is", mention("What data do you have?"), posted("tables"))
    question = trial.question()
    trial.model.replies.insert(0, call("clarify", question="With tax?", options=["With tax", "Without"]))
    options = await trial.prepare(mention(question), posted("With tax?"))
    await act("Press a choice", slack.click(MEMBER, options, "option:0"), posted())


async def buttons(trial: Trial) -> None:
    click, act, called = trial.slack.click, trial.act, trial.called
    long = await answered(trial, "long")
    await act("Show SQL", click(MEMBER, long, "sql"), trial.whispered("SELECT"))
    await act("CSV of a long result", click(MEMBER, long, "export:csv"), called(UPLOAD))
    await act("Excel of a long result", click(MEMBER, long, "export:xlsx"), called(UPLOAD))
    charted = await answered(trial, "chart")
    await act("Change chart", click(MEMBER, charted, "chart", "0:pie"), trial.posted(CHART))
    await act("Delete an answer", click(MEMBER, charted, "delete"), called("chat.delete", charted["ts"]))


async def restricted(trial: Trial) -> None:
    asking = trial.deployment.mention(trial.question("restricted"), ACCOUNTANT)
    private = await trial.act("Mention in a policy group, to the direct message", asking, trial.posted())
    await trial.act("Share", trial.slack.click(ACCOUNTANT, private, "share"), trial.posted("Shared by"))


async def reactions(trial: Trial) -> None:
    slack, act, reply, check_mark = trial.slack, trial.act, await answered(trial), "white_check_mark"
    answer = (
        f"SELECT answer_id FROM tally_posts WHERE channel = '{reply['channel']}' AND ts = '{reply['ts']}'"
    )
    votes = f"SELECT COUNT(*) FROM tally_votes WHERE answer_id = '{trial.value(answer)}'"
    await act("Add 👍", slack.react(MEMBER, reply, "+1"), lambda: trial.value(votes))
    await act("Mention after a vote", trial.mention(trial.question()), trial.posted())
    await act("Remove 👍", slack.unreact(MEMBER, reply, "+1"), lambda: not trial.value(votes))
    await act("Add ✅", slack.react(CURATOR, reply, check_mark), trial.whispered("Verified"))
    await act("Mention after a ruling", trial.mention(trial.question("chart")), trial.posted())
    await act("Remove ✅", slack.unreact(CURATOR, reply, check_mark), trial.whispered("Undid"))


async def complaints(trial: Trial) -> None:
    slack, act, reply = trial.slack, trial.act, await answered(trial)
    opened, sent = trial.in_modal(MEMBER, "Curators will see"), trial.in_modal(MEMBER, "Sent.")
    offer = await act("Add 👎", slack.react(MEMBER, reply, "-1"), trial.whispered("Sorry about that"))
    for name, button in {"Say what was wrong": "comment", "Ask a curator": "refer"}.items():
        box = await act(name, slack.click(MEMBER, offer, button), opened)
        await act(f"{name}: Send", slack.submit(box, {"comment": "Too high"}), sent)


PARTS = [messages, stop, choices, buttons, restricted, reactions, complaints]
