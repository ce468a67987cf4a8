import pytest

from agent.knowledge.embedding import make_embedder
from agent.knowledge.tables.text import size
from agent.knowledge.terms import Term
from agent.warehouse.catalog import ForeignKey
from scripts import servers
from tests.agent.knowledge.shop import many_tables

SCHOOL = """
CREATE TABLE students (id INTEGER PRIMARY KEY, surname TEXT);
CREATE TABLE courses (id INTEGER PRIMARY KEY, title TEXT);
CREATE TABLE xref (a INTEGER REFERENCES students (id), b INTEGER REFERENCES courses (id));
CREATE TABLE countrylanguage (share REAL);
CREATE TABLE languages (title TEXT);
CREATE TABLE zqvendor (zqvnid INTEGER, zqvnname TEXT, zqvntown TEXT, zqvnrating INTEGER);
CREATE TABLE zqparcel (zqpcid INTEGER, zqpcweight REAL, zqpcdepth REAL, zqpcwidth REAL);
CREATE TABLE zqdepot (zqdpid INTEGER, zqdpname TEXT, zqdparea REAL, zqdpdocks INTEGER);
CREATE TABLE 库存 (仓库名称 TEXT, 数量 INTEGER);
"""


@pytest.fixture
async def large(open_shop):
    open_shop.change(many_tables() + SCHOOL)
    return await open_shop()


async def test_a_small_schema_is_sent_whole_and_the_same_every_time(shop):
    first, second = await shop.gather("orders on hold"), await shop.gather("artists")
    assert first.whole and first.other_tables == 0 and first.schema == second.schema
    assert "customer_id int -> customers" in first.schema
    assert (first.tables[0], second.tables[0]) == ("main.orders", "main.artists")


async def test_a_question_that_points_to_no_column_gets_samples_of_all(shop):
    assert "ordered_on e.g. '2024-01-05'" in (await shop.gather("上个月卖了多少")).notes
    assert "ordered_on" not in (await shop.gather("list the artists")).notes


async def test_a_schema_too_tight_for_types_still_has_those_that_matter(open_shop):
    open_shop.change(many_tables(50) + "CREATE TABLE flights (departure_time INTEGER, stops INTEGER)")
    context = await (await open_shop()).gather("flights without stops")
    assert context.whole and "flights(departure_time int, stops)" in context.schema
    assert "flights: int: departure_time, stops" in context.notes


async def test_a_large_schema_is_searched_and_bridged(large):
    context = await large.gather("Which students take the most courses?")
    assert not context.whole and context.other_tables == 163 - len(context.tables)
    assert set(context.tables[:3]) == {"main.students", "main.courses", "main.xref"}


async def test_tables_are_found_by_value_term_example_and_in_unspaced_text(large):
    await large.knowledge.glossary.add([Term("mugginess", "Damp air", sql="avg(humidity_77)")])
    await large.verify("How stormy was it?", "SELECT min(pressure_140) FROM sensor_140")
    for question, table in [
        ("anything by led zeppelin", "artists"),
        ("what is the mugginess", "sensor_77"),
        ("how stormy is it now", "sensor_140"),
        ("每个仓库有多少库存？", "库存"),
        ("country language", "countrylanguage"),
        ("the heaviest parcels", "zqparcel"),
        ("best rating", "zqvendor"),
    ]:
        assert (await large.gather(question)).tables[0] == f"main.{table}"


async def test_copies_and_empty_tables_rank_below_the_real_one(open_shop):
    open_shop.change(
        """CREATE TABLE orders_backup AS SELECT * FROM orders; CREATE TABLE artist (name TEXT)"""
    )
    shop = await open_shop()
    for query, table in [
        ("all orders", "orders"),
        ("backup of orders", "orders_backup"),
        ("artist name", "artists"),
    ]:
        assert (await shop.knowledge.find_tables(query, shop.access()))[0].name == table


async def test_many_empty_tables_do_not_crowd_out_one_with_rows_and_can_still_be_found(open_shop):
    open_shop.change("".join(f"CREATE TABLE refund_{n} (refund_id INT, amount INT);" for n in range(30)))
    shop = await open_shop()
    found = [table.name for table in await shop.knowledge.find_tables("refund amount", shop.access())]
    assert found[0].startswith("refund") and "orders" in found


async def test_a_follow_up_keeps_the_tables_of_its_thread(large):
    context = await large.gather("and by students?", thread_tables=frozenset({"main.sensor_99", "main.gone"}))
    assert context.tables[:2] == ("main.sensor_99", "main.students")


async def test_the_budget_holds(large):
    await large.knowledge.documents.replace(
        {"orders.md": "# Orders\n" + "Orders on hold wait for stock. " * 99}
    )
    for budget in (1000, 2500, 4800):
        context = await large.gather("orders on hold by customer country", budget_characters=budget)
        assert size(context.schema + context.text) <= budget
        assert "status" in context.schema and "country" in context.schema


async def test_a_wide_table_keeps_its_keys_and_the_columns_asked_about(open_shop):
    columns = ", ".join(f"measurement_{n} REAL" for n in range(900))
    open_shop.change(f"CREATE TABLE facts ({columns}, wind_speed REAL, artist_id INTEGER)")
    shop = await open_shop()
    schema = (await shop.gather("average wind speed")).schema
    assert "wind_speed" in schema and "artist_id int -> artists, +842 more columns" in schema
    assert "measurement_899" in await shop.knowledge.describe(["facts"], shop.access())


