"""An item of the queue, as a curator sees it."""

from collections.abc import Sequence
from enum import StrEnum

from agent.gold.entries import Entry
from agent.gold.review.queue import Item
from agent.present.numbers import Style
from agent.present.tables import as_text, lay_out
from agent.present.text import one_line, shorten
from agent.warehouse.result import Result
from handlers.blocks.text import Block, button, code, fit, section, small
from handlers.review.modals import INPUT_LENGTH, text_box

MOST_COMMENTS = 5
PREVIEW_ROWS = 8
REASONS = {
    "suspended": "⚠️ Suspended",
    "disliked": "Disliked",
    "referred": "Sent to curators",
    "failed": "Failed",
    "liked": "Liked",
    "term": "Proposed term",
    "sample": "Not rated, picked at random",
}


class Review(StrEnum):
    OPEN = "review"
    VERIFY = "review_verify"
    APPROVE = "review_approve"
    REJECT = "review_reject"
    UNDO = "review_undo"


def stamp(entry: Entry) -> str:
    """Changes with each ruling, so that a button or a modal from before it can be refused."""
    return f"{entry.status}@{entry.reviewed_at}"


def queue_row(item: Item) -> list[Block]:
    comment = f"💬 {item.comments[-1]}" if item.comments else ""
    remark = item.answer if item.reason == "term" else item.problem or comment
    text = "\n".join(shorten(one_line(text), 250) for text in (item.question, remark))
    review = button("Review", Review.OPEN, item.id)
    return [small(facts(item)), section(text) | {"accessory": review}, {"type": "divider"}]


def ruling_row(entry: Entry) -> Block:
    verdict = {"verified": "✓ Verified", "rejected": "✕ Rejected"}[entry.status]
    undo = button("Undo", Review.UNDO, f"{entry.id} {stamp(entry)}")
    return section(f"{verdict}: {shorten(one_line(entry.question), 300)}") | {"accessory": undo}


def facts(item: Item) -> str:
    shown = {
        item.status.title(): item.status in ("verified", "rejected"),
        REASONS.get(item.reason or "", ""): item.reason,
        f"Asked {item.asked:,} times": item.asked > 1,
        f"👍 {item.up:,}": item.up,
        f"👎 {item.down:,}": item.down,
    }
    return " · ".join(text for text, applies in shown.items() if applies)


def background(item: Item) -> list[Block]:
    """What Tally said, and what people made of it."""
    other = item.answered_question not in ("", item.question)
    lines = [f"Asked as: {shorten(item.answered_question, 500)}"] if other else []
    lines += [f"Tally said: {shorten(item.answer, 1000)}"] if item.answer else []
    blocks = [section("\n".join(lines))] if lines else []
    return blocks + [section(f"💬 {comment}") for comment in item.comments[-MOST_COMMENTS:]]


def editor(entry: Entry) -> list[Block]:
    alone = "It must stand alone. Everyone may be offered it."
    fits = "Check that it still fits the SQL. {revenue:money} stands for the first row's revenue."
    return [
        text_box("question", "Question", alone, one_line(entry.question), multiline=False),
        *_sql_box(entry),
        text_box("headline", "Headline", fits, one_line(entry.headline), optional=True, multiline=False),
    ]


def _sql_box(entry: Entry) -> list[Block]:
    if fit(entry.sql, INPUT_LENGTH) == entry.sql:
        return [
            text_box("sql", "SQL", "If you change it, you see its result before it is verified.", entry.sql)
        ]
    hint = f"It is too long for this box. Leave it empty to keep it, or use: tally gold edit {entry.id}"
    return [code(shorten(entry.sql, 10_000)), text_box("sql", "Other SQL", hint, optional=True)]


def preview(results: Sequence[Result], style: Style) -> list[Block]:
    """A modal cannot hold a table."""
    blocks = []
    for result in results:
        grid = lay_out(result, style, max_rows=PREVIEW_ROWS, max_columns=6, max_characters=1000)
        blocks.append(small(f"What the SQL returns for you now. {grid.left_out}"))
        blocks.append(code(as_text(grid) if grid.rows else "No rows"))
    return blocks


def with_rejection(text: str, label: str = "Reject") -> Block:
    """A modal's foot has room for one verdict, so the other stands at its top."""
    return section(text) | {"accessory": button(label, Review.REJECT) | {"style": "danger"}}
