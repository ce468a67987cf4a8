import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from dotenv import dotenv_values

from bot.settings import load_settings
from bot.setup.slack import read_manifest
from tests.model_server import error

ENV = Path(".env")
KEY = "sk-it's #a \\ $ecret"


@pytest.fixture
def answers(warehouse_url, model, slack):
    return {
        "TALLY_WAREHOUSE_URL": warehouse_url,
        "TALLY_MODEL": "small",
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": KEY,
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_APP_TOKEN": slack.app_token,
    }


async def test_piped_answers_become_a_private_env_file_that_passes_the_doctor(tally, answers, slack):
    done = await tally("init", lines=answers.values())

    assert done.exit_code == 0 and "tally serve" in done.output
    assert dotenv_values(ENV) == answers
    assert load_settings().openai_api_key == KEY
    assert ENV.stat().st_mode & 0o777 == 0o600
    assert not any(secret in done.output for secret in (KEY, slack.bot_token, slack.app_token))
    assert (await tally("doctor")).exit_code == 0


async def test_the_link_holds_the_manifest(tally):
    done = await tally("init")

    (link,) = [line for line in done.output.splitlines() if line.startswith("https://api.slack.com/apps?")]
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == read_manifest()
    assert done.exit_code == 0 and not ENV.exists()


async def test_what_the_file_has_is_kept_and_its_blanks_are_filled(tally, answers):
    url = answers["TALLY_WAREHOUSE_URL"]
    mine = f'# mine\nexport TALLY_WAREHOUSE_URL="{url}"  # here\nOTHER="two\nlines"\nOPENAI_API_KEY=old\n'
    real = Path("kept-elsewhere")
    real.write_text(f"{mine}TALLY_MODEL=\nLAST=1")
    ENV.symlink_to(real)

    await tally("init", lines=["small", answers["OPENAI_BASE_URL"]])

    added = f"OPENAI_BASE_URL='{answers['OPENAI_BASE_URL']}'\n"
    assert real.read_text() == f"{mine}TALLY_MODEL='small'\nLAST=1\n{added}"
    assert ENV.is_symlink() and real.stat().st_mode & 0o777 == 0o600


async def test_a_value_that_only_this_shell_has_is_pointed_out(tally, warehouse_url, monkeypatch):
    monkeypatch.setenv("TALLY_WAREHOUSE_URL", warehouse_url)

    assert "only in the environment" in (await tally("init")).output and not ENV.exists()


async def test_a_set_up_that_cannot_hear_slack_is_not_called_done(tally, answers):
    del answers["SLACK_APP_TOKEN"]

    done = await tally("init", lines=answers.values())

    assert "Done" not in done.output and "run `tally init` again" in done.output


async def test_a_value_that_fails_is_reported_and_never_replaced(tally):
    ENV.write_text("TALLY_WAREHOUSE_URL=sqlite:///gone.db\n")

    done = await tally("init")

    assert done.exit_code == 1 and "✗ Warehouse" in done.output
    assert ENV.read_text() == "TALLY_WAREHOUSE_URL=sqlite:///gone.db\n"


async def test_a_piped_answer_that_fails_is_left_out_and_the_rest_is_saved(tally, answers, model):
    model.script(error(401, f"Incorrect key: {KEY}"))

    done = await tally("init", lines=answers.values())

    assert done.exit_code == 1 and KEY not in done.output
    assert list(dotenv_values(ENV)) == ["TALLY_WAREHOUSE_URL", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"]


def test_a_terminal_hides_secrets_asks_again_and_keeps_what_passed_before_an_interruption(warehouse_url):
    keyboard, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("tally"), "init"]
    process = subprocess.Popen(
        command, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True
    )
    os.close(terminal)
    screen = b""
    for prompt, keys in [
        (b"Database URL (typing is hidden)", "oracle://scott:hunter2@127.0.0.1/db\n"),
        (b"Save it all the same?", "n\n"),
        (b"Database URL (typing is hidden)", f"{warehouse_url}\n"),
        (b"Model name", "\x04"),
    ]:
        seen = len(screen)
        while prompt not in screen[seen:] or not screen.endswith(b": "):
            screen += os.read(keyboard, 4096)
        os.write(keyboard, keys.encode())

    assert process.wait(30) == 1
    os.close(keyboard)
    assert b"hunter2" not in screen
    assert dotenv_values(ENV) == {"TALLY_WAREHOUSE_URL": warehouse_url}
