import asyncio
import json
import re
import secrets
import threading
from pathlib import Path

import psycopg
import pytest

from scripts import servers
from tests.model_server import call, error, text

SECRET = "s3cr3t-value"


@pytest.fixture
def examine(tally, warehouse_url, monkeypatch):
    async def run(**variables):
        for name, value in ({"TALLY_WAREHOUSE_URL": warehouse_url} | variables).items():
            monkeypatch.setenv(name, value)
        done = await tally("doctor", "--json")
        report = json.loads(done.stdout)
        assert SECRET not in done.output
        assert done.exit_code == (0 if report["ok"] else 1)
        assert report["ok"] == all(check["status"] != "failed" for check in report["checks"])
        assert all(check["fix"] for check in report["checks"] if check["status"] in ("failed", "warning"))
        return {check["check"]: check for check in report["checks"]}

    return run


def having(status, checks):
    return [name for name, check in checks.items() if check["status"] == status]


def using(model):
    return {"TALLY_MODEL": "small", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": SECRET}


async def test_a_whole_set_up_passes(examine, model, slack, store_url, redis_url):
    tokens = {"SLACK_BOT_TOKEN": slack.bot_token, "SLACK_APP_TOKEN": slack.app_token}

    checks = await examine(TALLY_STORE_URL=store_url, REDIS_URL=redis_url, **using(model), **tokens)

    assert having("failed", checks) == having("warning", checks) == []
    assert {"Warehouse", "Store", "Redis", "Model", "Slack scopes", "Slack events"} < {*having("ok", checks)}
    assert [each.method for each in slack.calls] == ["auth.test", "apps.connections.open"]


async def test_it_goes_on_after_each_failure(examine, slack):
    nowhere = f"127.0.0.1:{servers.free_port()}"

    checks = await examine(
        TALLY_WAREHOUSE_URL=f"postgresql://tally:{SECRET}@{nowhere}/db",
        TALLY_STORE_URL=f"postgresql://tally:{SECRET}@{nowhere}/db",
        REDIS_URL=f"redis://:{SECRET}@{nowhere}",
        TALLY_MODEL="small",
        OPENAI_BASE_URL=f"http://user:{SECRET}@{nowhere}/v1",
        TALLY_FALLBACK_MODEL="smaller",
        TALLY_EMBEDDING_MODEL="tiny",
        TALLY_EMBEDDING_BASE_URL=f"http://{nowhere}/v1",
        SLACK_BOT_TOKEN=f"xoxb-{SECRET}",
        SLACK_APP_TOKEN=f"xapp-{SECRET}",
    )

    expected = [
        "Warehouse",
        "Store",
        "Redis",
        "Model",
        "Fallback model",
        "Embeddings",
        "Slack",
        "Slack events",
    ]
    assert having("failed", checks) == expected
    assert not any("stopped on" in check["detail"] for check in checks.values())


@pytest.mark.parametrize("url", [SECRET, f"postgresql://127.0.0.1:{SECRET}", f"redis://127.0.0.1:{SECRET}"])
async def test_a_malformed_url_is_not_quoted(examine, url):
    checks = await examine(TALLY_WAREHOUSE_URL=url, TALLY_STORE_URL=url, REDIS_URL=url)

    assert having("failed", checks) == ["Warehouse", "Store", "Redis"]
    assert not any("stopped on" in check["detail"] for check in checks.values())


async def test_a_role_that_can_write_is_told_apart_from_one_that_reads(examine, postgres):
    url, role = servers.create_database(postgres), f"reader_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(
            f"CREATE TABLE orders (id int); CREATE ROLE {role} LOGIN; GRANT SELECT ON orders TO {role}"
        )

    owner = await examine(TALLY_WAREHOUSE_URL=url)
    reader = await examine(TALLY_WAREHOUSE_URL=url.replace("postgres@", f"{role}@"))

    assert (owner["Database role"]["status"], reader["Database role"]["status"]) == ("warning", "ok")
    assert "1 table" in reader["Warehouse"]["detail"]


