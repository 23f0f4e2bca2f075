"""Every setting, read from `PEHRA_*` environment variables. `docs/settings.md` explains them."""

import os
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from gateway.alerts.settings import AlertSettings
from gateway.approvals.settings import ApprovalSettings
from gateway.brokerage.settings import BrokerSettings
from gateway.calendar.broker_hours import BrokerHours
from gateway.candles.settings import CandleSettings
from gateway.clients.settings import ClientSettings
from gateway.directory.vault import SECRET_LENGTH_MIN
from gateway.errors import CannotStart
from gateway.evidence.settings import EvidenceSettings
from gateway.gtt.settings import GttSettings
from gateway.keys.settings import KeySettings
from gateway.market.settings import FeedSettings
from gateway.operations.settings import OperationsSettings
from gateway.proof.settings import ProofSettings
from gateway.services.folder import default_data_dir
from gateway.services.programs import default_cache_dir
from gateway.sir.types import AlgoId
from gateway.staff.settings import StaffSettings
from gateway.strategies.settings import StrategySettings
from gateway.telemetry.settings import TelemetrySettings
from ratelimit.window import Venue

Seconds = Annotated[float, Field(gt=0, le=3_600)]
Milliseconds = Annotated[int, Field(gt=0, le=86_400_000)]


def _url_template(url: SecretStr) -> SecretStr:
    try:
        filled = url.get_secret_value().format(date=date.min, previous=date.min)
    except (KeyError, IndexError, AttributeError, ValueError):
        filled = ""
    if not filled.startswith(("http://", "https://")):
        raise ValueError(
            "each should be an HTTP URL whose only placeholders are {date:...} and {previous:...}"
        )
    return url


class Settings(
    BaseSettings,
    ProofSettings,
    StaffSettings,
    KeySettings,
    ApprovalSettings,
    AlertSettings,
    EvidenceSettings,
    ClientSettings,
    BrokerSettings,
    FeedSettings,
    CandleSettings,
    StrategySettings,
    GttSettings,
    TelemetrySettings,
    OperationsSettings,
):
    model_config = SettingsConfigDict(env_prefix="PEHRA_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=default_data_dir)
    cache_dir: Path = Field(default_factory=default_cache_dir)
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 8400

    postgres_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    clickhouse_url: SecretStr | None = None
    opa_url: SecretStr | None = None
    policy_engine: Literal["wasm", "server"] = "wasm"
    secret_key: Annotated[SecretStr, Field(min_length=SECRET_LENGTH_MIN)] | None = None

    generic_algo_ids: dict[Venue, AlgoId] = {"NSE": "99999"}

    quote_age_ms: Milliseconds = 5_000
    exchange_age_ms: Milliseconds = 300_000
    book_age_ms: Milliseconds = 30_000
    reconcile_seconds: Seconds = 10
    roll_call: bool | None = None
    idle_seconds: Seconds = 60
    mismatch_seconds: Seconds = 10
    unknown_alert_seconds: Seconds = 30
    unknown_wait_seconds: Seconds = 120
    runaway_strikes: Annotated[int, Field(gt=0)] = 100
    runaway_seconds: Annotated[int, Field(ge=2, le=60)] = 30

    broker_hours: BrokerHours = BrokerHours()
    refresh_urls: Annotated[
        list[Annotated[SecretStr, AfterValidator(_url_template)]], Field(max_length=50)
    ] = []
    refresh_seconds: Annotated[float, Field(ge=1, le=86_400)] = 900

    demo_clients: Annotated[int, Field(ge=2, le=20_000)] = 2
    demo_brokers: Annotated[list[Literal["kite", "angel", "upstox", "groww"]], Field(min_length=1)] = ["kite"]
    demo_broker_url: str | None = None


def read_settings(**from_command_line: object) -> Settings:
    _refuse_misspelt()
    given = {name: value for name, value in from_command_line.items() if value is not None}
    try:
        return Settings(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        # Pydantic's own text quotes the value, which may be a password.
        faults = (f"PEHRA_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise CannotStart(f"A setting is not valid. {'; '.join(faults)}.") from None
    except SettingsError as error:
        raise CannotStart(f"A setting is not valid JSON: {error}.") from None


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def _refuse_misspelt() -> None:
    """With a store's URL misspelt, a process would quietly run a store of its own.

    Other unknown names pass, since container platforms add variables named after the service.
    """
    known = [name.upper() for name in (*Settings.model_fields, "url", "token")]
    for variable in os.environ:
        prefix, _, name = variable.upper().partition("_")
        if prefix == "PEHRA" and name not in known and (meant := get_close_matches(name, known, 1, 0.8)):
            raise CannotStart(f"{variable} is not a setting. Did you mean PEHRA_{meant[0]}?")
