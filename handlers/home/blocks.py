"""The sections of the Home. A view holds 100 blocks: these take 53 at most, and schedules 43."""

from collections.abc import Sequence

from agent.gold.entries import Entry
from agent.gold.review.queue import Item
from agent.knowledge.terms import Term
from agent.present.text import one_line, shorten
from agent.usage import Totals
from handlers.blocks.text import Block, actions, button, plain, section, small
from handlers.review.blocks import queue_row, ruling_row

FORGET, PAGE = "forget", "queue_page"
PAGE_SIZE = 8
MOST_RULINGS = 5
MOST_TERMS = 10
MOST_SUGGESTIONS = 6
BULLET_LENGTH = 250
USAGE_DAYS = 7
HOW_TO_ASK = (
    "Mention me in a channel or send me a message, and follow up in the thread. "
    "React with 👍 or 👎, and I get better."
)
HOW_TO_TEACH = "To teach me a term, say “active means ordered in the last 90 days”. A curator approves it."
NO_PREFERENCES = "You have none. Say “remember that I always mean Canada”, and your answers will use it."


def queue(waiting: Sequence[Item], start: int) -> list[Block]:
    start = start if start < len(waiting) else 0
    rows = [block for item in waiting[start : start + PAGE_SIZE] for block in queue_row(item)]
    if len(waiting) > start + PAGE_SIZE:
        rows.append(actions(button("Show the next ones", PAGE, str(start + PAGE_SIZE)), block_id=PAGE))
    elif start:
        rows.append(actions(button("Back to the first", PAGE, "0"), block_id=PAGE))
    nothing = small("Nothing is waiting. Your ✅ on any answer verifies it.")
    return [_header("Waiting for a curator"), *(rows or [nothing])]


def rulings(latest: Sequence[Entry]) -> list[Block]:
    return [_header("Your latest rulings"), *map(ruling_row, latest)] if latest else []


def usage(totals: Totals, prices: tuple[float, float]) -> list[Block]:
    header, asked = _header(f"The last {USAGE_DAYS} days"), totals.questions
    if not asked:
        return [header, small("Nobody has asked anything.")]
    people = "1 person" if totals.people == 1 else f"{totals.people:,} people"
    tokens = f"{totals.prompt_tokens + totals.completion_tokens:,} tokens"
    median, slow = _duration(totals.median_milliseconds), _duration(totals.slow_milliseconds)
    figures = {
        "Questions": f"{asked:,}, from {people}",
        "Outcome": f"{totals.answered / asked:.0%} answered, {totals.failed / asked:.0%} failed",
        "From verified queries": f"{totals.verified / asked:.0%}",
        "Ratings": f"👍 {totals.up:,} · 👎 {totals.down:,}",
        "Time to answer": f"Half within {median}, 95% within {slow}",
        "Model cost": f"{totals.cost(*prices):,.2f} for {tokens}" if any(prices) else tokens,
    }
    fields = [{"type": "mrkdwn", "text": f"*{name}*\n{text}"} for name, text in figures.items()]
    return [header, {"type": "section", "fields": fields}]


def what_to_ask(questions: Sequence[str]) -> list[Block]:
    listed = [_bullets([("", question) for question in questions])] if questions else []
    return [_header("What to ask"), *listed, small(HOW_TO_ASK)]


def what_is_known(overview: str, terms: Sequence[Term]) -> list[Block]:
    blocks = [_header("What I know"), section(overview)]
    if terms:
        listed = [(f"{term.name}: ", term.definition) for term in terms[:MOST_TERMS]]
        blocks.append(_bullets(listed, "I also know your team's terms:"))
    more = f"There are {len(terms):,} terms in all. " if len(terms) > MOST_TERMS else ""
    return [*blocks, small(more + HOW_TO_TEACH)]


def preferences(texts: Sequence[str]) -> list[Block]:
    rows = [section(text) | {"accessory": button("Forget", FORGET, text)} for text in texts]
    return [_header("Your preferences"), *(rows or [small(NO_PREFERENCES)])]


def _header(text: str) -> Block:
    return {"type": "header", "text": plain(text, 150)}


def _bullets(lines: Sequence[tuple[str, str]], title: str = "") -> Block:
    """Each line is a bold lead and the rest. Rich text is the one form that has bold and parses nothing."""
    items = [_paragraph(lead, shorten(one_line(rest), BULLET_LENGTH)) for lead, rest in lines]
    listed = {"type": "rich_text_list", "style": "bullet", "elements": items}
    return {"type": "rich_text", "elements": [_paragraph("", title), listed] if title else [listed]}


def _paragraph(bold: str, rest: str) -> Block:
    pieces: list[Block] = [
        {"type": "text", "text": bold, "style": {"bold": True}},
        {"type": "text", "text": rest},
    ]
    return {"type": "rich_text_section", "elements": [piece for piece in pieces if piece["text"]]}


def _duration(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
