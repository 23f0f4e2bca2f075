"""Why a request was denied, in a form that its sender can act on."""

import msgspec


class Reason(msgspec.Struct, frozen=True):
    code: str
    message: str
    observed: str | int | None
    limit: str | int | None
    remedy: str
