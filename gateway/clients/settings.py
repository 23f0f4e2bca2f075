"""Settings of the second person's sign-off."""

from typing import Annotated

from pydantic import BaseModel, Field


class ClientSettings(BaseModel):
    sign_off_seconds: Annotated[int, Field(ge=1, le=7 * 86_400)] = 4 * 3_600
