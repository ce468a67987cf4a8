"""Splices the policy into a query's own text. Regenerating SQL from the tree would change results."""

import re
import secrets
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokens import TokenType

from agent.warehouse.access import Access
from agent.warehouse.dialects.base import Dialect
from agent.warehouse.errors import QueryRefused, UnknownName
from agent.warehouse.guard.grouping import implied_by_key
from agent.warehouse.guard.lineage import Lineage
from agent.warehouse.guard.scope import Source
from agent.warehouse.guard.statement import Statement, is_phrase

# Every CTE gets a name that no table has. Then the engine cannot take for a table what the guard
# took for a CTE, and no CTE can stand in for a table that a row filter reads.
CTE_PREFIX = f"w{secrets.token_hex(3)}_"
# Two tokens that meet like this could be one to the engine, or start a comment.
_FUSES = re.compile(r"""--|/\*|[\w'"`$&][\w'"`$]""")
_PLAIN_TABLE = {"this", "db", "catalog", "alias", "joins"}


@dataclass(frozen=True)
class Rewritten:
    sql: str
    originals: Mapping[str, str]  # for each piece that was spliced in, what had been written

    def as_written(self, text: str) -> str:
        """Undo the splices where the engine repeats them: in errors and in the names of columns."""
        for spliced in sorted(self.originals, key=len, reverse=True):
            text = text.replace(spliced, self.originals[spliced])
        return text

    def shows_in(self, text: str) -> bool:
        """Whether the engine's text may still hold a splice, reworded or cut short."""
        wraps = any(spliced.startswith("(") for spliced in self.originals)
        return wraps and bool(re.search(r"FROM\s*\(\s*SELECT", text, re.IGNORECASE))


