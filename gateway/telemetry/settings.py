"""The settings of metrics and traces."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, SecretStr, StringConstraints


def _token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{32,}", token.get_secret_value()):
        raise ValueError("should be at least 32 ASCII characters, with no space")
    return token


def _http_url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("should be a URL such as http://collector:4318/v1/traces")


def _header_value(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]+", value.get_secret_value()):
        raise ValueError("each value should be one line of ASCII")
    return value


class TelemetrySettings(BaseModel):
    metrics_token: Annotated[SecretStr, AfterValidator(_token)] | None = None
    otlp_traces_url: Annotated[SecretStr, AfterValidator(_http_url)] | None = None
    otlp_headers: dict[
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[SecretStr, AfterValidator(_header_value)],
    ] = {}
    trace_sample_ratio: Annotated[float, Field(ge=0, le=1)] = 0.05
