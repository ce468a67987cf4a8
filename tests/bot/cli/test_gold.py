import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bot.cli import app
from scripts import servers
from tests.agent.gold.shop import REVENUE, TOP, TOTAL, make_database
from tests.model_server import call, text

PAID = f"{TOTAL} WHERE status = 'paid'"
VERIFIED = [
    {
        "question": REVENUE.question,
        "sql": REVENUE.sql,
        "headline": REVENUE.headline,
        "asked_on": "2025-06-15",
    },
    {"question": TOP.question, "sql": TOP.sql, "chart": "bar"},
    {"question": '=Umsatz, "bezahlt"; 収入', "sql": f"-- paid only\n{PAID}", "language": "de"},
]


@pytest.fixture(autouse=True)
def warehouse(monkeypatch, tmp_path, no_live_services):
    monkeypatch.setenv("TALLY_WAREHOUSE_URL", make_database(tmp_path / "shop.db"))
    monkeypatch.setenv("TALLY_EMBEDDING_MODEL", "off")


@pytest.fixture
def answers(model, monkeypatch):
    """What the model replies to each question."""
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("TALLY_MODEL", "scripted")
    replies = {}

    def reply(request):
        asked = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
        found = "PASS" if "PASS or FAIL" in asked else replies[max(replies, key=asked.rfind)]
        return call("answer", sql=found) if found.startswith("SELECT") else text(found)

    model.script(reply)
    return replies


def tally(*arguments, exit_code=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def write(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


@pytest.mark.parametrize("name", ["gold.jsonl", "gold.csv", "gold.json"])
def test_gold_files_survive_export_and_import(name, monkeypatch, tmp_path):
    others = [{"question": "sales", "sql": TOTAL, "status": status} for status in ["rejected"]]
    assert tally("gold", "import", write("first.jsonl", VERIFIED + others), "--json")["added"] == 4
    exported = tally("gold", "export", "--all", "--json")
    tally("gold", "export", name, "--all")
    assert tally("gold", "import", name, "--json") == {"added": 0, "updated": 0, "unchanged": 4}
    monkeypatch.setenv("TALLY_HOME", str(tmp_path / "elsewhere"))
    tally("gold", "import", name)
    assert tally("gold", "export", "--all", "--json") == exported
    assert all(any(record.items() <= kept.items() for kept in exported) for record in VERIFIED + others)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"question": "q", "sql": ', "not valid JSON"),
        ('{"question": "q"}', "no “sql”"),
        ('{"sql": "SELECT 1"}', "question"),
        ('["q", "SELECT 1"]', "expected an object"),
        ('{"question": "q", "sql": "SELECT nothing FROM invoices"}', "nothing"),
        ('{"question": "q", "sql": "DELETE FROM invoices"}', "line 2"),
        ('{"question": "q", "sql": "SELECT 1", "asked_on": "01/02/2024"}', "year first"),
        ('{"question": "Sales?", "sql": "SELECT 1"}', "line 1"),
    ],
)
def test_a_bad_file_names_its_line_and_changes_nothing(line, cause):
    Path("bad.jsonl").write_text(json.dumps({"question": "sales", "sql": TOTAL}) + f"\n{line}\n")
    message = tally("gold", "import", "bad.jsonl", exit_code=1)
    assert "bad.jsonl, line 2" in message
    assert cause in message
    assert tally("gold", "list", "--json") == []


def test_export_refuses_a_kind_of_file_that_it_cannot_write():
    assert ".jsonl" in tally("gold", "export", "gold.xlsx", exit_code=2)
    assert not Path("gold.xlsx").exists()


def test_review_works_from_the_command_line():
    tally("gold", "import", write("g.jsonl", [{"question": "sales", "sql": TOTAL, "status": "candidate"}]))
    (entry,) = tally("gold", "list", "--json")
    assert entry == {
        "id": entry["id"],
        "question": "sales",
        "sql": TOTAL,
        "status": "candidate",
        "up": 0,
        "down": 0,
    }
    assert "163" in tally("gold", "show", entry["id"])
    tally("gold", "verify", entry["id"])
    assert tally("ask", "Sales?", "--json")["verified"]
    tally("gold", "edit", entry["id"], "--sql", PAID)
    assert tally("ask", "Sales?", "--json")["results"][0]["rows"] == [[63]]
    tally("gold", "undo", entry["id"])
    tally("gold", "reword", entry["id"], "takings")
    assert tally("ask", "takings", "--json")["results"][0]["rows"] == [[163]]
    assert "Every verified query runs" in tally("gold", "check")
    tally("gold", "reject", entry["id"])
    assert "takings" in tally("gold", "list", "--status", "rejected")
    assert "Nothing is waiting" in tally("gold", "queue")
    assert "no entry" in tally("gold", "verify", "nope", exit_code=1)


