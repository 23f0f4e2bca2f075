"""This subject's share of the settings."""

from pydantic import BaseModel


class ClientSettings(BaseModel):
    pass
