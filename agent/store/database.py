"""The connection to the store: PostgreSQL, or an SQLite file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from agent.errors import TallyError
from agent.store.batch import Batch
from agent.store.schema import versions
from agent.store.uninterrupted import connect_uninterrupted

MIGRATIONS = Path(__file__).parent / "migrations"
# Table names carry a prefix, since a team may give Tally a database that holds other things.
VERSION_TABLE = "tally_migrations"
MIGRATION_LOCK = 0x7A11
ALL_VERSIONS = versions.select()
POOL_SIZE = 5  # for reads, and as many for writes


class StoreDown(TallyError):
    """The store cannot be reached just now."""


class Store:
    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except ValueError, sa.exc.ArgumentError:  # its text may quote part of the password
            raise TallyError("TALLY_STORE_URL is not a valid URL.") from None
        self.is_postgres = parsed.get_backend_name() in ("postgres", "postgresql")
        self.engine = self._create_engine(parsed)
        # An engine of its own saves a read the round trips that begin and end a transaction.
        self._reader = self._create_engine(
            parsed, isolation_level="AUTOCOMMIT", pool_reset_on_return=None, skip_autocommit_rollback=True
        )
        self._version_reads = Batch(self._read_versions)
        # SQLite has one writer. Its own way of waiting is to sleep and retry, which is slow and unfair.
        self._writer: AbstractAsyncContextManager[Any] = nullcontext() if self.is_postgres else asyncio.Lock()

    def _create_engine(self, url: sa.URL, **options: Any) -> AsyncEngine:
        engine = create_async_engine(
            url.set(drivername="postgresql+psycopg" if self.is_postgres else "sqlite+aiosqlite"),
            connect_args={"connect_timeout": 5} if self.is_postgres else {"timeout": 30},
            pool_size=POOL_SIZE,
            max_overflow=0,
            hide_parameters=True,  # they hold questions and rows, and errors are logged
            **options,
        )
        if not self.is_postgres:
            sa.event.listen(engine.sync_engine, "connect", _set_up_sqlite)
        return engine

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        async with _reporting_outages(), self._connect(self._reader) as db:
            yield db

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """One transaction. Do not open another inside it."""
        async with self._writer, _reporting_outages(), self._connect(self.engine) as db:
            yield db
            await db.commit()

    @asynccontextmanager
    async def write_one(self) -> AsyncIterator[AsyncConnection]:
        """For a single statement, which needs no round trips to begin and to commit."""
        async with self._writer, self.read() as db:
            yield db

    def _connect(self, engine: AsyncEngine) -> AbstractAsyncContextManager[AsyncConnection]:
        return engine.connect() if self.is_postgres else connect_uninterrupted(engine)

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has the `on_conflict_*` methods."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    async def versions(self) -> dict[str, int]:
        return await self._version_reads.join(None)

    async def _read_versions(self, _: list[None]) -> dict[str, int]:
        async with self.read() as db:
            return {row.topic: row.version for row in await db.execute(ALL_VERSIONS)}

    async def bump_version(self, db: AsyncConnection, topic: str) -> None:
        first = self.insert(versions).values(topic=topic, version=1)
        later = {"version": versions.c.version + 1}
        await db.execute(first.on_conflict_do_update(index_elements=["topic"], set_=later))

    async def migrate(self) -> None:
        """Bring the tables up to date. Several processes may do so at once."""
        async with self.read() as db:
            if await db.run_sync(_is_current):
                return
        async with self.write() as db:
            lock = (
                f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})" if self.is_postgres else "BEGIN IMMEDIATE"
            )
            await db.exec_driver_sql(lock)
            await db.run_sync(_upgrade)

    async def close(self) -> None:
        await self.engine.dispose()
        await self._reader.dispose()


@asynccontextmanager
async def _reporting_outages() -> AsyncIterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        raise StoreDown("Tally's store cannot be reached. Check TALLY_STORE_URL or TALLY_HOME.") from error


def _set_up_sqlite(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _is_current(db: sa.Connection) -> bool:
    # Importing Alembic costs more than a verified answer does, so the usual start goes without it.
    newest = max(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    if not sa.inspect(db).has_table(VERSION_TABLE):
        return False
    current = db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if current and current > newest:
        raise TallyError("The store was written by a newer Tally. Upgrade this one.")
    return current == newest


def _upgrade(db: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