def test_eval_scores_gold_against_itself_and_exits_on_a_regression(answers, model):
    tally("gold", "import", write("g.jsonl", VERIFIED[:2]))
    answers |= {REVENUE.question: REVENUE.sql, TOP.question: TOP.sql}
    report = tally("eval", "--json")
    assert (report["right"], report["graded"], report["model"]) == (2, 2, "scripted")
    assert report["usage"]["model_calls"] == 2
    assert not any(
        sql in model.prompt(number)
        for number in (0, 1)
        for question, sql in answers.items()
        if model.prompt(number).endswith(question)
    )
    answers[TOP.question] = TOP.sql.replace(" DESC", "")
    assert f"{TOP.question}\n      other values" in tally("eval", exit_code=1).split("Regressions")[1]
    answers[TOP.question] = TOP.sql
    assert len(tally("eval", "--json")["fixes"]) == 1
    assert tally("eval", "--sample", "1", "--json")["graded"] == 1
    assert [run["right"] for run in tally("eval", "--history", "--json")] == [1, 2, 1, 2]


def test_eval_reads_alternatives_hints_conversations_and_unanswerable_questions(answers, model, monkeypatch):
    monkeypatch.setenv("TALLY_INPUT_PRICE", "1000")
    names = "SELECT name FROM customers"
    questions = [
        {
            "id": "a",
            "question": "who buys",
            "sql": ["SELECT 0", names],
            "hint": "use names",
            "category": "easy",
        },
        {"id": "b", "question": "sorted buyers", "sql": [f"{names} ORDER BY name DESC"], "ordered": True},
        {
            "id": "c",
            "turns": [{"question": "all takings", "sql": [TOTAL]}, {"question": "only paid", "sql": [PAID]}],
        },
        {"id": "d", "question": "the weather", "sql": [], "hint": None},
        {"id": "e", "question": "a broken label", "sql": ["SELECT id FROM nothing"]},
        {"id": "g", "question": "a broken column", "sql": ["SELECT nothing FROM invoices"]},
        {"id": "f", "question": "explain spend", "answer": "The sum of invoices."},
    ]
    answers |= {"who buys": "SELECT id, name FROM customers", "sorted buyers": names, "the weather": names}
    answers |= {
        "all takings": TOTAL,
        "only paid": PAID,
        "a broken column": names,
        "explain spend": "It is a sum, not a count.",
    }
    report = tally("eval", write("q.jsonl", questions), "--judge", "--at-once", "3", "--json")
    verdicts = {question["id"]: question["verdict"] for question in report["questions"]}
    assert [name for name in verdicts if verdicts[name] == "right"] == ["a", "c.1", "c.2"]
    assert [name for name in verdicts if verdicts[name] == "ungraded"] == ["e", "g", "f"]
    assert (report["with_extra_columns"], report["judge"]) == (1, {"passed": 1, "judged": 1})
    assert report["interval"] == [0.2307, 0.8824]
    assert report["categories"]["follow-up"]["accuracy"] == 1
    assert report["usage"]["cost"] == pytest.approx(report["usage"]["model_calls"] * 0.1)
    prompts = [model.prompt(number) for number in range(len(model.requests))]
    assert not any("a broken label" in prompt for prompt in prompts)
    assert any(prompt.endswith("who buys\n\nHint: use names") for prompt in prompts)
    assert any(prompt.endswith("only paid") and "all takings" in prompt for prompt in prompts)


def test_eval_chooses_by_database_id_or_seeded_sample(answers):
    answers["sales"] = TOTAL
    write(
        "q.jsonl",
        [{"id": n, "database": "ab"[n % 2], "question": f"sales {n}", "sql": TOTAL} for n in range(20)],
    )

    def asked(*options):
        return [int(question["id"]) for question in tally("eval", "q.jsonl", *options, "--json")["questions"]]

    sample = asked("--database", "b", "--sample", "3", "--seed", "7")
    assert [number % 2 for number in sample] == [1, 1, 1]
    assert asked("--database", "b", "--sample", "3", "--seed", "7") == sample
    assert asked("--id", "4,2") == [2, 4]
    assert "a, b" in tally("eval", "q.jsonl", "--database", "c", exit_code=1)


def test_eval_runs_the_expected_query_in_the_teams_time_zone(answers, postgres, monkeypatch):
    Path("one.sql").write_text(
        "CREATE TABLE sales (at timestamptz); INSERT INTO sales VALUES ('2024-01-01 20:00Z')"
    )
    monkeypatch.setenv("TALLY_WAREHOUSE_URL", servers.create_database(postgres, Path("one.sql")))
    Path("tally.toml").write_text('time_zone = "Asia/Tokyo"')
    answers["sale days"] = days = "SELECT CAST(at AS date) AS day FROM sales"
    assert "1/1 q right" in tally(
        "eval", write("q.jsonl", [{"id": "q", "question": "sale days", "sql": days}])
    )


def test_another_database_answers_from_a_verified_query_only_once_it_is_imported_there(monkeypatch):
    tally("gold", "import", write("g.jsonl", [{"question": "sales", "sql": TOTAL}]))
    with closing(sqlite3.connect("other.db")) as db:
        db.executescript("CREATE TABLE invoices (total integer); INSERT INTO invoices VALUES (9900)")
    monkeypatch.setenv("TALLY_WAREHOUSE_URL", "sqlite:///other.db")
    assert "verified questions only" in CliRunner().invoke(app, ["ask", "sales"]).output
    assert tally("gold", "import", "g.jsonl", "--json")["updated"] == 1
    assert tally("ask", "sales", "--json")["results"][0]["rows"] == [[9900]]
