"""How an engine's SQL is cut into tokens and parsed, as far as dialects share it."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import sqlglot
from sqlglot.parser import Parser
from sqlglot.tokens import Token, Tokenizer, TokenType

from agent.warehouse.errors import QueryRefused

# sqlglot has a parser of its own for each of these, though they have no syntax of their own.
_PLAIN_CALL = re.compile(r"(ARG_?)?(MAX|MIN)(_BY|_NULL)?|DECODE|INITCAP|JSONB_EXISTS|FLOOR|CEIL")


@cache
def word_list(name: str) -> frozenset[str]:
    text = (Path(__file__).parent / "words" / f"{name}.txt").read_text()
    return frozenset(re.sub("#.*", "", text).split())


@cache
def tokenizer_with(name: str, keywords: tuple[tuple[str, TokenType], ...]) -> type[Tokenizer]:
    usual = sqlglot.Dialect.get_or_raise(name).tokenizer_class
    return type("Tokenizer", (usual,), {"KEYWORDS": usual.KEYWORDS | dict(keywords)})


@cache
def plain_parser(name: str) -> type[Parser]:
    """sqlglot's nodes for known functions drop, reorder and reject arguments. The guard must see them all."""
    parser = sqlglot.Dialect.get_or_raise(name).parser_class
    kept = {key: build for key, build in parser.FUNCTIONS.items() if key in ("COLUMNS", "ARRAY", "EXISTS")}
    special = {key: read for key, read in parser.FUNCTION_PARSERS.items() if not _PLAIN_CALL.fullmatch(key)}
    return type("PlainParser", (parser,), {"FUNCTIONS": kept, "FUNCTION_PARSERS": special})


def quoting(*forms: str) -> re.Pattern[str]:
    """Matches one of these quoted forms, or a bare name."""
    return re.compile("|".join((*forms, r"[^\W\d][\w$]*")), re.IGNORECASE | re.DOTALL)


def quoted_by(mark: str, backslash: bool = False) -> str:
    inside = rf"[^{mark}\\]|\\." if backslash else f"[^{mark}]"
    return f"{mark}(?:{inside}|{mark}{mark})*+{mark}"


POSTGRES_QUOTING = quoting(
    "(?:[nbx]|u&)?" + quoted_by("'"),
    "e" + quoted_by("'", backslash=True),
    quoted_by('"'),
    r"(?-i:(\$(?:[^\W\d]\w*)?\$)(?:(?!\1).)*\1)",
)


def check_postgres_strings(tokens: list[Token], sql: str) -> None:
    """PostgreSQL and DuckDB carry a string on over a line break, with the escapes of its first part."""
    for token, following in pairwise(tokens):
        if sql[token.start : token.start + 2].lower() == "e'" and sql[following.start] == "'":
            raise QueryRefused("Join strings with ||.")
