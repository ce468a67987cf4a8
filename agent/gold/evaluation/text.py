"""A run's report, for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tabulate import tabulate

from agent.present.text import one_line, shorten

Report = Mapping[str, Any]


def describe_run(report: Report) -> str:
    scores = [*report["categories"].items(), ("all", report)]
    rows = [(name, f"{score['right']}/{score['graded']}", *accuracy_of(score)) for name, score in scores]
    table = tabulate(rows, ("Category", "Right", "Accuracy", "95% interval"), disable_numparse=True)
    return "\n".join([*_questions(report), table, "", *_totals(report)])


def describe_history(reports: Sequence[Report]) -> str:
    rows = [
        (r["finished_at"], r["suite"], r["model"], r["prompts_hash"], r["graded"], *accuracy_of(r))
        for r in reports
    ]
    headers = ("Finished", "Questions", "Model", "Prompts", "Graded", "Accuracy", "95% interval")
    return tabulate(rows, headers, disable_numparse=True) if rows else "There has been no run yet."


def accuracy_of(score: Report) -> tuple[str, str]:
    if not score["graded"]:
        return "-", "-"
    return f"{score['accuracy']:.1%}", "{:.0%} to {:.0%}".format(*score["interval"])


def _questions(report: Report) -> Iterator[str]:
    questions, regressions, fixes = report["questions"], set(report["regressions"]), set(report["fixes"])
    sections = {
        "Regressions since the last run": [q for q in questions if q["id"] in regressions],
        "Fixed since the last run": [q for q in questions if q["id"] in fixes],
        "Wrong": [q for q in questions if q["verdict"] == "wrong" and q["id"] not in regressions],
        "Not graded": [q for q in questions if q["verdict"] == "ungraded" and q["id"] not in regressions],
    }
    for title, listed in sections.items():
        if listed:
            yield from (f"{title}:", *map(_line, listed), "")


def _line(question: Report) -> str:
    line = f"  {question['id']}  {shorten(one_line(question['question']), 90)}"
    reason = f"{question['reason'].removesuffix('.')}. {question['text']}".strip()
    trace = f" (tally trace {question['answer_id']})" if question["answer_id"] else ""
    return f"{line}\n      {reason}{trace}" if question["reason"] else line


def _totals(report: Report) -> Iterator[str]:
    usage, judge = report["usage"], report["judge"]
    cost = "" if usage["cost"] is None else f", costing ${usage['cost']:.4f}"
    if report["with_extra_columns"]:
        yield f"Right answers with extra columns: {report['with_extra_columns']}."
    if judge["judged"]:
        yield f"The judge passed {judge['passed']} of {judge['judged']} answers in words, counted apart."
    yield f"Model {report['model'] or 'none'}, prompts {report['prompts_hash']}."
    yield (
        f"{usage['model_calls']} model calls ({usage['calls_per_question']:.2f} a question), "
        f"{usage['prompt_tokens']:,} prompt and {usage['completion_tokens']:,} completion tokens{cost}."
    )
    yield f"{usage['seconds']} s in all; the median question took {usage['median_seconds']:.2f} s."
