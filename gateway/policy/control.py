"""What a control says about itself in its METADATA block."""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec

Unit: TypeAlias = Literal["money", "count", "ms", "time", "bps", "hundredths", "shares", "text"]
Confidence: TypeAlias = Literal["primary", "corroborated", "secondary", "unverified", "design"]


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Other wording for one way of failing, chosen by `case` in the control's evidence."""

    message: str
    remedy: str | None = None
    unit: Unit | None = None


class Control(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    title: str
    description: str
    code: Annotated[str, msgspec.Meta(pattern=r"^[A-Z][A-Z0-9_]*$")]
    http_status: Annotated[int, msgspec.Meta(ge=400, le=599)]
    citation: str
    confidence: Confidence
    setting: str
    unit: Unit
    # Paths into the input, used to name what is missing when a failure cannot be explained.
    needs: tuple[str, ...]
    message: str
    remedy: str
    cases: dict[str, Case] = {}
    # Which of NSE's 16 compulsory pre-trade checks it carries out.
    nse_checks: tuple[Annotated[int, msgspec.Meta(ge=1, le=16)], ...] = ()


def read_control(name: str, metadata: dict[str, Any]) -> Control:
    """Raises `msgspec.ValidationError`."""
    heading = {"name": name, "title": metadata.get("title"), "description": metadata.get("description")}
    return msgspec.convert(metadata.get("custom", {}) | heading, Control)
