"""What is known about tables from outside the warehouse, such as from dbt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from agent.knowledge.topic import Topic
from agent.store.database import Store
from agent.store.knowledge import annotations
from agent.warehouse.catalog import Column, ForeignKey, Table


@dataclass(frozen=True)
class Annotation:
    table: str  # a Table.key
    column: str = ""  # empty for the table itself
    description: str = ""
    accepted_values: tuple[str, ...] = ()
    reference: ForeignKey | None = None


type ByTable = Mapping[str, Sequence[Annotation]]
_AS_JSON = TypeAdapter(list[Annotation])


class Annotations:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.topic: Topic[ByTable] = Topic(store, "annotations", self._load, {})

    async def replace(self, source: str, notes: Sequence[Annotation]) -> None:
        """Put these in the place of all that came from the same source before."""
        saved = _AS_JSON.dump_python(list(notes), mode="json")
        async with self._store.write() as db:
            await db.execute(annotations.delete().where(annotations.c.source == source))
            await db.execute(annotations.insert().values(source=source, annotations=saved))
            await self._store.bump_version(db, self.topic.name)
        await self.topic.current()

    async def _load(self) -> ByTable:
        async with self._store.read() as db:
            rows = await db.execute(annotations.select().order_by(annotations.c.source))
        by_table = defaultdict(list)
        for note in _AS_JSON.validate_python([note for row in rows for note in row.annotations]):
            by_table[note.table].append(note)
        return dict(by_table)


def annotate(table: Table, notes: Sequence[Annotation]) -> Table:
    if not notes:
        return table
    columns = tuple(_annotate_column(column, notes) for column in table.columns)
    return replace(table, columns=columns, comment=_described(table.comment, "", notes))


def _annotate_column(column: Column, notes: Sequence[Annotation]) -> Column:
    accepted = tuple(value for note in notes if note.column == column.name for value in note.accepted_values)
    comment = _described(column.comment, column.name, notes)
    return replace(column, comment=comment, choices=column.choices or accepted)


def _described(comment: str, column: str, notes: Sequence[Annotation]) -> str:
    texts = [comment, *(note.description for note in notes if note.column == column)]
    return " ".join(dict.fromkeys(filter(None, texts)))
