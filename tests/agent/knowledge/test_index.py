import asyncio
from datetime import timedelta

import sqlalchemy as sa

from agent.knowledge.embedding import make_embedder
from agent.knowledge.terms import Term
from agent.knowledge.values import indexer, sampling
from agent.store.knowledge import embeddings, indexed_tables
from agent.store.schema import now
from tests.agent.knowledge.shop import SHOP, many_tables, run_script


def rows(table, count, expression):
    series = f"WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {count})"
    return f"CREATE TABLE {table} (label TEXT); INSERT INTO {table} {series} SELECT {expression} FROM s;"


async def test_only_what_changed_is_indexed_again(open_shop, store_url):
    shop = await open_shop(store_url=store_url)
    version = (await shop.gather("anything")).version
    assert (await shop.knowledge.index()).changed == 0
    assert (await shop.gather("anything")).version == version
    shop.change(
        "UPDATE artists SET name = 'Portishead' WHERE id = 1; DROP TABLE salaries; CREATE TABLE t (a TEXT)"
    )
    steps = []
    report = await shop.knowledge.index(lambda *step: steps.append(step))
    assert (report.tables, report.changed, report.removed) == (4, 2, 1)
    assert steps == [("Reading tables", 1, 1)]
    assert "Portishead" in (await shop.gather("portishead or led zeppelin")).values
    assert "zeppelin" not in await shop.everything_told("led zeppelin")


async def test_preparing_an_indexed_warehouse_reads_no_rows(shop, open_shop):
    shop.change("UPDATE artists SET name = 'Portishead' WHERE id = 1")
    later = await open_shop()
    assert "Led Zeppelin" in later.knowledge.stored_values("main.artists", "name", later.access())


async def test_another_process_sees_a_new_index(shop, open_shop):
    other = await open_shop()
    shop.change("CREATE TABLE labels (name TEXT); INSERT INTO labels VALUES ('Motown')")
    await shop.knowledge.index()
    await other.gather("anything")
    assert (await other.gather("motown")).values == "labels.name: 'Motown'"


async def test_drift_starts_one_index_and_questions_go_on(shop):
    shop.change("ALTER TABLE artists RENAME COLUMN name TO stage_name")
    version = (await shop.gather("anything")).version
    for _ in range(5):
        shop.knowledge.notice_drift()
    async with asyncio.timeout(20):
        while "stage_name: 'Led Zeppelin'" not in (await shop.gather("led zeppelin")).values:
            await asyncio.sleep(0.01)
    assert (await shop.gather("anything")).version == version + 1


async def test_a_long_table_is_read_only_in_part_and_never_called_whole(open_shop, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 5000)
    open_shop.change(
        rows("long", 6000, "iif(n < 6000, 'early', 'late')") + rows("short", 4000, "iif(n < 4000, 'a', 'b')")
    )
    open_shop.change("CREATE VIEW kinds AS SELECT label FROM long GROUP BY 1")
    shop = await open_shop()
    assert shop.knowledge.stored_values("main.short", "label", shop.access()) == ("a", "b")
    assert shop.knowledge.stored_values("main.long", "label", shop.access()) is None
    assert await shop.knowledge.find_values("late", shop.access()) == []


async def test_the_index_stops_growing_at_its_limit(open_shop, monkeypatch):
    monkeypatch.setattr(indexer, "MAX_TOTAL_VALUES", 1000)
    open_shop.change(rows("one", 900, "'item ' || n") + rows("two", 900, "'part ' || n"))
    shop = await open_shop()
    assert 1000 <= (await shop.knowledge.index()).values < 1100


async def test_a_table_that_cannot_be_read_does_not_stop_the_rest(open_shop):
    open_shop.change("CREATE TABLE broken (a TEXT); INSERT INTO broken VALUES ('{');")
    open_shop.change("CREATE VIEW v AS SELECT a FROM broken WHERE json_extract(a, '$.x')")
    shop = await open_shop(prepare=False)
    assert (await shop.knowledge.index()).unreadable == ("main.v",)
    assert (await shop.gather("led zeppelin")).values


