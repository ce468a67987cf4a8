"""Parses SQL, and refuses all but one query that only reads, and that the engine will read the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError, TokenError
from sqlglot.tokens import Token, TokenType

from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused
from agent.warehouse.limits import MAX_SQL_CHARACTERS, MAX_SQL_DEPTH

ONLY_READS = "Tally only reads. Write one SELECT query that changes and locks nothing."
QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values, exp.Pivot)

_FIRST_WORDS = {"SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "("}
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.Drop, exp.Set, exp.NextValueFor)
_INSPECTIONS = (exp.Describe, exp.Summarize, exp.Show, exp.Pragma)
_VARIABLES = (exp.Parameter, exp.SessionParameter, exp.Placeholder)
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_JOINING = {TokenType.JOIN, TokenType.INNER, TokenType.LEFT, TokenType.RIGHT}
_QUOTED = (TokenType.IDENTIFIER, TokenType.STRING)
_NAME = re.compile(r"[\w$]+|.*[^\x00-\x7f].*")
_NUMBER = re.compile(r"0x[\da-f]+|0b[01]+|[\d_]+\.?[\d_]*(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    sql: str
    tokens: list[Token]  # without the closing semicolon
    tree: exp.Expr
    nodes: list[exp.Expr]

    def calls(self) -> Iterator[tuple[str, str]]:
        """The qualifier and name of all that is written as a call. The tree would rename some."""
        declared = self._alias_starts()
        for index, (token, following) in enumerate(pairwise(self.tokens)):
            if following.token_type != TokenType.L_PAREN or token.start in declared:
                continue
            if token.token_type in _QUOTED or _NAME.fullmatch(token.text):
                qualified = index > 1 and self.tokens[index - 1].token_type == TokenType.DOT
                yield self.tokens[index - 2].text.lower() if qualified else "", token.text.lower()

    def aliases_before_joins(self) -> Iterator[str]:
        """Those with no AS and no quotes, as in `orders ANTI JOIN`, which may be meant as the join's kind."""
        declared = self._alias_starts()
        for (before, token), (_, after) in pairwise(pairwise(self.tokens)):
            is_bare = before.token_type != TokenType.ALIAS and token.token_type not in _QUOTED
            if token.start in declared and is_bare and after.token_type in _JOINING:
                yield token.text.upper()

    def dotted_names(self) -> Iterator[tuple[str, int]]:
        """Each name after a dot, with its position, but for tables and calls."""
        qualifiers = (n for n in self.nodes if isinstance(n.parent, exp.Table) or n.arg_key == "table")
        skipped = {node.meta.get("start") for node in qualifiers}
        skipped |= {a.start for a, b in pairwise(self.tokens) if b.token_type == TokenType.L_PAREN}
        for dot, token in pairwise(self.tokens):
            if dot.text.endswith(".") and dot.token_type not in _QUOTED and token.start not in skipped:
                yield token.text.lower(), token.start

    def _alias_starts(self) -> set[int | None]:
        return {n.this.meta.get("start") for n in self.nodes if isinstance(n, exp.TableAlias) and n.this}


def parse(sql: str, dialect: Dialect) -> Statement:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise QueryRefused(
            f"The query is longer than {MAX_SQL_CHARACTERS:,} characters. Write a shorter one."
        )
    if re.search("[\0\ud800-\udfff]", sql):
        raise QueryRefused("The query holds a character that is not text.")
    try:
        tokens = _one_statement(dialect.tokenize(sql))
        _check_depth(tokens)
        tree = dialect.parse(tokens, sql)
    except (SqlglotError, ValueError) as error:  # some malformed SQL gives the second
        raise QueryRefused(_syntax_error(error)) from error
    if not isinstance(tree, QUERIES):
        raise QueryRefused(ONLY_READS)
    return Statement(sql, tokens, tree, list(tree.walk()))


def check_reads_only(statement: Statement) -> None:
    for node in statement.nodes:
        if isinstance(node, _WRITES):
            raise QueryRefused(ONLY_READS)
        if isinstance(node, _INSPECTIONS):
            raise QueryRefused("DESCRIBE, SHOW and SUMMARIZE are not allowed. Select from the tables.")
        if isinstance(node, _VARIABLES):
            raise QueryRefused("Variables and parameters are not allowed. Write the value itself.")
    # A subquery that the parser dropped would reach the engine unchecked.
    if _count_queries(statement.tokens) > sum(isinstance(node, exp.Select) for node in statement.nodes):
        raise QueryRefused("A subquery stands where it cannot be checked. Move it into a WITH clause.")


def check_tokens(statement: Statement, dialect: Dialect) -> None:
    """The engine must end each string, name and number where the guard did, or text could become code."""
    for token in statement.tokens:
        text = statement.sql[token.start : token.end + 1]
        if text[:1].isdigit():
            is_clear: object = _NUMBER.fullmatch(text)
        else:
            is_clear = (
                is_phrase(token, text) or not re.search("['\"`$]", text) or dialect.quoting.fullmatch(text)
            )
        if not is_clear:
            raise QueryRefused(
                f"Syntax error at {text[:40]}. Quote it in the usual way, or put spaces around it."
            )


def check_joins(statement: Statement, dialect: Dialect) -> None:
    """An engine takes the name of a join that it lacks for an alias, and makes an inner join."""
    joins = (node for node in statement.nodes if isinstance(node, exp.Join))
    words = {word for join in joins for word in (join.method, join.side, join.kind)}
    for word in dialect.missing_joins & words.union(statement.aliases_before_joins()):
        raise QueryRefused(f"{dialect.product} has no {word} JOIN. Use LEFT JOIN, UNION or EXISTS.")


def is_phrase(token: Token, text: str) -> bool:
    """Whether this is a keyword of several words, such as ORDER BY, which may hold a comment."""
    return " " in token.text and text[0].isalpha() and text[-1].isalpha()


def _one_statement(tokens: list[Token]) -> list[Token]:
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise QueryRefused("The query is empty. Write one SELECT query.")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise QueryRefused(f"There is more than one statement. {ONLY_READS}")
    if tokens[0].text.upper() not in _FIRST_WORDS:
        raise QueryRefused(ONLY_READS)
    return [token for token in tokens if token.token_type != TokenType.HINT]


def _count_queries(tokens: list[Token]) -> int:
    """`TABLE x` is one too. In `x.table` and `AS table` the word is a name."""
    kinds = [None, *(token.token_type for token in tokens)]
    return kinds.count(TokenType.SELECT) + sum(
        kind == TokenType.TABLE and before not in (TokenType.DOT, TokenType.ALIAS)
        for before, kind in pairwise(kinds)
    )


def _check_depth(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth = max(0, depth + (token.token_type in _OPENING) - (token.token_type in _CLOSING))
        if depth > MAX_SQL_DEPTH:
            raise QueryRefused(
                f"The query nests more than {MAX_SQL_DEPTH} levels deep. Flatten it with WITH."
            )


def _syntax_error(error: Exception) -> str:
    if isinstance(error, TokenError):
        return "Syntax error: a quote or comment is not closed."
    if not isinstance(error, ParseError) or not error.errors:
        return "Syntax error. Write the query more plainly."
    first = error.errors[0]
    reason = re.sub(r" (but got <Token|for <class).*", "", first["description"], flags=re.DOTALL)
    near = f"{first['start_context'][-40:]}{first['highlight'][:40]}"
    return f"Syntax error on line {first['line']}, at the end of `{near}`: {reason}."
