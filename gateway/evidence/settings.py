"""The limits on searches."""

from typing import Annotated

from pydantic import BaseModel, Field


class EvidenceSettings(BaseModel):
    search_seconds: Annotated[int, Field(ge=1, le=600)] = 10
    report_seconds: Annotated[int, Field(ge=1, le=3_600)] = 120
    search_memory_mb: Annotated[int, Field(ge=16, le=1_000_000)] = 1_024
