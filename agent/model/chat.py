"""The chat model: any OpenAI-compatible server."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agent.errors import TallyError

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI


class ModelFailed(TallyError):
    def __init__(self, message: str, too_long: bool = False) -> None:
        super().__init__(message)
        self.too_long = too_long  # a shorter prompt may work


@dataclass(frozen=True)
class ModelSettings:
    name: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    timeout_seconds: float = 60
    extra_body: Mapping[str, Any] = field(default_factory=dict)


def make_chat_model(settings: ModelSettings, retries: int = 2, http_client: Any = None) -> ChatOpenAI:
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    return ChatOpenAI(
        model=settings.name,
        base_url=settings.base_url or "https://api.openai.com/v1",
        api_key=SecretStr(settings.api_key or "none"),  # the client wants one even for a local server
        temperature=0,
        timeout=settings.timeout_seconds,
        max_retries=retries,
        http_async_client=http_client,
        # Some names select the Responses API, which compatible servers lack.
        use_responses_api=False if settings.base_url else None,
        extra_body=dict(settings.extra_body) or None,
    )
