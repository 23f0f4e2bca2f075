"""Why a request was denied, in a form that its sender can act on."""

import msgspec


class Reason(msgspec.Struct, frozen=True):
    code: str
    message: str
    observed: str | int | None
    limit: str | int | None
    remedy: str


FIRM_CONTROLS_FAILED = Reason(
    "FIRM_CONTROLS_FAILED",
    "One of the firm's own controls did too much work on this order, or gave no usable answer.",
    None,
    None,
    "Tell risk staff, who must correct or remove the control. Cancels and exits still pass.",
)
