"""Runs `tally eval` on questions drawn at random from public sets, once for each of their databases.

    python -m scripts.bench_accuracy DATA MODEL_URL defog=60 bird=40 sparc=10 --seed 1 --out run.jsonl

The sets are defog, unanswerable, bird, spider, cspider, sparc and cosql. A set with no count is asked whole.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tabulate import tabulate

from agent.gold.evaluation.report import wilson_interval
from scripts import servers

Json = dict[str, Any]
# A relayed reply can take many minutes.
PATIENCE = {"TALLY_DEADLINE_SECONDS": "3600", "TALLY_MODEL_TIMEOUT_SECONDS": "3600"}


def read_lines(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def draw(name: str, size: int | None, options: argparse.Namespace) -> list[Json]:
    file = "defog/questions-unanswerable.jsonl" if name == "unanswerable" else f"{name}/questions.jsonl"
    seen = {outcome["id"].split(".")[0] for earlier in options.skip for outcome in read_lines(earlier)}
    fresh = [case for case in read_lines(options.data / file) if case["id"] not in seen]
    drawn = random.Random(options.seed).sample(fresh, min(size or len(fresh), len(fresh)))
    return list(map(with_repeats_optional, drawn)) if name == "bird" else drawn


def with_repeats_optional(case: Json) -> Json:
    """BIRD compares sets of rows, so an answer without the gold query's repeated rows is right too."""
    return case | {"sql": case["sql"] + [f"SELECT DISTINCT * FROM ({sql})" for sql in case["sql"]]}


def warehouse_url(data: Path, name: str, database: str, postgres: servers.Server) -> str:
    if name in ("defog", "unanswerable"):
        return servers.create_database(postgres, data / f"defog/databases/{database}.sql")
    return f"sqlite:///{data}/{'bird' if name == 'bird' else 'spider'}/databases/{database}.sqlite"


def as_dbt_manifest(descriptions: Path) -> Json:
    """BIRD's column descriptions, which SQLite has no place for."""
    nodes = {}
    for table, columns in json.loads(descriptions.read_text()).items():
        described = {
            column.pop("column_name"): {"description": ". ".join(column.values())} for column in columns
        }
        nodes[table] = {"resource_type": "model", "schema": "main", "name": table, "columns": described}
    return {"metadata": {}, "nodes": nodes}


def evaluate(
    name: str, cases: list[Json], postgres: servers.Server, options: argparse.Namespace
) -> list[Json]:
    """The outcomes of cases that are all about one database."""
    database = cases[0]["database"]
    settings = PATIENCE | {
        "TALLY_WAREHOUSE_URL": warehouse_url(options.data, name, database, postgres),
        "TALLY_MODEL": options.model,
        "OPENAI_BASE_URL": options.url,
    }
    with tempfile.TemporaryDirectory() as home:

        def tally(*arguments: str) -> bytes:
            environment = servers.tally_environment(settings | {"TALLY_HOME": home})
            return subprocess.run(
                [servers.TALLY, *arguments], env=environment, cwd=home, stdout=subprocess.PIPE, check=True
            ).stdout

        if name == "bird":
            manifest = as_dbt_manifest(options.data / f"bird/descriptions/{database}.json")
            Path(home, "manifest.json").write_text(json.dumps(manifest))
            tally("dbt", "import", "manifest.json")
        Path(home, "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        tally("index")
        return json.loads(
            tally("eval", "cases.jsonl", "--json", "--user=U1", f"--at-once={options.at_once}")
        )["questions"]


def score(name: str, outcomes: list[Json]) -> Json:
    graded = [outcome["verdict"] == "right" for outcome in outcomes if outcome["verdict"] != "ungraded"]
    return {
        "set": name,
        "right": sum(graded),
        "graded": len(graded),
        "95% interval": wilson_interval(sum(graded), len(graded)),
        "calls a question": sum(outcome["model_calls"] for outcome in outcomes) / len(outcomes),
    }


def main(options: argparse.Namespace) -> None:
    batches, outcomes = defaultdict(list), defaultdict(list)
    for name, _, size in (request.partition("=") for request in options.sets):
        for case in draw(name, int(size) if size else None, options):
            batches[name, case["database"]].append(case)
    with servers.postgres() as postgres, ThreadPoolExecutor(options.databases) as pool:
        runs = {
            key: pool.submit(evaluate, key[0], cases, postgres, options) for key, cases in batches.items()
        }
        for (name, _), run in runs.items():
            outcomes[name] += run.result()
    with options.out.open("a") as out:
        out.writelines(
            json.dumps(one, ensure_ascii=False) + "\n" for some in outcomes.values() for one in some
        )
    print(tabulate([score(name, some) for name, some in outcomes.items()], "keys", floatfmt=".2f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("url")
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--model", default="stand-in")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--databases", type=int, default=2, help="how many are asked at once")
    parser.add_argument("--at-once", type=int, default=50, help="questions in flight for each database")
    parser.add_argument("--out", type=Path, default=Path("/dev/null"), help="where each outcome is added")
    parser.add_argument(
        "--skip", type=Path, nargs="*", default=[], help="earlier --out files, for a fresh draw"
    )
    main(parser.parse_args())
