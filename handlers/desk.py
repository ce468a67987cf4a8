"""The long-lived objects that every handler works with. `open_desk` in bot/worker.py makes them."""

from dataclasses import dataclass
from datetime import timedelta

from slack_sdk.web.async_client import AsyncWebClient

from agent.analyst import Analyst
from agent.gold.gold_set import GoldSet
from agent.history import History
from agent.knowledge.search import Knowledge
from agent.question import Asker
from agent.store.database import Store
from agent.team import Team
from agent.warehouse.gate import Access, Warehouse
from handlers.inbox.posts import Posts
from handlers.inbox.queue import Queue
from handlers.inbox.table import Inbox
from handlers.slack.audience import Audience
from handlers.slack.people import People
from handlers.slack.working_sign import WorkingSign


@dataclass(frozen=True)
class Desk:
    team: Team
    store: Store
    warehouse: Warehouse
    knowledge: Knowledge
    gold: GoldSet
    history: History
    analyst: Analyst
    client: AsyncWebClient
    people: People
    audience: Audience
    inbox: Inbox
    posts: Posts
    queue: Queue
    sign: WorkingSign
    dm_idle: timedelta
    prices: tuple[float, float]  # for a million prompt and completion tokens

    async def access(self, asker: Asker) -> Access:
        await self.warehouse.ensure_catalog()
        return self.warehouse.access(asker.member_ids)
