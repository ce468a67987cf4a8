"""Turning text into vectors: on this machine, or at an OpenAI-compatible endpoint."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, Any

import platformdirs
import structlog

from agent.errors import TallyError

if TYPE_CHECKING:
    import numpy as np

DEFAULT_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DEFAULT_MODEL = f"{DEFAULT_REPOSITORY} (8-bit)"  # it finds as much, in under half of the time
MAX_CHARACTERS = 1000
RETRY_SECONDS = 60
MAX_HUB_TIMEOUT_SECONDS = 86_400
FEW_TEXTS = 9  # a question and its words that no table has, for which an asker is waiting

log = structlog.get_logger()


class EmbeddingFailed(TallyError):
    """Search goes on by keywords."""


class Embedder:
    """Embeds nothing, which leaves search to keywords."""

    name = "off"

    async def ready(self, wait: bool = False) -> bool:
        """Whether `embed` can be called now. With `wait`, a download must finish, or it raises."""
        return False

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One row of unit length for each text."""
        raise EmbeddingFailed("Embeddings are off.")


class LocalEmbedder(Embedder):
    def __init__(self, name: str) -> None:
        self.name = name
        self._model: Any = None
        self._loading = asyncio.Lock()
        self._download: Future[None] | None = None
        self._retry_at = 0.0

    async def ready(self, wait: bool = False) -> bool:
        if self._model is None:
            async with self._loading:
                await self._load_or_download()
            if wait and self._download:
                await asyncio.shield(asyncio.wrap_future(self._download))
            if wait and self._model is None:
                raise EmbeddingFailed(f"The embedding model {self.name} could not be downloaded or loaded.")
        return self._model is not None

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        cut = [text[:MAX_CHARACTERS] for text in texts]
        # In a batch, each text is padded to the longest, and an 8-bit model's vectors vary with the others.
        return await asyncio.to_thread(lambda: _unit_rows(list(self._model.embed(cut, batch_size=1))))

    async def _load_or_download(self) -> None:
        if self._model is not None or time.monotonic() < self._retry_at:
            return
        try:
            self._model = await asyncio.to_thread(_open_model, self.name, download=False)
        except Exception:  # fastembed has no error of its own for a model that is missing or damaged
            self._retry_at = float("inf")
            self._download = Future()
            # A daemon thread, so that a command that is done need not wait for it.
            threading.Thread(target=self._fetch, args=(self._download,), daemon=True).start()

    def _fetch(self, done: Future[None]) -> None:
        try:
            self._model = _open_model(self.name, download=True)
        except Exception as error:
            log.warning("embedding_model_not_downloaded", model=self.name, error=type(error).__name__)
            self._retry_at = time.monotonic() + 10 * RETRY_SECONDS
        done.set_result(None)


class RemoteEmbedder(Embedder):
    def __init__(self, name: str, base_url: str, api_key: str | None) -> None:
        self.name = name
        self._url = f"{base_url.rstrip('/')}/embeddings"
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._retry_at = 0.0

    async def ready(self, wait: bool = False) -> bool:
        return wait or time.monotonic() >= self._retry_at

    async def embed(self, texts: Sequence[str]) -> np.ndarray:
        import aiohttp

        body = {"model": self.name, "input": [t[:MAX_CHARACTERS] for t in texts], "encoding_format": "float"}
        timeout = aiohttp.ClientTimeout(total=5 if len(texts) <= FEW_TEXTS else 60)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, raise_for_status=True, trust_env=True) as session,
                session.post(self._url, json=body, headers=self._headers) as response,
            ):
                vectors = {item["index"]: item["embedding"] for item in (await response.json())["data"]}
            return _unit_rows([vectors[position] for position in range(len(texts))])
        except (aiohttp.ClientError, TimeoutError, KeyError, TypeError, ValueError) as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            cause = getattr(error, "status", None) or type(error).__name__
            raise EmbeddingFailed(
                f"The embedding endpoint failed ({cause}). Check TALLY_EMBEDDING_BASE_URL and its model."
            ) from error


def make_embedder(model: str | None, base_url: str | None, api_key: str | None) -> Embedder:
    if model == "off":
        return Embedder()
    if not base_url:
        return LocalEmbedder(model or DEFAULT_MODEL)
    if not model:
        raise TallyError("TALLY_EMBEDDING_BASE_URL is set, so TALLY_EMBEDDING_MODEL must name its model.")
    return RemoteEmbedder(model, base_url, api_key)


@cache
def _open_model(name: str, download: bool) -> Any:
    from fastembed import TextEmbedding
    from huggingface_hub import constants as hub
    from loguru import logger

    logger.disable("fastembed")  # it logs an error for a model that is merely not downloaded yet
    # A timeout that is set to years, to mean "never", overflows the poll in the hub's HTTP client.
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, MAX_HUB_TIMEOUT_SECONDS)
    _register(name)
    folder = str(platformdirs.user_cache_path("tally") / "models")
    # With more threads the runtime spins between questions, on the cores that answer them.
    return TextEmbedding(name, folder, threads=1, local_files_only=not download)


def _register(name: str) -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
        source, file = (DEFAULT_REPOSITORY, "model_quantized") if name == DEFAULT_MODEL else (name, "model")
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=source), dim=0, model_file=f"onnx/{file}.onnx"
        )


def _unit_rows(vectors: Sequence[Any]) -> np.ndarray:
    import numpy as np

    matrix = np.array(vectors, dtype=np.float32)
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
