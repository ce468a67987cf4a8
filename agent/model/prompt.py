"""The first prompt. What never changes comes first, so that providers can cache it."""

import calendar
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

import yaml

from agent.errors import TallyError
from agent.knowledge.context import Context
from agent.memory import Turn
from agent.model.rows import shown_rows
from agent.periods import DAY
from agent.references import REFERENCE
from agent.run import Run
from agent.team import Team

BUILT_IN = Path(__file__).parent / "prompts"
# Room in the prompt for the date, a question of usual length, and JSON's escapes.
RESERVED_CHARACTERS = 650
LEAST_CONTEXT_CHARACTERS = 1500
NOT_ADDRESSED = "This may be talk between colleagues. If it is not for you, decline with empty text."
ASKS_WHY = re.compile(
    r"\b(why|what (drove|caused|explains)|warum|wieso|pourquoi|por ?qu[eéê])\b|为什么|为何|なぜ", re.I
)


class Prompts:
    """The prompt files. One of the same name in a team's own folder takes the place of Tally's."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise TallyError(f"TALLY_PROMPTS names {folder}, which is not a folder.")
        paths = {path.name: path for path in sorted(BUILT_IN.iterdir())}
        paths |= {name: folder / name for name in paths if folder and (folder / name).exists()}
        self.texts = {name: path.read_text("utf-8-sig").strip() for name, path in paths.items()}
        self.hash = hashlib.sha256(json.dumps(self.texts).encode()).hexdigest()[:12]

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        try:
            return {
                name: _tool_schema(name, **tool)
                for name, tool in yaml.safe_load(self.texts["tools.yaml"]).items()
            }
        except (yaml.YAMLError, TypeError, AttributeError) as error:
            raise TallyError(
                f"tools.yaml in TALLY_PROMPTS is not in the form of Tally's own: {error}"
            ) from error

    def rules(self, dialect: str) -> str:
        return Template(self.texts["system.md"]).safe_substitute(dialect=dialect)

    def room_in(self, prompt_characters: int) -> int:
        """What the rules and the tools leave for tables, values, terms and examples."""
        first_turn = [tool for name, tool in self.tools.items() if name not in ("show_again", "schedule")]
        fixed = len(json.dumps([self.rules(""), first_turn], ensure_ascii=False))
        return max(prompt_characters - fixed - RESERVED_CHARACTERS, LEAST_CONTEXT_CHARACTERS)


def _tool_schema(name: str, description: str, **parameters: Any) -> dict[str, Any]:
    function = {"name": name, "description": description, "parameters": {"type": "object", **parameters}}
    return {"type": "function", "function": function}


@dataclass(frozen=True)
class Prompt:
    rules: str
    system: str
    user: str
    explores: bool  # a "why" question, which may take more calls


def write_prompt(prompts: Prompts, dialect: str, team: Team, context: Context, run: Run) -> Prompt:
    rules, tables = prompts.rules(dialect), f"Tables:\n{context.schema}"
    explores = bool(ASKS_WHY.search(run.question.text))
    sections = [
        "" if context.whole else tables,
        context.text,
        "\n".join(_time(team, run)),
        _thread(run),
        prompts.texts["why.md"] if explores else "",
        NOT_ADDRESSED if run.question.overheard else "",
        f"Question: {run.question.text}",
    ]
    system = f"{rules}\n\n{tables}" if context.whole else rules
    return Prompt(rules, system, "\n\n".join(filter(None, sections)), explores)


def _time(team: Team, run: Run) -> Iterator[str]:
    zone, week_start = run.question.asker.time_zone, team.week_start.title()
    yield f"Today is {run.today:%A} {run.today} ({zone}). Weeks start on {week_start}."
    if team.fiscal_year_start:
        month = calendar.month_name[team.fiscal_year_start]
        yield f"The fiscal year starts in {month} and is named by the year of its end. Quarters are fiscal."
    if team.currency:
        yield f"Money is in {team.currency}."
    periods = team.calendar.find_periods(run.question.text, run.today)[:4]
    is_clear = not any(period.ambiguous for period in periods)  # "last dec" depends on what "dec 25" means
    for period in periods:
        fiscal = re.search(r"fy|fisc|financial|\b[qh]\d", period.text, re.I)
        if period.ambiguous and fiscal and "f" in fiscal[0].lower():
            yield "No fiscal calendar is set. Unless the glossary or thread has it, clarify when it starts."
        elif (
            (period.relative or fiscal) and is_clear and not period.rolling and period.text.lower() != "today"
        ):
            yield f'Unless defined otherwise, "{period.text}" is {period.start} through {period.end - DAY}.'


def _thread(run: Run) -> str:
    if not run.turns:
        return ""
    return "Earlier in this thread, oldest first:\n" + "\n".join(
        line for turn in run.turns for line in _turn(turn, run)
    )


def _turn(turn: Turn, run: Run) -> Iterator[str]:
    yield f"Asked: {turn.question}"
    yield from (f"SQL: {sql}" for sql in turn.sql)
    yield from (f"Assumed: {assumption}" for assumption in turn.assumptions)
    if turn.reply:
        yield f"You replied: {turn.reply} {' / '.join(turn.options)}".strip()
    last = run.last_answer
    if last and last.id == turn.id:
        # A headline names the query's filters too.
        if not any(part.result.withheld for part in last.parts) and not any(map(REFERENCE.search, turn.sql)):
            yield f"Headline: {last.text}"
        yield shown_rows(last)
