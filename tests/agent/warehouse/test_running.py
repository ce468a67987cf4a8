"""Limits, cancellation, values and outages."""

import asyncio
import math
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from agent.errors import TallyError
from agent.warehouse.errors import QueryError, QueryRefused, QueryTimedOut, TooCostly, WarehouseDown
from agent.warehouse.gate import Limits, Warehouse
from scripts import servers
from tests.agent.warehouse.engines import FIXTURE_RULES, NORTH, change, directly, fixture_sql

NUMBERS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 900)"
SLOW = f"{NUMBERS} SELECT sum((a.n + b.n + c.n + d.n) % 7) AS slow FROM r a, r b, r c, r d"
RUNNING = {
    "postgres": "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query ~ 'AS [s]low'",
    "mysql": "SELECT count(*) FROM performance_schema.processlist WHERE info REGEXP 'AS [s]low'",
}


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def test_cancelling_the_task_stops_the_query_and_frees_its_turn(engine, fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url, limits=Limits(max_queries_at_once=1, timeout_seconds=600))
    slow = asyncio.create_task(warehouse.run(SLOW, warehouse.access()))
    waiting = asyncio.create_task(warehouse.run("SELECT 1", warehouse.access()))
    await asyncio.sleep(0.1)
    if engine in RUNNING:
        await until(lambda: directly(fixture_url, RUNNING[engine]) == [(1,)])
    assert not waiting.done()
    slow.cancel()
    assert (await asyncio.wait_for(waiting, 20)).rows == ((1,),)
    if engine in RUNNING:
        await until(lambda: directly(fixture_url, RUNNING[engine]) == [(0,)])


async def test_truncated_is_true_only_when_something_is_missing(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url)
    results = [
        await warehouse.run("SELECT id FROM orders ORDER BY id DESC", warehouse.access(), max_rows=n)
        for n in (7, 2)
    ]
    assert [(len(result.rows), result.truncated) for result in results] == [(7, False), (2, True)]
    assert results[1].rows == ((7,), (6,))


async def test_giant_cells_and_results_are_cut(engine, fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url, limits=Limits(max_cell_characters=1000, max_bytes=10_000))
    text = "hex(zeroblob({} / 2))" if engine == "sqlite" else "repeat('0', {})"
    cell = await warehouse.run(f"SELECT {text.format(3_000_000)}", warehouse.access())
    assert (cell.rows, cell.truncated) == ((("0" * 1000 + "…",),), True)
    many = await warehouse.run(f"{NUMBERS} SELECT {text.format(1000)} FROM r", warehouse.access())
    assert (len(many.rows), many.truncated) == (10, True)
    with pytest.raises(QueryError, match="longer than"):
        await warehouse.stream(
            f"SELECT {text.format(3_000_000)}", warehouse.access(), lambda _, rows: list(rows)
        )


async def test_stream_passes_the_same_gate_and_stops_past_the_limit(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url, FIXTURE_RULES, Limits(max_rows=1, export_rows=1000))

    def consume(columns, rows):
        return columns, list(rows)

    columns, rows = await warehouse.stream(
        f"{NUMBERS} SELECT region FROM orders, r", warehouse.access(NORTH), consume
    )
    assert (columns, rows) == (("region",), [("north",)] * 1001)


async def test_today_is_the_askers(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url)
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"):
        before = datetime.now(ZoneInfo(zone)).date()
        ((today,),) = (await warehouse.run("SELECT CURRENT_DATE", warehouse.access(), time_zone=zone)).rows
        assert str(today) in (str(before), str(datetime.now(ZoneInfo(zone)).date()))


async def test_sqlite_moves_the_day_but_not_the_instant(database, open_warehouse):
    warehouse = await open_warehouse(database("sqlite", "CREATE TABLE t (a)"))
    sql = """SELECT date('now') = date('now', 'localtime'), strftime('%s', 'now') - unixepoch(),
             datetime('2024-01-01 00:00', 'localtime'), 'now', 'localtime'"""
    result = await warehouse.run(sql, warehouse.access(), time_zone="Asia/Kolkata")
    assert result.rows == ((1, 0, "2024-01-01 05:30:00", "now", "localtime"),)


async def test_postgres_values_survive(shared_database, open_warehouse):
    warehouse = await open_warehouse(
        shared_database("postgres", fixture_sql("postgres")), limits=Limits(max_cell_characters=40)
    )
    values = {
        "'infinity'::date": "infinity",
        "'0044-03-15 BC'::timestamp": "0044-03-15 00:00:00 BC",
        "ARRAY['-infinity'::date, '2024-01-01']": ["-infinity", date(2024, 1, 1)],
        "'24:00'::time": "24:00:00",
        "interval '14 months'": "1 year 2 mons",
        "interval '36 hours'": timedelta(hours=36),
        "'-1234.5'::money": Decimal("-1234.50"),
        "int4range(1, 5)": "[1,5)",
        "'10.0.0.1'::inet": "10.0.0.1",
        "ROW(1, 'a')": "(1,a)",
        "'\\x00ff'::bytea": b"\x00\xff",
        "'{\"a\": [1]}'::json": {"a": [1]},
        "'ab'::char(3)": "ab ",
        "NULL": None,
        "to_jsonb(repeat('a', 99))": '"' + "a" * 39 + "…",
    }
    result = await warehouse.run(f"SELECT {', '.join(values)}", warehouse.access())
    assert result.rows == (tuple(values.values()),)


