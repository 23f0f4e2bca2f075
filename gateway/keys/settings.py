"""The settings of API access."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, SecretStr

from gateway.directory.vault import SECRET_LENGTH_MIN

KEY_DAYS_MAX = 366

Weekday: TypeAlias = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class KeySettings(BaseModel):
    key_days: Annotated[int, Field(ge=1, le=KEY_DAYS_MAX)] = 90
    week_starts: Weekday = "monday"
    old_secret_key: Annotated[SecretStr, Field(min_length=SECRET_LENGTH_MIN)] | None = None
