"""Embeddings in the store, and the nearest of them to a question."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched
from typing import TYPE_CHECKING, Any, Literal

import sqlalchemy as sa
import structlog

from agent.errors import TallyError
from agent.knowledge.embedding import Embedder, EmbeddingFailed
from agent.knowledge.words import digest
from agent.store.database import Store
from agent.store.knowledge import embeddings

if TYPE_CHECKING:
    import numpy as np

type Kind = Literal["table", "word", "term", "passage", "example"]
type Progress = Callable[[str, int, int], None]  # what is being done, how many are done, and of how many

BATCH = 64  # also the most that a question waits for
NEAREST = 20
VECTORS_KEPT = 4000
MIN_RELEVANCE = 0.45
MAX_HNSW_DIMENSIONS = 2000
SEARCHED_IN_POSTGRES = ("term", "passage")  # the others need every score, not the nearest few

log = structlog.get_logger()


@dataclass(eq=False)
class Corpus:
    """Texts that are searched together."""

    kind: Kind
    texts: Sequence[str]
    embedded: bool = False
    matrix: Any = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    filling: asyncio.Task[Any] | None = None

    @cached_property
    def digests(self) -> list[str]:
        return [digest(text) for text in self.texts]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.digests)}


class Vectors:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store, self._embedder = store, embedder
        self._model = digest(embedder.name)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._filling = asyncio.Lock()
        self._lately: dict[str, np.ndarray] = {}

    async def of(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of a question and some of its words, as far as they can be had just now."""
        vectors = {text: self._lately[text] for text in texts if text in self._lately}
        if new := [text for text in dict.fromkeys(texts) if text.strip() and text not in vectors]:
            vectors |= zip(new, await self._attempt(new), strict=False)
            if len(self._lately) > VECTORS_KEPT:
                self._lately.clear()
            self._lately |= vectors
        return vectors

    async def similarities(self, corpus: Corpus, question: np.ndarray | None) -> np.ndarray | None:
        """The cosine to each text, or None while they are not all embedded."""
        return _cosines(corpus, question) if question is not None and await self._is_ready(corpus) else None

    async def nearest(self, corpus: Corpus, question: np.ndarray | None) -> dict[int, float]:
        """The positions of the nearest texts with their cosines, nearest first."""
        from agent.knowledge.keywords import top

        if question is None or not await self._is_ready(corpus):
            return {}
        if self._searches_in_store(corpus):
            query = self.nearest_query(corpus.kind, len(question))
            async with self._store.read() as db:
                rows = await db.execute(query, {"to": _text(question)})
            return {corpus.positions[key]: cosine for key, cosine in rows if key in corpus.positions}
        cosines = _cosines(corpus, question)
        return {at: float(cosines[at]) for at in top(cosines, NEAREST)}

    def nearest_query(self, kind: Kind, dimensions: int) -> sa.TextClause:
        distance = f"vector::vector({dimensions}) <=> CAST(:to AS vector({dimensions}))"
        return sa.text(
            f"SELECT digest, 1 - ({distance}) FROM {embeddings.name} "
            f"WHERE {self._rows_of(kind)} ORDER BY {distance} LIMIT {NEAREST}"
        )

    async def fill(self, corpus: Corpus, progress: Progress | None = None, wait: bool = False) -> int:
        """Embed the texts that the store lacks, and say how many they were."""
        async with self._filling:
            missing = await self._missing(corpus)
            if not missing or not await self._embedder.ready(wait):
                return 0
            await self._embed(corpus.kind, missing, progress)
        return len(missing)

    async def keep_only(self, kind: Kind, corpora: Iterable[Corpus]) -> None:
        """Drop the vectors of texts that are gone. Other models' go once this one has all of its own."""
        wanted = {key for corpus in corpora if corpus.kind == kind for key in corpus.digests}
        stored = await self._stored(kind)
        async with self._store.write() as db:
            for stale in batched(stored - wanted, 1000, strict=False):
                await db.execute(embeddings.delete().where(self._mine(kind), embeddings.c.digest.in_(stale)))
            if wanted and wanted <= stored:
                others = embeddings.c.model != self._model
                await db.execute(embeddings.delete().where(embeddings.c.kind == kind, others))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _attempt(self, texts: Sequence[str]) -> Iterable[np.ndarray]:
        try:
            return await self._embedder.embed(texts) if await self._embedder.ready() else ()
        except EmbeddingFailed as error:
            log.warning("embedding_failed", reason=str(error))
            return ()

    async def _is_ready(self, corpus: Corpus) -> bool:
        if corpus.texts and not corpus.embedded and not corpus.filling:
            async with corpus.lock:
                try:
                    await self._make_ready(corpus)
                except EmbeddingFailed as error:
                    log.warning("embedding_failed", reason=str(error))
        return corpus.embedded

    async def _make_ready(self, corpus: Corpus) -> None:
        if corpus.embedded or corpus.filling:
            return
        missing = await self._missing(corpus)
        if len(missing) > BATCH:
            corpus.filling = asyncio.create_task(self._fill_behind(corpus))
            self._tasks.add(corpus.filling)
            corpus.filling.add_done_callback(self._tasks.discard)
            return
        await self._embed(corpus.kind, missing)
        if not self._searches_in_store(corpus):
            corpus.matrix = await self._load(corpus)
        corpus.embedded = self._searches_in_store(corpus) or corpus.matrix is not None

    async def _fill_behind(self, corpus: Corpus) -> None:
        try:
            await self.fill(corpus)
        except TallyError as error:
            log.warning("embedding_failed", reason=str(error))
        finally:
            corpus.filling = None

    async def _missing(self, corpus: Corpus) -> dict[str, str]:
        stored = await self._stored(corpus.kind)
        pairs = zip(corpus.digests, corpus.texts, strict=True)
        return {key: text for key, text in pairs if key not in stored}

    async def _stored(self, kind: Kind) -> set[str]:
        async with self._store.read() as db:
            return set((await db.scalars(sa.select(embeddings.c.digest).where(self._mine(kind)))).all())

    async def _embed(self, kind: Kind, texts: dict[str, str], progress: Progress | None = None) -> None:
        done = dimensions = 0
        for batch in batched(texts, BATCH, strict=False):
            matrix = await self._embedder.embed([texts[key] for key in batch])
            await self._save(kind, batch, matrix)
            done, dimensions = done + len(batch), matrix.shape[1]
            if progress:
                progress(f"Embedding {kind}s", done, len(texts))
        if self._store.is_postgres and kind in SEARCHED_IN_POSTGRES and 0 < dimensions <= MAX_HNSW_DIMENSIONS:
            await self._add_hnsw(kind, dimensions)

    async def _save(self, kind: Kind, keys: Collection[str], matrix: np.ndarray) -> None:
        vectors = matrix.tolist() if self._store.is_postgres else [row.tobytes() for row in matrix]
        rows = [
            {"model": self._model, "kind": kind, "digest": key, "vector": vector}
            for key, vector in zip(keys, vectors, strict=True)
        ]
        async with self._store.write() as db:
            await db.execute(self._store.insert(embeddings).on_conflict_do_nothing(), rows)

    async def _add_hnsw(self, kind: Kind, dimensions: int) -> None:
        name = f"ix_tally_hnsw_{kind}_{self._model}"
        async with self._store.write() as db:
            # IF NOT EXISTS alone fails when two processes get here together.
            await db.exec_driver_sql(f"SELECT pg_advisory_xact_lock(hashtext('{name}'))")
            await db.exec_driver_sql(
                f"CREATE INDEX IF NOT EXISTS {name} ON {embeddings.name} "
                f"USING hnsw ((vector::vector({dimensions})) vector_cosine_ops) WHERE {self._rows_of(kind)}"
            )
            await db.exec_driver_sql(f"ANALYZE {embeddings.name} (model, kind)")

    async def _load(self, corpus: Corpus) -> np.ndarray | None:
        import numpy as np

        # pgvector's binary form, four bytes of header and big-endian floats, loads far faster than its text.
        postgres = self._store.is_postgres
        column = sa.func.vector_send(embeddings.c.vector) if postgres else embeddings.c.vector
        async with self._store.read() as db:
            rows = await db.execute(sa.select(embeddings.c.digest, column).where(self._mine(corpus.kind)))
        stored = {key: vector[4:] if postgres else vector for key, vector in rows}
        if not stored.keys() >= corpus.positions.keys():
            return None
        flat = np.frombuffer(b"".join(stored[key] for key in corpus.digests), ">f4" if postgres else "f4")
        return flat.astype(np.float32).reshape(len(corpus.digests), -1)

    def _searches_in_store(self, corpus: Corpus) -> bool:
        return self._store.is_postgres and corpus.kind in SEARCHED_IN_POSTGRES

    def _mine(self, kind: Kind) -> sa.ColumnElement[bool]:
        return (embeddings.c.model == self._model) & (embeddings.c.kind == kind)

    def _rows_of(self, kind: Kind) -> str:
        # Spelt out, since the planner cannot match a parameter to a partial index. The model is a digest.
        return f"model = '{self._model}' AND kind = '{kind}'"


def most_relevant(scores: Mapping[int, tuple[float, float]]) -> list[int]:
    """From each position's scores by words and by meaning: those that either vouches for, best first."""
    relevant = (position for position, pair in scores.items() if max(pair) >= MIN_RELEVANCE)
    return sorted(relevant, key=lambda position: -sum(scores[position]))


def _cosines(corpus: Corpus, vector: np.ndarray) -> np.ndarray:
    import numpy as np

    # einsum stays on this thread; a matrix product wakes a pool of them, which then spins.
    return np.einsum("ij,j->i", corpus.matrix, vector)


def _text(vector: np.ndarray) -> str:
    return "[" + ",".join(f"{number:.5f}" for number in vector.tolist()) + "]"