async def test_duckdb_values_survive(shared_database, open_warehouse):
    warehouse = await open_warehouse(shared_database("duckdb", fixture_sql("duckdb")))
    sql = "SELECT 'infinity'::DATE, INTERVAL 14 MONTH, INTERVAL 2 DAY, [1, 2]::INT[2], {'a': 1}, 'a'::BLOB"
    assert (await warehouse.run(sql, warehouse.access())).rows == (
        ("infinity", "1 year 2 months", timedelta(days=2), [1, 2], {"a": 1}, b"a"),
    )


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
async def test_cost_is_estimated_without_running(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url)
    joins = ", ".join(f"orders o{n}" for n in range(14))
    small = await warehouse.estimate_cost("SELECT sum(amount) FROM orders", warehouse.access())
    assert (
        0
        < small * 1000
        < await warehouse.estimate_cost(f"SELECT sum(o1.amount) FROM {joins}", warehouse.access())
    )
    assert await warehouse.can_write()


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
async def test_costly_query_is_refused_in_the_pass_that_runs_a_cheap_one(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url)
    heavy = "SELECT sum(o1.amount) FROM " + ", ".join(f"orders o{n}" for n in range(14))
    with pytest.raises(TooCostly) as caught:
        await warehouse.run(heavy, warehouse.access(), max_cost=1000)
    assert caught.value.cost == await warehouse.estimate_cost(heavy, warehouse.access())
    cheap = await warehouse.run(
        "SELECT id FROM orders ORDER BY id", warehouse.access(), max_rows=1, max_cost=1000
    )
    assert cheap.rows == ((1,),)


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
async def test_query_that_the_engine_rejects_has_no_cost(fixture_url, open_warehouse):
    warehouse = await open_warehouse(fixture_url)
    with pytest.raises(QueryError, match="ambiguous"):
        await warehouse.estimate_cost("SELECT id FROM customers, orders", warehouse.access())


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
async def test_server_keeps_the_time_limit_itself(fixture_url, open_warehouse, monkeypatch):
    warehouse = await open_warehouse(fixture_url)
    monkeypatch.setattr(type(warehouse.dialect), "cancel", lambda *_: None)
    with pytest.raises(QueryTimedOut):
        await warehouse.run(SLOW, warehouse.access(), timeout_seconds=0.1, max_cost=math.inf)


async def test_mysql_view_runs_for_a_role_that_may_not_see_its_plan(database, open_warehouse):
    url = database("mysql", "CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS SELECT a FROM t")
    change(url, "CREATE USER viewer; GRANT SELECT ON v TO viewer")
    warehouse = await open_warehouse(url.replace("root@", "viewer@"), trusted_views=("v",))
    assert (await warehouse.run("SELECT a FROM v", warehouse.access(), max_cost=1000)).rows == ((1,),)


async def test_mysql_password_may_be_any_text(database, open_warehouse):
    url = database(
        "mysql", "CREATE TABLE t (a int); CREATE USER zoe IDENTIFIED BY 'é…'; GRANT SELECT ON t TO zoe"
    )
    assert not await (await open_warehouse(url.replace("root@", "zoe:é…@"))).can_write()
    with pytest.raises(WarehouseDown, match="No such file"):
        await open_warehouse(f"{url}?ssl_ca=gone.pem")


async def test_engine_refuses_a_write_that_the_guard_was_told_to_allow(shared_database, open_warehouse):
    url = shared_database("postgres", fixture_sql("postgres"))
    warehouse = await open_warehouse(url, functions=("close_order",))
    with pytest.raises(QueryError, match="read-only"):
        await warehouse.run("SELECT close_order(2)", warehouse.access())
    assert directly(url, "SELECT status FROM orders WHERE id = 2") == [("paid",)]


async def test_mysql_refuses_such_a_write_too(database, open_warehouse):
    script = (
        "CREATE TABLE t (a int); CREATE FUNCTION f() RETURNS int BEGIN INSERT t VALUES (1); RETURN 1; END"
    )
    warehouse = await open_warehouse(database("mysql", script), functions=("f",))
    with pytest.raises(QueryError, match="READ ONLY"):
        await warehouse.run("SELECT f()", warehouse.access(), max_cost=1000)


