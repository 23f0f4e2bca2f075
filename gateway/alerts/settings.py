"""The settings of alerts."""

from typing import Annotated

from pydantic import BaseModel, Field


class AlertSettings(BaseModel):
    alert_usage_percent: Annotated[int, Field(ge=1, le=100)] = 80
    alert_look_seconds: Annotated[float, Field(ge=0.05, le=300)] = 5
    alert_rearm_seconds: Annotated[float, Field(ge=0.5, le=86_400)] = 300
