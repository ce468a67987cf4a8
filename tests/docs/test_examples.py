"""Every command in the manual is run, and every file that it shows is loaded.

Examples are written for the sample shop. A page's files are saved under the titles on their fences, and then
its commands run in reading order. reader.py has the placeholders, such as ID, that a command may use.
"""

import importlib
import json
import os
import re
from contextlib import closing
from pathlib import Path

import psycopg
import pymysql
import pytest
import sqlalchemy as sa
from pymysql.constants import CLIENT

from scripts.servers import create_database
from tests.docs.manual import COMMANDS, PAGES, ROOT
from tests.docs.reader import tally

DEMO = "tests/bot/test_demo.py::test_the_command_answers_serves_and_leaves_real_services_alone"
SERVE = "tests/bot/test_serve.py::test_sigterm_finishes_the_work_in_flight"
SPLIT = "tests/faults/test_outages.py::test_each_question_gets_one_reply_through_outages_and_a_deploy"
# Commands that run until they are stopped, or that set up the tests themselves.
RUN_ELSEWHERE = {
    "tally demo": DEMO,
    "scripts/demo": DEMO,
    "tally serve": SERVE,
    "tally serve --no-worker": SPLIT,
    "tally worker": SPLIT,
    "scripts/install": "scripts/test::scripts/install",
    "scripts/test": ".ci/run::scripts/test",
    ". .venv/bin/activate": "scripts/test::.venv/bin",
}
BENCHMARK = re.compile(r"scripts[./]bench\w*")
NOT_LOADED = ("text", "python", "")


def shown_in(*languages):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(page.blocks, 1)
        if block.language in languages
    ]


def run_here(page):
    """A command with no arguments, which many pages mention, is run for the first of them."""
    earlier = {command for other in PAGES[: PAGES.index(page)] for command in other.commands}
    skipped = {*RUN_ELSEWHERE, *earlier.intersection(COMMANDS), *benchmarks_of(page)}
    return [command for command in page.commands if command not in skipped]


def benchmarks_of(page):
    return [each for each in page.commands if page.name == "benchmarks.md" and BENCHMARK.search(each)]


@pytest.mark.parametrize("page", [page for page in PAGES if run_here(page)], ids=lambda page: page.name)
def test_a_pages_commands_work_in_the_order_shown(page, reader):
    reader.save({block.title: block.text for block in page.blocks if block.title and block.language != "sql"})
    for command in run_here(page):
        reader.type(command)


@pytest.mark.parametrize("command", ["make install", "tally gold lst", "tally docs import missing.md"])
def test_a_command_that_is_not_run_or_does_not_work_is_noticed(command, reader):
    with pytest.raises(AssertionError, match=command):
        reader.type(command)


@pytest.mark.parametrize("command", RUN_ELSEWHERE)
def test_what_runs_a_command_elsewhere_exists(command):
    path, _, name = RUN_ELSEWHERE[command].partition("::")
    assert name in (ROOT / path).read_text("utf-8")


@pytest.mark.parametrize("command", [command for page in PAGES for command in benchmarks_of(page)])
def test_a_benchmarks_script_loads(command):
    """Benchmarks take minutes, and most need data or peers from outside the repository, so none is run."""
    script = BENCHMARK.search(command)[0]
    assert os.access(ROOT / script, os.X_OK) or importlib.import_module(script.replace("/", "."))


def test_every_command_is_shown_in_a_form_that_runs():
    shown = "\n".join(command for page in PAGES for command in page.commands)
    assert [name for name in COMMANDS if not re.search(rf"{name}\b", shown)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_loaded_here_or_read_by_a_command(page):
    words = " ".join(page.commands).split()
    for block in page.blocks:
        assert block.language in ("sh", "toml", "sql", "json", *NOT_LOADED) or block.title in words, block


@pytest.mark.parametrize("block", shown_in("toml"))
def test_a_tally_toml_fits_the_shop(block, reader):
    Path("tally.toml").write_text(block.text, "utf-8")
    assert "orders" in tally("search", "orders", "--user", "U0456")


@pytest.mark.parametrize("block", shown_in("json"))
def test_json_is_valid(block):
    assert json.loads(block.text)


@pytest.mark.parametrize("block", shown_in("sql"))
def test_sql_makes_a_role_that_reads_and_cannot_write(block, reader, request, monkeypatch):
    server, run_as_owner = {"PostgreSQL": ("postgres", in_postgres), "MySQL": ("mysql", in_mysql)}[
        block.title
    ]
    owner = run_as_owner(request.getfixturevalue(server), f"CREATE TABLE orders (id int); {block.text}")
    password = re.search(r"(?:PASSWORD|IDENTIFIED BY) '(.*)'", block.text)[1]
    role = sa.make_url(owner).set(username="tally", password=password)
    monkeypatch.setenv("TALLY_WAREHOUSE_URL", role.render_as_string(hide_password=False))

    statuses = {check["check"]: check["status"] for check in json.loads(tally("doctor", "--json"))["checks"]}
    assert statuses["Warehouse"] == statuses["Database role"] == "ok"


def in_postgres(server, sql):
    url = create_database(server)
    with psycopg.connect(url) as connection:
        connection.execute(sql)
    return url


def in_mysql(server, sql):
    address = sa.make_url(server.url).translate_connect_args(username="user")
    with closing(pymysql.connect(**address, client_flag=CLIENT.MULTI_STATEMENTS)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE DATABASE shop; USE shop; {sql}")
        while cursor.nextset():
            pass
    return f"{server.url}/shop"