async def test_warehouse_down_and_back(database, open_warehouse):
    url = database("postgres", "CREATE TABLE t (a int)")
    server, name = url.rsplit("/", 1)
    warehouse = await open_warehouse(url)
    drop = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    change(f"{server}/postgres", drop)
    assert (await warehouse.run("SELECT 1", warehouse.access())).rows == ((1,),)
    change(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    change(f"{server}/postgres", drop)
    with pytest.raises(WarehouseDown):
        await warehouse.run("SELECT 1", warehouse.access())
    change(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert (await warehouse.run("SELECT 1", warehouse.access())).rows == ((1,),)


async def test_mysql_connection_that_died_while_idle_is_replaced(database, open_warehouse):
    url = database("mysql", "CREATE TABLE t (a int)")
    warehouse = await open_warehouse(url)
    others = "SELECT id FROM performance_schema.processlist WHERE db = DATABASE() AND command = 'Sleep'"
    change(url, f"KILL {directly(url, others)[-1][0]}")
    assert (await warehouse.run("SELECT count(*) FROM t", warehouse.access())).rows == ((0,),)


async def test_replaced_sqlite_file_is_read_afresh(open_warehouse, tmp_path):
    change(f"sqlite:///{tmp_path}/a.db", "CREATE TABLE t AS SELECT 1 AS a")
    warehouse = await open_warehouse(f"sqlite:///{tmp_path}/a.db")
    change(f"sqlite:///{tmp_path}/b.db", "CREATE TABLE t AS SELECT 2 AS a, 'CANARY' AS password")
    (tmp_path / "b.db").replace(tmp_path / "a.db")
    assert (await warehouse.run("SELECT * FROM t", warehouse.access())).rows == ((2,),)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
async def test_missing_or_wrong_file_is_an_error_and_is_not_created(engine, open_warehouse, tmp_path):
    with pytest.raises(WarehouseDown, match=r"gone\.db"):
        await open_warehouse(f"{engine}:///{tmp_path}/gone.db")
    assert not (tmp_path / "gone.db").exists()
    (tmp_path / "text.db").write_text("not a database, " * 100)
    with pytest.raises(WarehouseDown, match="database"):
        await open_warehouse(f"{engine}:///{tmp_path}/text.db")


@pytest.mark.parametrize(
    "start",
    [
        "postgres://u:hunter2@",
        "mysql://u:hunter2@",
        "postgresql://u:a@hunter2@",
        "oracle://u:hunter2@",
        "u:hunter2@",
    ],
)
async def test_password_is_in_no_message(start, open_warehouse):
    with pytest.raises(TallyError) as caught:
        await open_warehouse(f"{start}127.0.0.1:{servers.free_port()}/shop")
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__}"


@pytest.mark.parametrize("password", ["a@b", "a@b/c", "a@b?c"])
def test_rest_of_a_password_is_not_taken_for_the_host(password):
    with pytest.raises(TallyError, match="%40"):
        Warehouse(f"postgresql://u:{password}@127.0.0.1/shop")


@pytest.mark.parametrize("rest", ["u@team:p@127.0.0.1/shop", "u:p@127.0.0.1/a@b?sslcert=/a@b/c.pem"])
def test_at_sign_may_stand_elsewhere_in_a_url(rest):
    assert Warehouse(f"postgresql://{rest}").dialect.url.host == "127.0.0.1"


async def test_short_password_is_not_given_away_by_its_stars(open_warehouse):
    with pytest.raises(WarehouseDown, match="connection failed"):
        await open_warehouse(f"postgres://u:n@127.0.0.1:{servers.free_port()}/shop")


async def test_file_url_with_two_slashes_is_explained(open_warehouse):
    with pytest.raises(WarehouseDown, match="three slashes"):
        await open_warehouse("sqlite://shop.db")


def test_engine_without_a_guard_is_refused():
    with pytest.raises(TallyError, match="no guard for mssql"):
        Warehouse("mssql+pyodbc://127.0.0.1/shop")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT " + "1, " * 20_000 + "1", "longer than"),
        ("SELECT " + "(" * 99 + "1" + ")" * 99, "levels deep"),
        ("SELECT " + "NOT " * 5000 + "1", "too deeply|recursion depth"),
        (
            "WITH a0 AS (SELECT 1 x), "
            + ", ".join(f"a{n + 1} AS (SELECT * FROM a{n} p, a{n} q)" for n in range(40))
            + " SELECT 1",
            "too complex",
        ),
        ("SELECT 'open", "not closed"),
        ("SELECT FROM WHERE", "Syntax error"),
        ("-- nothing", "empty"),
        ("SELECT '\0'", "not text"),
    ],
    ids=lambda text: text[:14],
)
async def test_outsized_or_broken_sql_is_refused_with_its_reason(
    shared_database, open_warehouse, sql, reason
):
    warehouse = await open_warehouse(shared_database("sqlite", fixture_sql("sqlite")))
    with pytest.raises(QueryRefused, match=reason):
        warehouse.check(sql, warehouse.access())
