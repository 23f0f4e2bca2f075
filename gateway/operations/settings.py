"""Settings for stopping behind a load balancer, and for a replicated journal."""

from typing import Annotated

from pydantic import BaseModel, Field


class OperationsSettings(BaseModel):
    drain_seconds: Annotated[float, Field(ge=0, le=600)] | None = None
    clickhouse_quorum: Annotated[int, Field(ge=1, le=16)] | None = None
