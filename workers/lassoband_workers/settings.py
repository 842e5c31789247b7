"""The operator's settings. Each is read from the environment variable LASSOBAND_<NAME>."""

from pathlib import Path
from typing import Literal, Self

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lassoband_schemas.limits import limits
from lassoband_workers.errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LASSOBAND_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("lassoband"))
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    api_keys: SecretStr | None = None
    threads: PositiveInt | None = None
    lease_seconds: float = Field(15, ge=2, le=3600)
    max_job_seconds: PositiveFloat = 86_400
    max_request_seconds: PositiveFloat = 300
    retention_days: PositiveFloat | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def is_shared(self) -> bool:
        """Whether there may be several owners. A worker node has no keys to tell by."""
        return self.api_keys is not None or self.broker_url is not None

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @classmethod
    def load(cls) -> Self:
        """Read the environment, size limits included, and name any variable that is wrong."""
        try:
            limits()
            return cls()
        except ValidationError as error:
            faults = (f"LASSOBAND_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise SetupError(" ".join(faults)) from None
