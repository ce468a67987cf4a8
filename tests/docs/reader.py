"""Someone who types the manual's commands, in a folder with the sample shop."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from bot.cli import app
from bot.sample.shop import FIRST_QUESTION
from bot.settings import load_settings
from scripts import servers

ANSWER_SQL = "SELECT channel, COUNT(*) AS orders FROM orders GROUP BY channel"
PLACEHOLDERS = {
    "DEFINITION": "The total of all orders",
    "N": "5",
    "NAME": "revenue",
    "QUESTION": "How many orders came through each channel?",
    "S": "verified",
    "SQL": ANSWER_SQL,
    "USER": "U0123",
}
DBT_MODEL = {"resource_type": "model", "schema": "main", "name": "orders", "description": "Every order."}
UNSHOWN_FILES = {
    "handbook.md": "# Refunds\n\nA refund is paid within ten days.",
    "wiki/shipping.md": "# Shipping\n\nParcels leave on weekdays.",
    "target/manifest.json": json.dumps({"metadata": {}, "nodes": {"model.shop.orders": DBT_MODEL}}),
}


class Reader:
    """`fixture` gives a fixture by name, so that a server starts only for a page that needs it."""

    def __init__(self, fixture):
        self.fixture = fixture

    def save(self, files):
        for name, text in (UNSHOWN_FILES | files).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, "utf-8")

    def type(self, line):
        piped, _, command = line.rpartition("| tally ")
        match shlex.split(f"tally {command}" if piped else line):
            case ["tally", *words]:
                tally(*self._filled_in(words), typed=shell(piped) if piped else FIRST_QUESTION)
            case ["curl", *_]:
                self._curl(line)
            case ["pg_dump", *_]:
                shell(line, TALLY_STORE_URL=servers.create_database(self.fixture("postgres")))
            case ["sqlite3", *_]:
                shell(line)
            case ["export", *words] | [*words] if all(re.match(r"[A-Z_]+=", word) for word in words):
                _load_settings(words)
            case _:
                raise AssertionError(f"Nothing runs `{line}`. Teach the Reader, or add it to RUN_ELSEWHERE.")

    def _filled_in(self, words):
        bare = [word.strip("[]…") if re.fullmatch(r"\[?[\w-]+…?\]?", word) else word for word in words]
        return [
            _an_id_for(bare[0]) if word == "ID" else PLACEHOLDERS.get(word) or os.path.expandvars(word)
            for word in bare
        ]

    def _curl(self, line):
        assert "localhost:8000/" in line, f"`{line}` must ask Tally at localhost:8000."
        local = line.replace("localhost:8000", self.fixture("tally_address"))
        shell(local.replace("curl ", "curl --fail-with-body --noproxy '*' ", 1))


def tally(*words, typed=""):
    done = CliRunner().invoke(app, words, typed, catch_exceptions=False)
    assert done.exit_code == 0, f"`tally {shlex.join(words)}` failed:\n{done.output}"
    return done.stdout


def shell(line, **variables):
    environment = os.environ | variables | {"PATH": f"{servers.programs()}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", line], env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, f"`{line}` failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _an_id_for(command):
    if command == "trace":
        return json.loads(tally("ask", PLACEHOLDERS["QUESTION"], "--json"))["id"]
    if command == "glossary":
        tally("glossary", "propose", "whale", "A customer who spends much")
        return json.loads(tally("glossary", "proposals", "--json"))[-1]["id"]
    entries = json.loads(tally("gold", "list", "--json"))
    return min(entry["id"] for entry in entries if entry["question"] == FIRST_QUESTION)


def _load_settings(assignments):
    """The values are checked and then dropped, since they name servers that are not the tests' own."""
    with patch.dict(os.environ, (assignment.split("=", 1) for assignment in assignments)):
        load_settings()
