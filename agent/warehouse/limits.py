"""How much one query, and all of them together, may ask of the warehouse."""

from dataclasses import dataclass

MAX_SQL_CHARACTERS = 50_000
MAX_SQL_DEPTH = 32  # of brackets and CASE
EXPORT_CELL_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Limits:
    timeout_seconds: float = 30
    max_rows: int = 5000
    max_bytes: int = 8_000_000
    max_cell_characters: int = 50_000
    max_queries_at_once: int = 8
    export_rows: int = 100_000
    export_timeout_seconds: float = 120
