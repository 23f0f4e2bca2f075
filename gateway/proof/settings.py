"""Settings for checkpoints, their copies, verification and retention."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, SecretStr

from audit.checkpoint import RETENTION_YEARS_MIN

Interval = Annotated[float, Field(ge=1, le=86_400)]


def _private_on_the_way(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
        if parts.hostname and parts.port != 0 and (parts.scheme == "https" or is_local):
            return url
    except ValueError:
        pass
    raise ValueError("should be an https:// URL, or http:// on this machine")


def _lawful(years: int) -> int:
    if years < RETENTION_YEARS_MIN:
        raise ValueError("records must be kept for at least five years. Leave it unset to keep them all")
    return years


class ProofSettings(BaseModel):
    checkpoint_seconds: Interval = 60
    checkpoint_copy_dir: Path | None = None
    checkpoint_copy_url: Annotated[SecretStr, AfterValidator(_private_on_the_way)] | None = None
    checkpoint_copy_seconds: Interval = 900
    verify_seconds: Interval = 300
    retention_years: Annotated[int, Field(le=100), AfterValidator(_lawful)] | None = None
