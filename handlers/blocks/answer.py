"""An answer as one Slack message."""

from dataclasses import dataclass
from functools import cached_property

from agent.answer import Answer, Part
from agent.present.numbers import Style
from agent.present.phrases import say
from agent.present.tables import Grid, as_text, lay_out
from agent.present.text import one_line, shorten
from handlers.blocks.controls import Action, choices, controls
from handlers.blocks.text import SECTION_LENGTH, Block, Message, code, escape, fit, section, small
from handlers.schedules.blocks import proposal_buttons

MOST_ROWS = 25
# Slack allows 10,000 characters of cells, and has refused whole messages of about 13,000.
TABLE_CHARACTERS = 8000
TEXT_CHARACTERS = 3000
SQL_PREVIEW = 60  # one line of a thread
SQL_CHARACTERS = 10_000


@dataclass(frozen=True)
class AnswerMessage:
    answer: Answer
    currency: str | None = None
    intro: str = ""
    in_dm: bool = False  # only the asker reads it
    shareable: bool = False  # kept out of the channel that it was meant for

    @property
    def style(self) -> Style:
        return Style(self.answer.language, self.currency)

    @cached_property
    def grids(self) -> list[Grid]:
        parts = self.answer.parts
        return [_grid(part, self.style, TABLE_CHARACTERS // len(parts)) for part in parts]

    def with_table(self) -> Message:
        """Slack allows one table block in a message, so the largest result gets it and the rest are text."""
        largest = max(self.grids, key=lambda grid: len(grid.rows) * len(grid.headers), default=None)
        return self._message(largest)

    def without_table(self) -> Message:
        return self._message(None)

    def without_blocks(self) -> Message:
        pieces = [_literal(self.intro), _literal(self.answer.text)]
        for part, grid in zip(self.answer.parts, self.grids, strict=True):
            pieces += [_fenced(as_text(grid)) if grid.rows else "", _literal("\n".join(_remarks(part, grid)))]
            pieces.append(_fenced(shorten(part.result.sql, TEXT_CHARACTERS)))
        pieces += [_literal(f"• {text}") for text in self.answer.options + self.answer.suggestions]
        return {"text": "\n".join(filter(None, pieces + [_literal(text) for text in self._footer()]))}

    def _message(self, in_block: Grid | None) -> Message:
        answer = self.answer
        blocks = [small(self.intro)] if self.intro else []
        blocks += _paragraphs(self._opening())
        for part, grid in zip(answer.parts, self.grids, strict=True):
            blocks += self._part(part, grid, grid is in_block)
        blocks += choices(Action.OPTION, answer.options) + choices(Action.SUGGESTION, answer.suggestions)
        blocks += proposal_buttons(answer)
        if footer := self._footer():
            blocks.append(small("\n".join(footer)))
        blocks += controls(answer, self.shareable)
        return {"text": escape(fit(answer.text, TEXT_CHARACTERS)), "mrkdwn": False, "blocks": blocks}

    def _opening(self) -> str:
        """What the answer says apart from its parts' headlines, which stand over their own tables."""
        text = self.answer.text
        if len(self.answer.parts) > 1:
            for part in self.answer.parts:
                text = text.replace(part.headline, "", 1)
        return text.strip()

    def _part(self, part: Part, grid: Grid, in_block: bool) -> list[Block]:
        several = len(self.answer.parts) > 1
        blocks = [section(part.headline)] if several else []
        if grid.rows and grid.headers:
            blocks.append(_table(grid) if in_block else code(as_text(grid)))
        if remarks := _remarks(part, grid):
            blocks.append(small("\n".join(remarks)))
        return [*blocks, small(shorten(one_line(part.result.sql), SQL_PREVIEW))]

    def _footer(self) -> list[str]:
        answer, language, lines = self.answer, self.answer.language, []
        # Preferences may have been given in private, so their words are for the asker alone.
        assumed = answer.assumed if self.in_dm else answer.assumptions
        if answer.verified:  # its assumptions are the values that were filled in
            lines.append(" · ".join(["✓ " + say(language, "Verified query"), *assumed]))
        elif assumed:
            lines.append(say(language, "Assumed: {assumptions}", assumptions=" · ".join(assumed)))
        if answer.preferences and not self.in_dm:
            lines.append(say(language, "The asker's standing preferences apply."))
        if (self.in_dm or answer.private) and answer.question:
            lines.append(
                say(language, "Rating this with 👍 or 👎 shows the question, answer and SQL to curators.")
            )
        return lines


def sql_message(answer: Answer, reader: str) -> Message:
    queries = [part.result.sql for part in answer.parts] + [draft.sql for draft in answer.held]
    blocks = [code(shorten(sql, SQL_CHARACTERS // len(queries))) for sql in queries]
    if answer.preferences and reader == answer.asker:  # a channel may not have been shown all of these
        blocks.append(small(" · ".join(answer.assumed)))
    text = escape(fit("\n\n".join(queries), TEXT_CHARACTERS))
    return {"text": text, "mrkdwn": False, "blocks": [*blocks, small(f"ID {answer.id}")]}


def chart_message(file_id: str, title: str, alt_text: str) -> Message:
    image = {"type": "image", "slack_file": {"id": file_id}, "alt_text": alt_text}
    return {"text": title, "blocks": [image]}


def _grid(part: Part, style: Style, room: int) -> Grid:
    """As much of the result as fits, also when it is padded into fixed-width text."""
    grid = lay_out(part.result, style, max_rows=MOST_ROWS, max_characters=room)
    width = sum(max(map(len, column)) + 2 for column in zip(grid.headers, *grid.rows, strict=True))
    rows = max(room // max(width, 1) - 2, 1)
    return lay_out(part.result, style, max_rows=rows, max_characters=room) if rows < len(grid.rows) else grid


def _paragraphs(text: str) -> list[Block]:
    """Long text in as many sections as it needs, split between lines."""
    paragraphs: list[str] = []
    for line in shorten(text, 3 * SECTION_LENGTH).splitlines():
        if paragraphs and len(paragraphs[-1]) + len(line) < SECTION_LENGTH:
            paragraphs[-1] += f"\n{line}"
        else:
            paragraphs.append(line)
    return [section(paragraph) for paragraph in paragraphs]


def _remarks(part: Part, grid: Grid) -> list[str]:
    return [text for text in (*part.notes, grid.left_out) if text]


def _table(grid: Grid) -> Block:
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in (grid.headers, *grid.rows)]
    columns = [{"align": "right"} if numeric else {"is_wrapped": True} for numeric in grid.numeric]
    return {"type": "table", "rows": rows, "column_settings": columns}


def _literal(text: str) -> str:
    return escape(text).replace("`", "ˋ")


def _fenced(text: str) -> str:
    return f"```\n{_literal(text)}\n```"
