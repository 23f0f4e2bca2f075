"""The settings of approvals."""

from typing import Annotated

from pydantic import BaseModel, Field


class ApprovalSettings(BaseModel):
    approval_seconds: Annotated[float, Field(ge=1, le=3_600)] = 300
    approval_drift_bps: Annotated[int, Field(ge=0, le=1_000)] = 100
