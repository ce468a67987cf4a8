"""Where a verified query is at home. SQL that is right for one database may run on another and be wrong.

A query remembers each address, and each set of its tables' columns, with which it was verified or has since
passed a check. Either one vouches for a warehouse, so a database may move, or change, and keep its queries.
"""

from collections.abc import Iterable
from pathlib import Path

from agent.knowledge.words import digest
from agent.warehouse.catalog import Table
from agent.warehouse.gate import Warehouse

USUAL_PORTS = {"postgres": 5432, "mysql": 3306}
NOT_AT_HOME = (
    "It was verified on a database at another address, whose tables had other columns. "
    "Verify it again if it is right for this one."
)


def address_of(warehouse: Warehouse) -> str:
    """Another role, password or driver leaves this as it is."""
    url, port = warehouse.dialect.url, USUAL_PORTS.get(warehouse.dialect.name)
    if port is None:
        return str(Path(url.database or "").expanduser().resolve())
    host = (url.host or "localhost").lower()
    # A pooler such as Supabase's serves many databases at one address, and `role.project` picks one.
    project = (url.username or "").partition(".")[2]
    routes = [str(url.query.get(key, "")) for key in ("host", "port", "dbname", "service", "unix_socket")]
    return " ".join(filter(None, [f"{host}:{url.port or port}/{url.database or ''}", project, *routes]))


def columns_digest(tables: Iterable[Table]) -> str:
    """Without their schemas, since MySQL's is the name of the database."""
    return digest(str(sorted((table.name, c.name, c.kind) for table in tables for c in table.columns)))