async def test_it_shows_what_is_hidden_and_what_reaches_the_model(examine):
    Path("tally.toml").write_text("""
        hidden = ["salaries"]
        [[groups]]
        name = "north"
        reveal = ["salaries"]
        rows = { orders = "region = 'north'" }
    """)

    checks = await examine()

    assert checks["Hidden"]["detail"].endswith("main.customers.password_hash, main.orders, main.salaries.")
    assert "main.orders, main.salaries. Only some rows of: main.orders." in checks["Group"]["detail"]
    assert checks["The model sees"]["detail"].endswith("personal columns: main.customers.email.")
    Path("tally.toml").write_text("strict = true")
    assert "No stored value" in (await examine())["The model sees"]["detail"]


@pytest.mark.parametrize("policy", ['hidden = ["wages"]', "wages = 1"])
async def test_a_mistake_in_the_policy_is_named_and_not_blamed_on_the_warehouse(examine, policy):
    Path("tally.toml").write_text(policy)

    checks = await examine()

    assert having("failed", checks) == ["Policy"] and "wages" in checks["Policy"]["detail"]


@pytest.mark.parametrize(
    ("replies", "status", "words"),
    [
        ([call("answer", sql="SELECT 1")], "ok", "calls tools"),
        ([text("SELECT 1")], "warning", "did not call a tool"),
        ([error(400, "small does not support tools"), text("OK")], "warning", "did not call a tool"),
        ([error(401, f"Incorrect key {SECRET}")], "failed", "OPENAI_API_KEY"),
        ([error(404)], "failed", "TALLY_MODEL"),
        ([error(400, f"enable_thinking must be false for {SECRET}")], "failed", "enable_thinking"),
    ],
)
async def test_it_tells_how_the_model_behaves(examine, model, replies, status, words):
    model.script(*replies)

    check = (await examine(**using(model)))["Model"]

    assert check["status"] == status and words in check["detail"]


async def test_missing_scopes_and_a_missing_way_in_are_named(examine, slack):
    slack.scopes -= {"files:write", "reactions:read"}

    checks = await examine(SLACK_BOT_TOKEN=slack.bot_token)

    assert having("failed", checks) == ["Slack scopes", "Slack events"]
    assert sorted(re.findall(r"\w+:\w+", checks["Slack scopes"]["detail"])) == [
        "files:write",
        "reactions:read",
    ]
    assert (await examine(SLACK_SIGNING_SECRET=SECRET))["Slack events"]["status"] == "info"


async def test_misspelt_and_invalid_settings_are_named(examine):
    Path(".env").write_text(f"TALLY_MODLE={SECRET}\r\n", "utf-8-sig")
    assert (await examine())["Settings"]["fix"] == "Did you mean TALLY_MODEL?"

    check = (await examine(PORT=SECRET))["Settings"]
    assert check["status"] == "failed" and "PORT" in check["detail"]


async def test_it_says_where_the_settings_come_from(examine):
    assert f"{Path.cwd()} has no .env" in (await examine())["Settings"]["detail"]

    Path(".env").write_text(f"OPENAI_API_KEY={SECRET}\nPORT=8000\n")
    detail = (await examine(OPENAI_API_KEY="stale", PORT="8000"))["Settings"]["detail"]
    assert detail.endswith("overrides the file's OPENAI_API_KEY.")


async def test_a_slow_check_does_not_hold_up_the_others(examine, model, slack):
    released = threading.Event()
    model.script(lambda _: call("answer", sql="SELECT 1") if released.wait(30) else error(500))
    with slack.holding("auth.test") as slack_is_asked:
        report = asyncio.create_task(examine(**using(model), SLACK_BOT_TOKEN=slack.bot_token))
        await slack.wait_for(lambda: model.requests and slack_is_asked.is_set())
        released.set()

    assert {"Model", "Slack"} < {*having("ok", await report)}
