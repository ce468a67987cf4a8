"""The glossary as CSV and YAML."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml
from pydantic import TypeAdapter, ValidationError

from agent.errors import TallyError
from agent.knowledge.sheets import BadFile, column_named, read_sheet, read_text, write_sheet
from agent.knowledge.terms import Term

COLUMNS = {
    "name": ("term", "terms", "term name", "business term", "metric"),
    "definition": ("description", "meaning", "definitions"),
    "synonyms": ("synonym", "aliases", "alias", "also known as", "aka"),
    "sql": ("query", "expression", "sql expression"),
}
MAX_NESTING = 20
_JSON_LIST = TypeAdapter(tuple[str, ...])
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _is_yaml(path: Path) -> bool:
    if path.suffix.lower() not in (".yaml", ".yml", ".csv", ".tsv", ".txt"):
        raise TallyError(f"{path} should be a .csv or a .yaml file.")
    return path.suffix.lower() in (".yaml", ".yml")


def read_terms(path: Path) -> list[Term]:
    terms = list(_from_yaml(path) if _is_yaml(path) else _from_csv(path))
    if not terms:
        raise BadFile(path, 1, "the file has no terms.")
    return [_with_plain_spaces(term) for term in terms]


def write_terms(path: Path, terms: Sequence[Term]) -> None:
    # Without the byte-order mark, Excel misreads a CSV file's accents.
    text, encoding = (as_yaml(terms), "utf-8") if _is_yaml(path) else (_as_csv(terms), "utf-8-sig")
    try:
        path.write_text(text, encoding=encoding)
    except OSError as error:
        raise TallyError(f"{path} cannot be written: {error.strerror}.") from error


def _as_csv(terms: Sequence[Term]) -> str:
    rows = [[term.name, term.definition, _joined(term.synonyms), term.sql] for term in terms]
    return write_sheet(list(COLUMNS), rows)


def as_yaml(terms: Sequence[Term]) -> str:
    filled = [{key: value for key, value in term.as_dict().items() if value} for term in terms]
    return yaml.safe_dump(filled, allow_unicode=True, sort_keys=False, width=100)


def _with_plain_spaces(term: Term) -> Term:
    """Pasted text brings no-break spaces. In SQL one may be part of a value, so there it stays."""
    name, definition, *synonyms = (
        text.replace("\xa0", " ") for text in (term.name, term.definition, *term.synonyms)
    )
    return replace(term, name=name, definition=definition, synonyms=tuple(synonyms))


def _from_csv(path: Path) -> Iterator[Term]:
    for row in read_sheet(path, COLUMNS, required=("name", "definition")):
        cells = row.cells
        yield Term(cells["name"], cells["definition"], _split(cells["synonyms"]), cells["sql"], row.line)


def _joined(synonyms: Sequence[str]) -> str:
    plain = "; ".join(synonyms)
    return plain if _split(plain) == tuple(synonyms) else json.dumps(synonyms, ensure_ascii=False)


def _split(synonyms: str) -> tuple[str, ...]:
    """A JSON list, or names with semicolons or bars between them, or else with commas."""
    with suppress(ValidationError):
        return _JSON_LIST.validate_json(synonyms)
    separator = "[;|\n；]" if re.search("[;|\n；]", synonyms) else "[,，、]"
    return tuple(filter(None, map(str.strip, re.split(separator, synonyms))))


def _from_yaml(path: Path) -> Iterator[Term]:
    """Nodes are read as they are written, so that a term called NO or 1.10 stays text and knows its line."""
    text = read_text(path)
    try:
        _check_nesting(path, text)
        documents = list(yaml.compose_all(text, _Loader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else text[: getattr(error, "position", 0)].count("\n") + 1
        problem = getattr(error, "problem", "a bad character")
        raise BadFile(path, line, f"this is not YAML ({problem}).") from error
    for document in documents:
        yield from _terms_in(path, document)


def _check_nesting(path: Path, text: str) -> None:
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING and event.start_mark:
            raise BadFile(path, event.start_mark.line + 1, "this is nested too deeply to be a glossary.")


def _terms_in(path: Path, node: yaml.Node) -> list[Term]:
    if isinstance(node, yaml.MappingNode):
        wrapped = [value for key, value in node.value if str(key.value).lower() in ("terms", "glossary")]
        node = wrapped[0] if wrapped and not isinstance(wrapped[0], yaml.ScalarNode) else node
    if isinstance(node, yaml.SequenceNode):
        return [_term(path, entry) for entry in node.value]
    if isinstance(node, yaml.MappingNode):
        if {column_named(str(key.value), COLUMNS) for key, _ in node.value} >= {"name", "definition"}:
            return [_term(path, node)]
        return [_term(path, entry, _text(path, key), _line(key)) for key, entry in node.value]
    if node.value:
        raise BadFile(path, _line(node), "expected a list of terms, each with a name and a definition.")
    return []


def _term(path: Path, node: yaml.Node, name: str = "", line: int = 0) -> Term:
    if name and isinstance(node, yaml.ScalarNode):
        return Term(name, _text(path, node), line=line)
    if not isinstance(node, yaml.MappingNode):
        raise BadFile(path, _line(node), "expected a term with a name and a definition.")
    fields = _fields(path, node)
    texts = {key: _text(path, value) for key, value in fields.items() if key != "synonyms"}
    synonyms = _synonyms(path, fields["synonyms"]) if "synonyms" in fields else ()
    name, line = texts.get("name", name), line or _line(node)
    return Term(name, texts.get("definition", ""), synonyms, texts.get("sql", ""), line)


def _fields(path: Path, node: yaml.MappingNode) -> dict[str, yaml.Node]:
    fields = {}
    for key, value in node.value:
        field = column_named(_text(path, key), COLUMNS)
        if field is None:
            raise BadFile(path, _line(key), f"“{key.value}” is not one of {', '.join(COLUMNS)}.")
        if field in fields:
            raise BadFile(path, _line(key), f"this term has its {field} twice.")
        fields[field] = value
    return fields


def _synonyms(path: Path, node: yaml.Node) -> tuple[str, ...]:
    if isinstance(node, yaml.SequenceNode):
        return tuple(filter(None, (_text(path, item) for item in node.value)))
    return _split(_text(path, node))


def _text(path: Path, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise BadFile(path, _line(node), "expected text here.")
    return "" if not node.style and node.value in ("~", "null") else node.value.strip()


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
