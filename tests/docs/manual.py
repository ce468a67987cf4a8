"""The README and the pages under docs/, and the examples that they show."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import typer
from markdown_it import MarkdownIt

from bot.cli import app

ROOT = Path(__file__).parents[2]
INLINE_COMMAND = re.compile(r"(\.venv/bin/)?tally |curl |scripts/[a-z]+( |$)|python -m ")


def _commands_of(group, name="tally"):
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands_of(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


COMMANDS = dict(_commands_of(typer.main.get_command(app)))  # by name, such as "tally gold list"


@dataclass(frozen=True)
class Block:
    """A fenced block. ```csv title="terms.csv" shows the file of that name."""

    language: str
    title: str
    text: str


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.name, path.read_text("utf-8")

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.text)

    @property
    def blocks(self):
        return [_block(token) for token in self._tokens if token.type == "fence"]

    @property
    def commands(self):
        """In reading order: the lines of `sh` blocks, and each inline command once."""
        found = []
        for token in self._tokens:
            if token.type == "fence" and _block(token).language == "sh":
                found += _lines(token.content)
            for part in token.children or ():
                if part.type == "code_inline" and _is_command(part.content) and part.content not in found:
                    found.append(part.content)
        return [command.removeprefix(".venv/bin/") for command in found]


def _block(fence):
    language, _, rest = fence.info.partition(" ")
    return Block(language, rest.removeprefix("title=").strip('"'), fence.content)


def _lines(script):
    lines = (re.sub(r"(^|\s+)# .*", "", line).strip() for line in script.replace("\\\n", "").splitlines())
    return [line for line in lines if line]


def _is_command(code):
    """`tally gold` and `tally ask` only name a command: it cannot be run without more."""
    if code in COMMANDS:
        return not any(parameter.required for parameter in COMMANDS[code].params)
    return bool(INLINE_COMMAND.match(code)) and not any(name.startswith(f"{code} ") for name in COMMANDS)


PAGES = [Page(path) for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))]
