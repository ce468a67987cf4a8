"""Everything that the environment and `.env` can set. docs/settings.md explains each."""

from pathlib import Path
from typing import Any

import platformdirs
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from agent.errors import TallyError, explain_invalid
from agent.history import KEEP_DAYS
from agent.model.chat import ModelSettings
from agent.warehouse.limits import Limits


def _named(variable: str, default: Any = None) -> Any:
    """A variable whose name other programs have fixed, so that it has no prefix."""
    return Field(default, validation_alias=variable, repr=False)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TALLY_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        validate_by_name=True,
    )

    warehouse_url: str | None = Field(None, repr=False)
    store_url: str | None = Field(None, repr=False)
    redis_url: str | None = _named("REDIS_URL")
    home: Path = platformdirs.user_data_path("tally")
    config: Path = Path("tally.toml")

    model: str | None = None
    openai_api_key: str | None = _named("OPENAI_API_KEY")
    openai_base_url: str | None = _named("OPENAI_BASE_URL")
    model_timeout_seconds: PositiveFloat = ModelSettings.timeout_seconds
    model_extra_body: dict[str, Any] = {}
    fallback_model: str | None = None
    fallback_base_url: str | None = None
    fallback_api_key: str | None = Field(None, repr=False)
    prompts: Path | None = None
    input_price: NonNegativeFloat = 0
    output_price: NonNegativeFloat = 0
    embedding_model: str | None = None
    embedding_base_url: str | None = None
    embedding_api_key: str | None = Field(None, repr=False)

    slack_bot_token: str | None = _named("SLACK_BOT_TOKEN")
    slack_app_token: str | None = _named("SLACK_APP_TOKEN")
    slack_signing_secret: str | None = _named("SLACK_SIGNING_SECRET")
    slack_api_url: str = _named("SLACK_API_URL", "https://slack.com/api/")

    host: str = "0.0.0.0"
    port: int = _named("PORT", 8000)
    api_token: str | None = Field(None, repr=False)
    log_level: str | None = Field(None, pattern="(?i)^(debug|info|warning|error)$")

    questions_per_minute: PositiveInt = 20
    question_characters: PositiveInt = 4000
    tokens_per_question: PositiveInt = 60_000
    tokens_per_day: PositiveInt = 20_000_000
    deadline_seconds: PositiveFloat = 120
    prompt_characters: int = Field(9000, ge=6000)
    query_cost: PositiveFloat = 5_000_000
    query_timeout_seconds: PositiveFloat = Limits.timeout_seconds
    queries_at_once: PositiveInt = Limits.max_queries_at_once
    worker_concurrency: PositiveInt = 250
    index_minutes: PositiveInt = 60
    dm_idle_minutes: PositiveFloat = 30
    keep_days: PositiveInt = KEEP_DAYS

    @property
    def model_settings(self) -> ModelSettings | None:
        if not self.model:
            return None
        timeout, extra_body = self.model_timeout_seconds, self.model_extra_body
        return ModelSettings(self.model, self.openai_base_url, self.openai_api_key, timeout, extra_body)

    @property
    def fallback_settings(self) -> ModelSettings | None:
        if not self.fallback_model:
            return None
        url, key = self.key_for(self.fallback_base_url, self.fallback_api_key)
        return ModelSettings(self.fallback_model, url, key, self.model_timeout_seconds)

    def key_for(self, base_url: str | None, api_key: str | None) -> tuple[str | None, str | None]:
        """A second service's address and key. The model's key goes to no other server."""
        if base_url and base_url != self.openai_base_url:
            return base_url, api_key
        return self.openai_base_url, api_key or self.openai_api_key


def _variable(field: str) -> str:
    return field if field.isupper() else f"TALLY_{field.upper()}"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise TallyError(f"A setting is wrong. {explain_invalid(error, _variable)}") from error
    except SettingsError as error:
        raise TallyError(f"A setting is not valid JSON: {error}") from error
