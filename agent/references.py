"""References that let the model use a value in its SQL without seeing it."""

import re
from collections.abc import Callable, Collection, Mapping

from agent.answer import Answer
from agent.warehouse.errors import QueryError

# Stands for a cell of an earlier answer: its id, then the part, the row and the column, from 1.
# Row 0 is the part's SQL, and its column is where a string starts in it.
REFERENCE = re.compile(r"'?@cell:(\w+):(\d{1,4}):(\d{1,4}):(\d{1,5})'?")
STRING = re.compile(r"'(?:[^']|'')*'")


def reference_to(answer: Answer, part: int, row: int, column: int) -> str:
    return f"@cell:{answer.id}:{part}:{row}:{column}"


def with_references(answer: Answer, part: int, strings: Collection[str]) -> str:
    """A part's SQL, with a reference in place of each of these quoted strings."""

    def stand_in(string: re.Match[str]) -> str:
        reference = reference_to(answer, part + 1, 0, string.start() + 1)
        return f"'{reference}'" if string[0] in strings else string[0]

    return STRING.sub(stand_in, answer.parts[part].draft.sql)


def bind_cells(sql: str, answers: Mapping[str, Answer], literal: Callable[[str], str]) -> str:
    def value_of(reference: re.Match[str]) -> str:
        part, row, column = (int(number) - 1 for number in reference.groups()[1:])
        try:
            shown = answers[reference[1]].parts[part]
            if row < 0:
                return STRING.findall(shown.draft.sql[column:])[0]
            return literal(str(shown.result.rows[row][column]))
        except KeyError, IndexError:
            raise QueryError(f"{reference[0]} refers to no cell that was shown.") from None

    return REFERENCE.sub(value_of, sql)
