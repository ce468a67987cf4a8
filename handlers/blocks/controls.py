"""The buttons under an answer."""

from enum import StrEnum

from agent.answer import Answer
from agent.present.charts import chart_kinds
from agent.present.phrases import say
from agent.present.text import one_line
from handlers.blocks.text import BUTTON_LENGTH, Block, actions, button, plain, small

MOST_CHOICES = 10


class Action(StrEnum):
    """An action's id is its name, and then a colon and a detail where a message has several."""

    OPTION = "option"
    SUGGESTION = "suggestion"
    SQL = "sql"
    EXPORT = "export"
    CHART = "chart"
    SHARE = "share"
    DELETE = "delete"
    REFER = "refer"


def choices(action: Action, texts: tuple[str, ...]) -> list[Block]:
    """Each button holds its own text, so that it still works after a restart."""
    texts = texts[:MOST_CHOICES]
    if not texts:
        return []
    fits = all(len(text) <= BUTTON_LENGTH for text in texts)
    labels = texts if fits else [f"{n}. {one_line(text)}" for n, text in enumerate(texts, 1)]
    row = actions(
        *(button(labels[n], f"{action}:{n}", text) for n, text in enumerate(texts)), block_id=action
    )
    return [row] if fits else [small("\n".join(labels)), row]


def controls(answer: Answer, shareable: bool) -> list[Block]:
    language, buttons = answer.language, []
    if answer.parts or answer.held:
        buttons.append(button(say(language, "Show SQL"), Action.SQL, answer.id))
    if any(part.result.rows for part in answer.parts):
        buttons.append(button("CSV", f"{Action.EXPORT}:csv", answer.id))
        buttons.append(button("Excel", f"{Action.EXPORT}:xlsx", answer.id))
        buttons += _chart_menu(answer)
    if _leaves_doubt(answer):
        buttons.append(ask_a_curator(answer))
    if shareable and answer.question:
        warning = say(
            language, "Everyone in the channel where you asked will see this answer, guests included."
        )
        buttons.append(_asking_first(answer, say(language, "Share"), Action.SHARE, warning))
    if answer.status == "answered" and answer.question:
        warning = say(language, "This removes the answer with its charts and files, for everyone.")
        buttons.append(_asking_first(answer, say(language, "Delete"), Action.DELETE, warning))
    return [actions(*buttons, block_id="controls")] if buttons else []


def ask_a_curator(answer: Answer) -> Block:
    return button(say(answer.language, "Ask a curator"), Action.REFER, answer.id)


def _leaves_doubt(answer: Answer) -> bool:
    """It was declined or failed, is the model's words with no query, or is marked as in doubt."""
    if answer.parts:
        return any(part.in_doubt for part in answer.parts)
    if answer.status == "answered":
        return answer.usage.model_calls > 0 and not answer.proposal
    return answer.status != "clarify"


def _chart_menu(answer: Answer) -> list[Block]:
    options = [
        {"text": plain(_chart_name(answer, number, kind), BUTTON_LENGTH), "value": f"{number}:{kind}"}
        for number, part in enumerate(answer.parts)
        if (kinds := [kind for kind in chart_kinds(part) if kind != "none"])
        for kind in (*kinds, "none")
    ]
    placeholder = plain(say(answer.language, "Change chart"), 150)
    menu = {"type": "static_select", "action_id": Action.CHART, "placeholder": placeholder}
    return [menu | {"options": options}] if options else []


def _chart_name(answer: Answer, number: int, kind: str) -> str:
    language = answer.language
    names = {
        "line": say(language, "Line chart"),
        "bar": say(language, "Bar chart"),
        "stacked": say(language, "Stacked bars"),
        "scatter": say(language, "Scatter plot"),
        "pie": say(language, "Pie chart"),
        "none": say(language, "No chart"),
    }
    return f"{number + 1}. {names[kind]}" if len(answer.parts) > 1 else names[kind]


def _asking_first(answer: Answer, verb: str, action: Action, warning: str) -> Block:
    yes, no = plain(verb, 30), plain(say(answer.language, "Cancel"), 30)
    dialog = {"title": plain(verb, 100), "text": plain(warning, 300), "confirm": yes, "deny": no}
    return button(verb, action, answer.id) | {"confirm": dialog}
