"""The team's own documents, as passages that a definition can be answered from."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from agent.errors import TallyError
from agent.knowledge.screen import Screen, without_contacts
from agent.knowledge.sheets import read_text
from agent.knowledge.splitting import split_document
from agent.knowledge.topic import Topic
from agent.knowledge.vectors import NEAREST, Corpus, most_relevant
from agent.knowledge.words import IS_UNSPACED, keywords, topic_words
from agent.store.database import Store
from agent.store.knowledge import passages

if TYPE_CHECKING:
    from agent.knowledge.keywords import KeywordIndex

SUFFIXES = (".md", ".markdown", ".txt")
MAX_PASSAGES = 3
_ACRONYM = re.compile(r"\b[A-Z][A-Z\d]{2,}\b")


@dataclass(frozen=True)
class Passage:
    document: str
    headings: str
    text: str

    @property
    def source(self) -> str:
        return " > ".join(filter(None, [self.document, self.headings]))

    @property
    def searched(self) -> str:
        return f"{self.headings}\n{self.text}".strip()


class PassageSet:
    def __init__(self, found: Sequence[Passage]) -> None:
        self.passages, self.is_warm = found, not found
        self.corpus = Corpus("passage", [without_contacts(passage.searched) for passage in found])

    @cached_property
    def index(self) -> KeywordIndex:
        from agent.knowledge.keywords import KeywordIndex

        return KeywordIndex([keywords(passage.searched) for passage in self.passages])

    def warm(self) -> None:
        _ = self.index, self.corpus.positions
        self.is_warm = True

    def relevant(self, question: str, cosines: Mapping[int, float], screen: Screen) -> list[Passage]:
        candidates = dict.fromkeys([*self.index.best(topic_words(question), NEAREST), *cosines])
        scores = {at: (_overlap(question, self.passages[at]), cosines.get(at, 0.0)) for at in candidates}
        ranked = (self.passages[at] for at in most_relevant(scores))
        visible = (p for p in ranked if not screen.names_hidden(f"{p.source} {p.text}"))
        return [replace(p, text=without_contacts(p.text)) for p in islice(visible, MAX_PASSAGES)]


class Documents:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.topic = Topic(store, "documents", self._load, PassageSet([]))

    async def import_files(self, paths: Sequence[Path]) -> dict[str, int]:
        """Files and folders, all or none. Returns the number of passages in each document."""
        return await self.replace(await asyncio.to_thread(_read_files, paths))

    async def replace(self, texts: Mapping[str, str]) -> dict[str, int]:
        split = await asyncio.to_thread(lambda: {name: split_document(text) for name, text in texts.items()})
        async with self._store.write() as db:
            for name, pieces in split.items():
                await db.execute(passages.delete().where(passages.c.document == name))
                rows = [
                    {"position": n, "headings": above, "text": text} for n, (above, text) in enumerate(pieces)
                ]
                if rows:
                    await db.execute(passages.insert().values(document=name), rows)
            await self._store.bump_version(db, self.topic.name)
        await self.topic.current()
        return {name: len(pieces) for name, pieces in split.items()}

    async def remove(self, name: str) -> bool:
        async with self._store.write() as db:
            result = await db.execute(passages.delete().where(passages.c.document == name))
            await self._store.bump_version(db, self.topic.name)
        return result.rowcount > 0

    async def sizes(self) -> dict[str, int]:
        counting = sa.select(passages.c.document, sa.func.count()).group_by(passages.c.document)
        async with self._store.read() as db:
            return {row[0]: row[1] for row in await db.execute(counting.order_by(passages.c.document))}

    async def _load(self) -> PassageSet:
        async with self._store.read() as db:
            rows = await db.execute(passages.select().order_by(passages.c.document, passages.c.position))
        return await asyncio.to_thread(PassageSet, [Passage(r.document, r.headings, r.text) for r in rows])


def _overlap(question: str, passage: Passage) -> float:
    """How much of the question the passage has. Naming its heading, or an acronym in it, is enough."""
    topics = topic_words(question)
    heading = topic_words(passage.headings.rpartition(" > ")[2])
    acronyms = set(_ACRONYM.findall(question)) & set(_ACRONYM.findall(passage.searched))
    share = len(topics & topic_words(passage.searched)) / (len(topics) or 1)
    # Half of the pairs of characters in unspaced text straddle two words.
    share *= 1.5 if IS_UNSPACED.search(question) else 0.8
    return share + 0.5 * bool(acronyms or (heading and heading <= topics))


def _read_files(paths: Sequence[Path]) -> dict[str, str]:
    files: dict[str, Path] = {}
    for path in paths:
        for name, file in _documents_at(path).items():
            if files.setdefault(name, file) != file:
                raise TallyError(
                    f"{files[name]} and {file} are both called {name}. Import their common folder."
                )
    return {name: read_text(file) for name, file in files.items()}


def _documents_at(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        if path.suffix.lower() not in SUFFIXES:
            raise TallyError(f"{path} is not a folder, or a Markdown or text file ({', '.join(SUFFIXES)}).")
        return {path.name: path}
    inside = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
    found = {n: file for n, file in inside.items() if file.suffix.lower() in SUFFIXES and "/." not in f"/{n}"}
    if not found:
        raise TallyError(f"{path} holds no Markdown or text files.")
    return found
