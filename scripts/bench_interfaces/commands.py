"""The `tally` commands, each as a whole process."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import typer

from bot.cli import app
from bot.playground.slack.wire import Json
from scripts.bench_interfaces.company import EVALUATED_QUESTIONS, REPLAYED
from scripts.bench_interfaces.trial import ANSWER, Trial
from tests.model_server import call


def missing_from(timed: Iterable[str]) -> list[str]:
    """The commands that none of these actions runs."""
    text = " ".join(timed).replace("`", " ")
    return [name for name in _names(typer.main.get_command(app), "tally") if f" {name} " not in text]


def _names(command: Any, name: str) -> Iterator[str]:
    if not hasattr(command, "commands"):
        yield name
        return
    for word, inner in command.commands.items():
        yield from _names(inner, f"{name} {word}")


async def teach(trial: Trial) -> None:
    """Every part needs this first."""
    await trial.run("index", shows="Tables:", case="the first time")
    await trial.run("dbt import", "manifest.json", shows="Relationships:")
    await trial.run("glossary import", "terms.yaml", shows="0 unchanged")
    await trial.run("docs import", "wiki", shows="Passages:")
    await trial.run("gold import", "gold.jsonl", shows="0 unchanged")
    await trial.run("index", shows="(0 changed", case="after the imports")


async def setup(trial: Trial) -> None:
    trial.model.script(call("answer", sql="SELECT 1"))
    await trial.run("--help", shows="Commands")
    await trial.run("init", shows="Done.")
    await trial.run("doctor --json", shows='"ok": true')
    async with trial.running("demo", lambda: "The playground is at" in trial.server.log.read_text()):
        pass


async def ask(trial: Trial) -> None:
    await trial.run("ask", trial.company.replayed_question(), shows="Revenue was", case="that replays")
    answer = json.loads(await trial.run("ask --json", trial.question(), shows=ANSWER))
    await trial.run("trace", answer["id"], shows=answer["results"][0]["sql"])
    await trial.run("ask --save long.xlsx", trial.question("long"), shows=ANSWER)
    await trial.run("ask --save chart.png", trial.question("chart"), shows=ANSWER)
    await trial.run("chat", typed=trial.question(), shows=ANSWER, case="with one question")


async def knowledge(trial: Trial) -> None:
    await trial.run("search", "orders by country", shows="public.orders")
    await trial.run("index", shows="(0 changed", case="with nothing new")
    await trial.run("docs list", shows="0.md")
    await trial.run("docs remove", "0.md", shows="Removed")


async def glossary(trial: Trial) -> None:
    await trial.run("glossary list", shows="counts towards")
    await trial.run("glossary export", "exported.csv", shows="Terms written")
    for name in ("whale", "minnow"):
        await trial.run("glossary propose", name, "A kind of customer", shows="")
    proposals = json.loads(await trial.run("glossary proposals --json", shows="whale"))
    ids = {proposal["name"]: proposal["id"] for proposal in proposals}
    await trial.run("glossary approve", ids["whale"], shows="Approved")
    await trial.run("glossary reject", ids["minnow"], shows="Rejected")
    await trial.run("glossary remove", "whale", shows="Removed")


async def gold(trial: Trial) -> None:
    await trial.run("gold list", shows=REPLAYED["question"])
    await trial.run("gold export", "exported.jsonl", shows="Entries written")
    await trial.run("gold check", shows="Every verified query runs")
    waiting = json.loads(await trial.run("gold queue --json", shows="disliked"))
    first, second, third, *_ = (item["id"] for item in waiting if item["reason"] in ("liked", "disliked"))
    await trial.run("gold show", first, shows="Result")
    await trial.run("gold verify", first, shows="is verified")
    await trial.run("gold undo", first, shows="Undid")
    await trial.run("gold reject", first, shows="is rejected")
    await trial.run("gold edit", second, "--sql", "SELECT COUNT(*) FROM customers", shows="is verified")
    await trial.run("gold reword", third, "The same in other words", shows=" is ")


async def evaluation(trial: Trial) -> None:
    def right_answer(request: Json) -> Json:
        prompt = [message for message in request["messages"] if message["role"] == "user"][-1]["content"]
        asked = (query for query in trial.company.verified if prompt.endswith(query["question"]))
        return call("answer", sql=next(asked)["sql"])

    trial.model.script(right_answer)
    options = ["--sample", str(EVALUATED_QUESTIONS * trial.company.scale), "--min-accuracy", "0.9"]
    await trial.run("eval", *options, shows="%", case="of a tenth of the verified queries")
    await trial.run("eval --history", shows="gold set")


async def erase(trial: Trial) -> None:
    person = trial.company.people[-1]
    answers = trial.value(f"SELECT COUNT(*) FROM tally_answers WHERE asker = '{person}'")
    await trial.run("erase", person, shows=f"Answers erased: {answers}.")


async def worker(trial: Trial) -> None:
    if trial.store.name == "postgresql":  # it refuses the embedded store
        async with trial.running("worker", lambda: trial.server.is_up()):
            pass


PARTS = [setup, ask, knowledge, glossary, gold, evaluation, erase, worker]
