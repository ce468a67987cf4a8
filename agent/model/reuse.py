"""A question repeated word for word within the hour reuses its SQL. The rows are always read afresh."""

import hashlib

from pydantic import TypeAdapter

from agent.answer import Answer, Written
from agent.store.cache import Cache

EXPIRY_SECONDS = 3600
WRITTEN = TypeAdapter(Written)


def reuse_key(*ingredients: object) -> str:
    return "tally:reuse:" + hashlib.sha256(repr(ingredients).encode()).hexdigest()


async def find_written(cache: Cache, key: str) -> Written | None:
    found = await cache.attempt(("get", key))
    return WRITTEN.validate_json(found[0]) if found and found[0] else None


async def keep_written(cache: Cache, key: str, answer: Answer) -> None:
    await cache.attempt(("setex", key, EXPIRY_SECONDS, WRITTEN.dump_json(Written.of(answer))))