class Rewriter:
    def __init__(self, statement: Statement, lineage: Lineage, access: Access, dialect: Dialect) -> None:
        self._statement, self._lineage, self._access, self._dialect = statement, lineage, access, dialect
        self._starts = [token.start for token in statement.tokens]
        self._kinds = [token.token_type for token in statement.tokens]
        self._pieces = self._split()
        self._originals: dict[str, str] = {}
        self._words = {token.text.lower() for token in statement.tokens}
        self._is_vague = lineage.reader.is_vague or any(map(_reads_unnamed_columns, statement.nodes))

    def rewrite(self) -> Rewritten:
        self._rename_ctes()
        for node, source in self._lineage.tables.values():
            if self._needs_wrapping(node, source):
                self._wrap(node, source)
            elif self._dialect.qualifies_tables and source.table:
                self._replace(node, self._dialect.qualified(source.table))
        return Rewritten("".join(gap + text for gap, text in self._pieces), self._originals)

    def _split(self) -> list[list[str]]:
        """Each token's text with the space before it. Comments go, since engines differ on where they end."""
        pieces: list[list[str]] = []
        sql, end = self._statement.sql, self._starts[0]
        for token in self._statement.tokens:
            gap, text = sql[end : token.start], sql[token.start : token.end + 1]
            if gap.strip(" \t\r\n") or (
                pieces and not gap and _FUSES.fullmatch(pieces[-1][1][-1:] + text[:1])
            ):
                gap = " "
            pieces.append([gap, token.text if is_phrase(token, text) else text])
            end = max(end, token.end + 1)
        return pieces

    def _index(self, node: exp.Expr) -> int:
        index = bisect_left(self._starts, node.meta.get("start", -1))
        if self._starts[index : index + 1] != [node.meta.get("start")]:
            raise QueryRefused("A name in the query cannot be checked. Write it plainly.")
        return index

    def _closing_bracket(self, start: int) -> int:
        if TokenType.R_PAREN not in self._kinds[start:]:
            raise QueryRefused("Syntax error: a table's sample or hint lacks its brackets.")
        return self._kinds.index(TokenType.R_PAREN, start)

    def _take(self, first: int, last: int) -> str:
        """Remove these tokens, and return their text."""
        text = "".join(gap + text for gap, text in self._pieces[first : last + 1]).lstrip()
        self._pieces[first : last + 1] = [[self._pieces[first][0], ""]] + [
            ["", ""] for _ in range(first, last)
        ]
        return text

    def _replace(self, node: exp.Expr, text: str, keep_name: bool = False) -> None:
        parts = node.parts  # type: ignore[attr-defined]
        first, last = self._index(parts[0]), self._index(parts[-1])
        if keep_name and isinstance(node, exp.Table) and not node.alias:
            text += f" AS {self._pieces[last][1]}"
        self._originals[text] = self._take(first, last)
        self._pieces[first] = [self._pieces[first][0] or " ", text]
        before = first - (2 if node.args.get("only") else 1)
        if keep_name and self._kinds[before] == TokenType.TABLE:  # `TABLE x` takes no subquery or alias
            self._pieces[before][1] = "SELECT * FROM"

    def _rename_ctes(self) -> None:
        names = {}
        for number, cte in enumerate(n for n in self._statement.nodes if isinstance(n, exp.CTE)):
            names[id(cte)] = name = f"{CTE_PREFIX}{number}_"
            index = self._index(cte.args["alias"].this)
            self._originals[name] = self._take(index, index)
            self._pieces[index] = [" ", f"{name} "]
        for node, cte in self._lineage.cte_uses.values():
            self._replace(node, names[id(cte)], keep_name=True)

    def _needs_wrapping(self, node: exp.Expr, source: Source) -> bool:
        assert source.table
        if self._access.is_filtered(source.table.key):
            return True
        hidden = self._access.hidden_columns.get(source.table.key)
        if not hidden:
            return False
        is_plain = all(key in _PLAIN_TABLE or not value for key, value in node.args.items())
        return self._is_vague or not is_plain or any(name.lower() in self._words for name in hidden)

    def _wrap(self, node: exp.Expr, source: Source) -> None:
        assert source.table
        table, dialect = source.table, self._dialect
        uses = [column for column, bound in self._lineage.reader.bound.values() if bound is source]
        columns = [dialect.quoted(column.name) for column in table.columns] + self._row_ids(source, uses)
        inner = f"{self._take_only(node)}{dialect.qualified(table)}{self._take_sample(node)}"
        if condition := self._access.filters.get(table.key):
            # The fence keeps the query's own conditions from running first and quoting a closed row.
            inner = f"{inner} WHERE {condition} {dialect.fence}"
        self._replace(node, f"(SELECT {', '.join(columns)} FROM {inner})", keep_name=True)
        self._drop_index_hints(node)
        for column in uses:
            if column.db:  # a subquery has no schema
                self._take(self._index(column.parts[0]), self._index(column.args["table"]) - 1)
        if dialect.groups_by_key:
            self._complete_group_by(node, source, uses)

    def _row_ids(self, source: Source, uses: list[exp.Column]) -> list[str]:
        assert source.table
        used = {column.name.lower() for column in uses} & self._dialect.row_ids
        names = sorted(name for name in used if not source.relation.has(name))
        if names and source.table.key in self._access.hidden_keys:  # in SQLite the row id is the primary key
            raise UnknownName(f"There is no column {names[0]}.")
        return [f"{name} AS {name}" for name in names]

    def _drop_index_hints(self, node: exp.Expr) -> None:
        """They change no row, and a subquery takes none."""
        hints, indexed = node.args.get("hints") or [], node.args.get("indexed")
        if not hints and indexed is None:
            return
        first = self._index(node.args["alias"].this if node.alias else node.this) + 1
        last = first + (indexed is not None)  # `INDEXED BY` and a name, or `NOT` and `INDEXED`
        for _ in hints:
            last = self._closing_bracket(last + 1)
        self._take(first, last)

    def _take_only(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Table) or not node.args.get("only"):
            return ""
        index = self._index(node.parts[0]) - 1
        return f"{self._take(index, index)} "

    def _take_sample(self, node: exp.Expr) -> str:
        """PostgreSQL samples tables and not subqueries, so the clause moves inside."""
        sample = node.args.get("sample")
        if not isinstance(node, exp.Table) or not sample or not self._dialect.samples_only_tables:
            return ""
        if sample.find(exp.Column, exp.Query, exp.Paren, exp.Func):
            raise QueryRefused("Give TABLESAMPLE plain numbers.")
        first = self._kinds.index(TokenType.TABLE_SAMPLE, self._index(node.this))
        last = self._closing_bracket(first)
        if sample.args.get("seed"):
            last = self._closing_bracket(last + 1)
        return f" {self._take(first, last)}"

    def _complete_group_by(self, node: exp.Expr, source: Source, uses: list[exp.Column]) -> None:
        if found := implied_by_key(node, source, uses, self._dialect):
            item, columns = found
            piece = self._pieces[self._index(item.parts[0] if isinstance(item, exp.Column) else item)]
            piece[0] += "".join(f" {column}, " for column in columns)


def _reads_unnamed_columns(node: exp.Expr) -> bool:
    if isinstance(node, exp.TableAlias):
        return bool(node.columns) and not isinstance(node.parent, exp.CTE)
    return isinstance(node, exp.Pivot | exp.Lambda) or (
        isinstance(node, exp.Join) and node.method == "NATURAL"
    )