async def test_joins_are_inferred_from_names_and_learnt_from_verified_queries(shop):
    learnt = ForeignKey(("buyer",), "main.customers", ("id",))
    assert (
        ForeignKey(("artist_id",), "main.artists", ("id",))
        in shop.knowledge.joins(shop.access())["main.orders"]
    )
    assert learnt not in shop.knowledge.joins(shop.access())["main.orders"]
    await shop.verify("Buyers", "SELECT c.company FROM customers c JOIN orders o ON c.id = o.buyer")
    assert "buyer int -> customers" in (await shop.gather("anything")).schema
    assert learnt in shop.knowledge.joins(shop.access())["main.orders"]


@pytest.mark.parametrize(
    ("script", "table", "key"),
    [
        (
            """CREATE TABLE zqvendor (zqvendid INT PRIMARY KEY, zqvendname, zqvendtown, zqvendrating);
            CREATE TABLE zqdepot (zqdpid INT, zqdpname, zqdparea, zqdpdocks);
            CREATE TABLE zqparcel (zqpcid INT, zqpcvendid INT, zqpcdepth, zqpcwidth)""",
            "zqparcel",
            ForeignKey(("zqpcvendid",), "main.zqvendor", ("zqvendid",)),
        ),
        (
            """CREATE TABLE supplier (s_suppkey INT PRIMARY KEY, s_name, s_town, s_rating);
            CREATE TABLE line (l_suppkey INT, l_price, l_tax, l_note)""",
            "line",
            ForeignKey(("l_suppkey",), "main.supplier", ("s_suppkey",)),
        ),
        (
            """CREATE TABLE crm_customers (id INT); CREATE TABLE crm_leads (id INT);
            CREATE TABLE crm_calls (customer_id INT)""",
            "crm_calls",
            ForeignKey(("customer_id",), "main.crm_customers", ("id",)),
        ),
        (
            "CREATE TABLE stg_web__customers (id INT); CREATE TABLE stg_web__visits (customer_id INT)",
            "stg_web__visits",
            ForeignKey(("customer_id",), "main.stg_web__customers", ("id",)),
        ),
    ],
)
async def test_keys_are_inferred_through_prefixes_and_abbreviations(open_shop, script, table, key):
    open_shop.change(script)
    shop = await open_shop()
    assert shop.knowledge.joins(shop.access())[f"main.{table}"] == (key,)


async def test_in_a_crowded_schema_a_question_keeps_to_one_family_of_tables(open_shop):
    for app in ("ads", "billing", "crm", "web"):
        open_shop.change(
            f"""CREATE TABLE {app}_members (surname TEXT, plan_id INT);
            CREATE TABLE {app}_plans (id INT, title TEXT);
            INSERT INTO {app}_members VALUES ('Ash', 1); INSERT INTO {app}_plans VALUES (1, '{app}');
            CREATE TABLE {app}_logs (line TEXT)"""
        )
    open_shop.change(many_tables(200) + "INSERT INTO crm_plans VALUES (2, 'Kestrel')")
    context = await (await open_shop()).gather("members who have Kestrel")
    assert set(context.tables[:2]) == {"main.crm_members", "main.crm_plans"}


async def test_describing_gives_relations_counts_and_samples_and_names_the_unknown(shop):
    text = await shop.knowledge.describe(['"Customers"', "main.orders", "nowhere"], shop.access())
    for expected in ("about 2 rows", "Referenced by: orders(customer_id)", "'Germany'", "e.g. '2024-01-05'"):
        assert expected in text
    assert text.endswith("Unknown tables: nowhere.")


async def test_the_overview_fits_a_message_at_any_size(shop, large):
    assert "• orders (about 2 rows): buyer, status" in shop.knowledge.overview(shop.access())
    text = large.knowledge.overview(large.access())
    assert text.startswith("I can see 163 tables") and "orders" in text and len(text) < 3000


async def test_only_relevant_verified_queries_are_examples(shop):
    await shop.verify("Total of orders by region", "SELECT region, sum(total) FROM orders GROUP BY 1")
    await shop.verify("Orders in each region", "SELECT region FROM orders", status="candidate")
    await shop.verify("Name every artist", "SELECT name FROM artists")
    assert [e.question for e in (await shop.gather("orders per region")).examples] == [
        "Total of orders by region"
    ]
    assert (await shop.gather("orders per region", leave_out=lambda text: "region" in text)).examples == ()


async def test_postgres_comments_enums_and_schemas_are_shown(open_shop, postgres, tmp_path):
    (tmp_path / "dump.sql").write_text("""
        CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('VERY_HAPPY', 'sad');
        CREATE TABLE sales."Order" (order_id int PRIMARY KEY, mood mood, cents int, code char(6));
        INSERT INTO sales."Order" VALUES (1, 'sad', 5, 'ab');
        COMMENT ON COLUMN sales."Order".order_id IS 'Unique identifier for each order';
        COMMENT ON COLUMN sales."Order".cents IS 'Net of tax'""")
    shop = await open_shop(url=servers.create_database(postgres, tmp_path / "dump.sql"))
    context = await shop.gather("very happy orders")
    assert context.schema == (
        """sales."Order"(order_id int PK, mood mood in ('VERY_HAPPY','sad'), cents int [Net of tax], """
        "code character in ('ab'))"
    )
    assert context.values == """sales."Order".mood: 'VERY_HAPPY'"""


async def test_the_default_model_finds_tables_and_terms_by_meaning(open_shop):
    open_shop.change(many_tables(70) + SCHOOL)
    shop = await open_shop(embedder=make_embedder(None, None, None), prepare=False)
    await shop.knowledge.glossary.add(
        [Term("churn", "Customers who stopped buying"), Term("SKU", "A product code")]
    )
    await shop.knowledge.index()
    assert (await shop.gather("how many pupils are there")).tables[0] == "main.students"
    assert [term.name for term in (await shop.gather("how many clients no longer buy from us")).terms] == [
        "churn"
    ]
