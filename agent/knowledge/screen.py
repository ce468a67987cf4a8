"""What of people's text and SQL an asker may be shown."""

import re
from functools import lru_cache

from sqlglot import exp

from agent.knowledge.words import TOKEN, fold
from agent.warehouse.catalog import Catalog
from agent.warehouse.gate import Access

MASK = "[withheld]"
_CONTACT = re.compile(
    r"""(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]*\w
    | (?<![A-Za-z\d_.-])
      (?! \d{4}-\d\d-\d\d | \d\d?[.-]\d\d?[.-]\d{4} | (?:(?:19|20)\d\d\b\W*){2} | \d+\.\d+\b(?!\.\d) )
      (?: \+?\(?\d(?:[\ ().-]{0,2}\d){8,18} | \d{3}-\d{4} ) (?<!0{6}) (?<!00-\d000) (?![A-Za-z\d_-]|:\d)
    | \b[A-Z]{2}\d\d(?:\ ?[A-Z\d]{4}){3,7}\b
    | \b\d{1,3}(?:\.\d{1,3}){3}\b
    | \b\d{1,5}\ (?:[A-Z]\w+\ ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Boulevard|Blvd)\b""",
    re.VERBOSE,
)
_AT_OR_DIGIT = re.compile(r"[@\d]")  # a quick first test, which most text fails
_UNIT = "(?:second|minute|hour|day|week|month|quarter|year)s?"
# Strings that shape a query and are not anyone's data: formats, units, modifiers and dates.
_MECHANICAL = re.compile(
    rf"""(?: %[a-z] | [\W_] | yyyy | yy | mm | dd | hh24 | mi | ss | iw | mon )*+
    | (?:[+-]?\d+\ ?|start\ of\ )?{_UNIT} | weekday\ \d
    | now | epoch | unixepoch | localtime | utc | (?:iso)?dow
    | \d{{4}}(?:-\d\d){{1,2}}(?:[\ t][\d:.]+)? | (?:19|20)\d\d | \d\d?""",
    re.VERBOSE | re.IGNORECASE,
)


def holds_contact(text: str) -> bool:
    """Whether it has an e-mail, street or IP address, or a phone, card or account number."""
    return bool(_AT_OR_DIGIT.search(text) and _CONTACT.search(text))


def without_contacts(text: str) -> str:
    return _CONTACT.sub(MASK, text) if _AT_OR_DIGIT.search(text) else text


class Screen:
    def __init__(self, access: Access, everything: Catalog) -> None:
        self.access = access
        self._hidden = _hidden_phrases(access.catalog, everything)
        self._first_words = {phrase[0] for phrase in self._hidden}
        self._lengths = {len(phrase) for phrase in self._hidden}

    def names_hidden(self, text: str) -> bool:
        if not self._hidden:
            return False
        found = _phrase(text)
        starts = (start for start, word in enumerate(found) if word in self._first_words)
        return any(
            found[start : start + length] in self._hidden for start in starts for length in self._lengths
        )

    def clean(self, text: str) -> str:
        """The text if it may be shown, else nothing."""
        return "" if not text or self.names_hidden(text) else without_contacts(text)

    def withheld_literals(self, tree: exp.Expr, tables: frozenset[str], personal: bool) -> list[str]:
        """The literals of a query that may be stored values which this asker's prompt must not hold."""
        access = self.access
        literals = self._data_literals(tree, tables, dates_too=personal)
        if access.strict or personal or any(access.is_filtered(table) for table in tables):
            return literals
        return [literal for literal in literals if holds_contact(literal)]

    def _data_literals(self, tree: exp.Expr, tables: frozenset[str], dates_too: bool) -> list[str]:
        found = [node.name for node in tree.find_all(exp.Literal) if _is_data(node, dates_too)]
        found += [
            node.name for node in tree.find_all(exp.RawString, exp.ByteString, exp.National, exp.Heredoc)
        ]
        # SQLite and MySQL read "Canada" as a string.
        visible = self.access.catalog.tables
        names = {column.name.lower() for key in tables & visible.keys() for column in visible[key].columns}
        names |= {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        quoted = (c for c in tree.find_all(exp.Column) if c.this.args.get("quoted") and not c.table)
        return found + [column.name for column in quoted if column.name.lower() not in names]


def _is_data(literal: exp.Literal, dates_too: bool) -> bool:
    if literal.is_string:
        compared = isinstance(literal.parent, exp.Predicate) and (dates_too or not literal.name[:1].isdigit())
        dated = dates_too and literal.name[:4].isdigit()
        return bool(literal.name) and (compared or dated or not _MECHANICAL.fullmatch(literal.name))
    context = literal.find_ancestor(exp.Predicate, exp.Select, exp.Values, exp.Interval)
    return isinstance(context, exp.EQ | exp.NEQ | exp.In | exp.Values) and literal.name not in ("0", "1")


def _hidden_phrases(visible: Catalog, everything: Catalog) -> frozenset[tuple[str, ...]]:
    """Hidden names. One that something visible shares counts only together with its table or schema."""
    bare, qualified = set(), set()
    for key, table in everything.tables.items():
        shown = visible.tables.get(key)
        if shown is None:
            bare.add(table.name)
            qualified.add(key)
            # "amount" is an ordinary word wherever it is hidden; "base_salary" is a name.
            bare.update(column.name for column in table.columns if len(_phrase(column.name)) > 1)
        elif len(shown.columns) < len(table.columns):
            missing = {column.name for column in table.columns} - {column.name for column in shown.columns}
            bare |= missing
            qualified |= {f"{table.name}.{name}" for name in missing}
    if not bare:
        return frozenset()
    shown_names = {
        name for table in visible.tables.values() for name in (table.name, *(c.name for c in table.columns))
    }
    phrases = {form for name in bare for form in _forms(name)} - {_phrase(name) for name in shown_names}
    return frozenset(phrases | set(map(_phrase, qualified))) - {()}


def _forms(name: str) -> tuple[tuple[str, ...], ...]:
    return _phrase(name), _phrase(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


@lru_cache(maxsize=50_000)
def _phrase(text: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(fold(text)))