async def test_a_new_embedding_model_takes_over_without_mixing_vectors(open_shop, store_url, provider):
    before = await open_shop(store_url=store_url, embedder=provider.embedder("256"))
    await before.knowledge.glossary.add([Term("churn", "Churn of customers")])
    assert (await before.knowledge.index()).embedded == 1
    after = await open_shop(store_url=store_url, embedder=provider.embedder("128"))
    for shop in (after, before):
        assert [term.name for term in (await shop.gather("customers who quit")).terms] == ["churn"]
    assert (await after.knowledge.index()).embedded == 0
    async with after.store.read() as db:
        assert await db.scalar(sa.select(sa.func.count()).select_from(embeddings)) == 1


async def test_many_missing_vectors_are_made_behind_the_question(open_shop, store_url, provider):
    open_shop.change(many_tables())
    await open_shop(store_url=store_url)
    shop = await open_shop(store_url=store_url, embedder=provider.embedder())
    assert (await shop.gather("orders")).tables[0] == "main.orders"
    async with asyncio.timeout(20):
        while (await shop.gather("musicians")).tables[0] != "main.artists":
            await asyncio.sleep(0.01)


async def test_keywords_go_on_while_the_provider_is_down(open_shop, provider):
    provider.down = True
    open_shop.change(many_tables())
    shop = await open_shop(embedder=provider.embedder())
    assert (await shop.gather("artists")).tables[0] == "main.artists"
    report = await shop.knowledge.index()
    assert report.embedded == 0 and "503" in report.embedding_problem
    provider.down = False
    assert (await shop.knowledge.index()).embedded > 150


async def test_a_small_untaught_warehouse_embeds_nothing(open_shop, provider):
    shop = await open_shop(embedder=provider.embedder())
    await shop.knowledge.index()
    await shop.gather("orders")
    assert provider.texts == []


async def test_the_index_embeds_a_schema_that_just_misses_the_prompt(open_shop, provider):
    open_shop.change(many_tables(50))
    shop = await open_shop(embedder=provider.embedder(), budget=4000)
    provider.texts.clear()
    assert not (await shop.gather("orders")).whole
    assert provider.texts == ["orders"]


async def test_a_question_and_its_new_words_are_embedded_in_one_request(open_shop, provider):
    open_shop.change(many_tables())
    shop = await open_shop(embedder=provider.embedder())
    before = provider.requests
    assert (await shop.gather("famous musicians")).tables[0] == "main.artists"
    assert provider.requests == before + 1


async def test_warehouses_that_share_a_store_get_none_of_each_others_data(open_shop, store_url, tmp_path):
    shop = await open_shop(store_url=store_url)
    await shop.verify("Name every artist", "SELECT name FROM artists")
    run_script(tmp_path / "other.db", f"{SHOP} UPDATE artists SET name = 'Portishead'")
    other = await open_shop(store_url=store_url, url=f"sqlite:///{tmp_path}/other.db", prepare=False)
    question = "name every artist: zeppelin, portishead"
    assert "zeppelin" not in await other.everything_told(question)
    await other.knowledge.index()
    ours, theirs = await shop.everything_told(question), await other.everything_told(question)
    assert "zeppelin" in ours and "select name" in ours and "portishead" not in ours
    assert "portishead" in theirs and "zeppelin" not in theirs and "select name" not in theirs


async def test_the_values_of_a_warehouse_that_is_out_of_use_are_dropped(shop, open_shop, tmp_path):
    run_script(tmp_path / "other.db", "CREATE TABLE labels (name TEXT)")
    other = await open_shop(url=f"sqlite:///{tmp_path}/other.db")
    async with shop.store.write() as db:
        await db.execute(indexed_tables.update().values(read_at=now() - timedelta(days=31)))
    await other.knowledge.index()
    async with shop.store.read() as db:
        assert (await db.scalars(sa.select(indexed_tables.c.key))).all() == ["main.labels"]


async def test_an_empty_warehouse_has_an_empty_context(open_shop):
    open_shop.change("DROP TABLE artists; DROP TABLE customers; DROP TABLE orders; DROP TABLE salaries")
    shop = await open_shop(embedder=make_embedder("off", None, None))
    assert (await shop.gather("anything")).tables == ()
    assert shop.knowledge.overview(shop.access()) == "There are no tables that you may see."
