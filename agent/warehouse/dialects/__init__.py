"""One module for each engine. An engine that is not here has no guard, and is refused.

base.py says what a dialect must provide.
"""

import re
from importlib import import_module

import sqlalchemy as sa

from agent.errors import TallyError
from agent.warehouse.dialects.base import Dialect

_MODULES = {
    "postgres": "postgres",
    "postgresql": "postgres",
    "sqlite": "sqlite",
    "mysql": "mysql",
    "mariadb": "mysql",
    "duckdb": "duckdb",
}


def dialect_for(url: str) -> Dialect:
    try:
        parsed = sa.make_url(url)
    except sa.exc.ArgumentError, ValueError:
        # The cause would quote the URL, password and all.
        raise TallyError(
            "TALLY_WAREHOUSE_URL is not a database URL such as postgresql://user:password@host/database"
            " or sqlite:///path/to/file.db."
        ) from None
    # The rest of such a password would be taken for the host, and be looked up and quoted.
    if "@" in (parsed.host or "") or re.match(r"[^:]+://[^:/]*:[^@]*@[^=@]*@[^=]*/", url):
        raise TallyError("TALLY_WAREHOUSE_URL has an @ in its password. Write it as %40.")
    if not (name := _MODULES.get(parsed.get_backend_name())):
        raise TallyError(
            f"Tally has no guard for {parsed.get_backend_name()}, so it will not query it."
            " It reads PostgreSQL, SQLite, MySQL, MariaDB and DuckDB."
        )
    try:
        return import_module(f"{__name__}.{name}").DIALECT(parsed)
    except ModuleNotFoundError as error:
        raise TallyError(
            f"Reading {name} needs its driver. Install Tally with the `{name}` extra."
        ) from error
