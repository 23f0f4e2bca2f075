"""Failures that the gateway expects and answers for."""


class Unavailable(Exception):
    """A part that the request needs is down, slow, emptied or talking nonsense. Nothing may be sent."""

    def __init__(self, part: str, detail: str) -> None:
        super().__init__(f"{part}: {detail}")
        self.part = part
        self.detail = detail


class CannotStart(Exception):
    """Start-up cannot go on. The message tells the operator why and what to do."""
