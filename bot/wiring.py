"""Builds Tally's long-lived parts from the settings."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, fields

from agent.analyst import Analyst
from agent.errors import TallyError
from agent.gold.gold_set import GoldSet
from agent.history import History
from agent.knowledge.embedding import Embedder, make_embedder
from agent.knowledge.search import Knowledge
from agent.limits import Budget, Meter
from agent.memory import Memory
from agent.model.consultant import Consultant
from agent.model.prompt import Prompts
from agent.querying import Querier
from agent.store.cache import Cache
from agent.store.database import Store
from agent.team import Team, load_team
from agent.warehouse.gate import Limits, Warehouse
from bot.settings import Settings


@dataclass
class Tally:
    settings: Settings
    team: Team
    store: Store
    cache: Cache
    warehouse: Warehouse
    knowledge: Knowledge
    gold: GoldSet
    history: History
    analyst: Analyst
    lasting: bool
    ready: bool = False

    async def prepare(self, progress: Callable[[str, int, int], None] | None = None) -> None:
        """Read the warehouse, and build the index if there is none."""
        await self.warehouse.refresh()
        await self.knowledge.prepare(progress)
        if self.lasting:
            await self.knowledge.warm()
        if self.lasting and self.analyst.consultant:
            await self.analyst.consultant.warm_up()
        self.ready = True


@asynccontextmanager
async def open_tally(
    settings: Settings, team: Team | None = None, lasting: bool = True
) -> AsyncIterator[Tally]:
    """A process that is not `lasting` does one job and exits, so it loads only what that job needs."""
    team = team or make_team(settings)
    async with AsyncExitStack() as stack:
        warehouse = _warehouse(settings, team)
        stack.push_async_callback(warehouse.close)
        store = make_store(settings)
        stack.push_async_callback(store.close)
        await store.migrate()
        cache = Cache(settings.redis_url)
        stack.push_async_callback(cache.close)
        prompts = Prompts(settings.prompts)
        knowledge = Knowledge(
            store, warehouse, embedder_for(settings), prompts.room_in(settings.prompt_characters)
        )
        stack.push_async_callback(knowledge.close)
        gold = GoldSet(store, warehouse, knowledge, team.calendar)
        history = History(store, settings.keep_days)
        querier = Querier(warehouse, knowledge, history, team, settings.query_cost)
        analyst = _analyst(settings, prompts, querier, gold, cache if lasting or settings.redis_url else None)
        if analyst.consultant:
            stack.push_async_callback(analyst.consultant.close)
        yield Tally(settings, team, store, cache, warehouse, knowledge, gold, history, analyst, lasting)


def make_team(settings: Settings) -> Team:
    # Running without the policy that someone named would show what it hides.
    if "config" in settings.model_fields_set and not settings.config.exists():
        raise TallyError(f"TALLY_CONFIG names {settings.config}, which does not exist.")
    return load_team(settings.config)


def _warehouse(settings: Settings, team: Team) -> Warehouse:
    if not settings.warehouse_url:
        raise TallyError(
            "Set TALLY_WAREHOUSE_URL to the database to ask, or run `tally init` or `tally demo`."
        )
    limits = Limits(
        timeout_seconds=settings.query_timeout_seconds, max_queries_at_once=settings.queries_at_once
    )
    return Warehouse(settings.warehouse_url, team, limits)


def make_store(settings: Settings) -> Store:
    if settings.store_url:
        if not settings.store_url.startswith(("postgres://", "postgresql://", "postgresql+", "sqlite:///")):
            raise TallyError(
                "TALLY_STORE_URL must start with postgresql://. Leave it unset for the embedded store."
            )
        return Store(settings.store_url)
    home = settings.home.expanduser()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise TallyError(f"TALLY_HOME, {home}, cannot be used: {error.strerror}.") from error
    return Store(f"sqlite:///{home / 'store.db'}")


def embedder_for(settings: Settings) -> Embedder:
    _, key = settings.key_for(settings.embedding_base_url, settings.embedding_api_key)
    return make_embedder(settings.embedding_model, settings.embedding_base_url, key)


def _analyst(
    settings: Settings, prompts: Prompts, querier: Querier, gold: GoldSet, cache: Cache | None
) -> Analyst:
    budget = Budget(**{field.name: getattr(settings, field.name) for field in fields(Budget)})
    meter = Meter(budget, cache, querier.history)
    model = settings.model_settings
    consultant = None
    if model:
        consultant = Consultant(model, settings.fallback_settings, prompts, querier, gold, meter, cache)
    return Analyst(querier, gold, querier.history, Memory(cache, querier.history), meter, consultant)
