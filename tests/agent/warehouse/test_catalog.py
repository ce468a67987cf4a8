import pytest

from agent.warehouse.catalog import ForeignKey
from tests.agent.warehouse.engines import change

SHOP = """
    CREATE TABLE shops (id INTEGER PRIMARY KEY, code VARCHAR(9) NOT NULL UNIQUE, opened DATE);
    CREATE TABLE sales (shop_id INTEGER, sold TIMESTAMP, total DECIMAL(9, 2), paid BOOLEAN,
                        PRIMARY KEY (sold, shop_id), FOREIGN KEY (shop_id) REFERENCES shops (id));
    CREATE VIEW codes AS SELECT code FROM shops;
"""


async def test_columns_keys_and_views_are_read(engine, database, open_warehouse):
    catalog = (await open_warehouse(database(engine, SHOP))).catalog
    codes, sales, shops = catalog.tables.values()
    assert (codes.kind, sales.kind, shops.key) == ("view", "table", f"{catalog.default_schema}.shops")
    kinds = [column.kind for column in shops.columns + sales.columns]
    assert kinds == ["integer", "text", "date", "integer", "timestamp", "decimal", "boolean"]
    assert [column.nullable for column in shops.columns] == [False, False, True]
    assert (sales.primary_key, shops.unique_keys) == (("sold", "shop_id"), (("code",),))
    assert sales.foreign_keys == (ForeignKey(("shop_id",), shops.key, ("id",)),)


@pytest.mark.parametrize("engine", ["mysql", "duckdb"])
async def test_enum_labels_are_stored_values(engine, database, open_warehouse):
    url = database(engine, "CREATE TABLE t (mood ENUM('sad', 'it''s ok'))")
    for strict, labels in ((False, ("sad", "it's ok")), (True, ())):
        (table,) = (await open_warehouse(url, strict=strict)).access().catalog.tables.values()
        assert [(column.type.lower(), column.choices) for column in table.columns] == [("enum", labels)]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
async def test_key_finds_its_table_in_any_letter_case(engine, database, open_warehouse):
    url = database(
        engine, "CREATE TABLE Shops (id INT PRIMARY KEY); CREATE TABLE t (a INT REFERENCES SHOPS (id))"
    )
    tables = (await open_warehouse(url)).catalog.tables
    assert tables["main.t"].foreign_keys == (ForeignKey(("a",), "main.Shops", ("id",)),)


async def test_awkward_names_and_text_are_quoted_so_that_they_run(engine, database, open_warehouse):
    mark = "`" if engine == "mysql" else '"'
    names = ["order", "Total", "unit price", "größe", "a%s", "left", "it's", "2024"]
    columns = ", ".join(f"{mark}{name}{mark} INTEGER" for name in names)
    warehouse = await open_warehouse(
        database(engine, f"CREATE TABLE {mark}Group{mark} ({columns}, password TEXT)")
    )
    dialect, (table,) = warehouse.dialect, warehouse.catalog.tables.values()
    sql = f"SELECT {', '.join(map(dialect.quote, names))} FROM (SELECT * FROM {dialect.table_sql(table)}) t"
    assert list((await warehouse.run(sql, warehouse.access())).columns) == names
    text = "it's \\' 100% :x -- \n\\"
    assert (await warehouse.run(f"SELECT {dialect.literal(text)}", warehouse.access())).rows == ((text,),)
    assert dialect.quote("amount") == "amount"


async def test_sqlite_comments_come_from_create_table(database, open_warehouse):
    script = """CREATE TABLE orders ( -- One per checkout
        id INTEGER, -- Counts up
        -- In cents,
        -- with tax
        "net total" NUMERIC(9, 2) DEFAULT '-- no comment',
        status TEXT /* paid, or open */
    )"""
    (table,) = (await open_warehouse(database("sqlite", script))).catalog.tables.values()
    assert table.comment == "One per checkout"
    assert [column.comment for column in table.columns] == [
        "Counts up",
        "In cents, with tax",
        "paid, or open",
    ]


async def test_postgres_shows_all_schemas_and_a_partitioned_table_once(database, open_warehouse):
    script = """
        CREATE SCHEMA hr; CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE TABLE hr.staff (id int PRIMARY KEY, mood mood);
        COMMENT ON TABLE hr.staff IS 'People'; COMMENT ON COLUMN hr.staff.mood IS 'Today';
        CREATE TABLE shifts (staff_id int) PARTITION BY RANGE (staff_id);
        CREATE TABLE shifts_1 PARTITION OF shifts DEFAULT;
        ALTER TABLE shifts_1 ADD FOREIGN KEY (staff_id) REFERENCES hr.staff;
        CREATE MATERIALIZED VIEW moods AS SELECT mood FROM hr.staff;
    """
    url = database("postgres", script)
    warehouse = await open_warehouse(url)
    staff, moods, shifts = warehouse.catalog.tables.values()
    assert (staff.comment, staff.columns[1].comment, staff.columns[1].choices) == (
        "People",
        "Today",
        ("sad", "glad"),
    )
    assert (moods.kind, shifts.foreign_keys[0].target) == ("materialized view", "hr.staff")
    assert (await warehouse.run("SELECT 'glad'::mood", warehouse.access())).rows == (("glad",),)
    strict = await open_warehouse(url, strict=True)
    assert strict.access().catalog.tables["hr.staff"].columns[1].choices == ()


async def test_postgres_role_sees_only_what_it_was_granted(database, open_warehouse):
    script = """
        CREATE SCHEMA raw; CREATE TABLE raw.users (id int, email text);
        CREATE TABLE some_of (a int, b int);
        CREATE VIEW contacts AS SELECT email AS reach FROM raw.users;
    """
    url = database("postgres", script)
    role = f"reader_{url.rsplit('/')[-1]}"
    change(
        url,
        f"CREATE ROLE {role} LOGIN; GRANT SELECT ON contacts TO {role};"
        f" GRANT SELECT (a) ON some_of TO {role}",
    )
    warehouse = await open_warehouse(url.replace("postgres@", f"{role}@"))
    result = await warehouse.run("SELECT * FROM contacts, some_of", warehouse.access())
    assert (result.columns, result.personal) == (("reach", "a"), {0})
    assert list(warehouse.catalog.tables) == ["public.contacts", "public.some_of"]
    assert not await warehouse.can_write()
