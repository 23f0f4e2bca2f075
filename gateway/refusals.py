"""The reasons that the gateway gives outside policy."""

from dataclasses import dataclass

from gateway.errors import Unavailable
from gateway.policy.reasons import Reason


@dataclass(frozen=True)
class Refusal:
    code: str
    http_status: int
    meaning: str
    remedy: str

    def because(
        self, message: str, observed: str | int | None = None, limit: str | int | None = None
    ) -> Reason:
        return Reason(self.code, message, observed, limit, self.remedy)


class Refused(Exception):
    """The request is turned down, for reasons that its sender may see."""

    def __init__(self, *reasons: Reason) -> None:
        super().__init__(" ".join(reason.message for reason in reasons))
        self.reasons = reasons


UNAUTHENTICATED = Refusal(
    "UNAUTHENTICATED",
    401,
    "The gateway's own token is missing, unknown or revoked.",
    "Send a valid token as `Authorization: Bearer <token>`.",
)
ROLE_NOT_PERMITTED = Refusal(
    "ROLE_NOT_PERMITTED", 403, "The token's role may not use this route.", "Use a token of a role that may."
)
LOGIN_NEEDED = Refusal(
    "LOGIN_NEEDED",
    401,
    "The key has no login for this trading day.",
    "Have the account's owner log the key in, and send the token that this gives.",
)
ADDRESS_NOT_REGISTERED = Refusal(
    "ADDRESS_NOT_REGISTERED",
    403,
    "The order did not come from one of the client's static IP addresses.",
    "Send it from the primary or the secondary address, or have the address changed.",
)
KEY_NOT_DESIGNATED = Refusal(
    "KEY_NOT_DESIGNATED",
    403,
    "Only the client's designated key may send orders without a registered algo ID.",
    "Use the designated key, or give the `algo_id` of a registered algo.",
)
SECOND_PERSON_NEEDED = Refusal(
    "SECOND_PERSON_NEEDED",
    403,
    "The action needs a person who has signed in, and who is not the one who asked for it.",
    "Have another person sign in and do it.",
)
TOO_MANY_TRIES = Refusal(
    "TOO_MANY_TRIES",
    429,
    "Too many sign-ins have failed, or too many requests of this kind were made at once.",
    "Wait for the time that the message gives, and try again.",
)
TOO_BROAD = Refusal(
    "TOO_BROAD",
    422,
    "A search, summary or export would pass its limit of time, memory or rows.",
    "Ask for a shorter period, or add a filter.",
)
NOT_FOUND = Refusal(
    "NOT_FOUND", 404, "Nothing that the caller may see has this ID or path.", "Check the ID and the path."
)
KEY_REUSED = Refusal(
    "IDEMPOTENCY_KEY_REUSED",
    409,
    "The key was already used for another request.",
    "Repeat the first request unchanged, or use a new key for a new request.",
)
CONFLICT = Refusal(
    "CONFLICT",
    409,
    "A staff action does not fit the present state of its subject.",
    "Read the present state, and decide again.",
)
MALFORMED = Refusal(
    "MALFORMED_REQUEST",
    422,
    "The request does not fit the schema or passes a limit of size. `observed` names the field.",
    "Correct the request. The schema of an order is at /v1/schema/sir.",
)
UNAVAILABLE = Refusal(
    "DEPENDENCY_UNAVAILABLE",
    503,
    "A part that the request needs is down, slow, emptied or unreadable. `observed` names it.",
    "Nothing was sent. Repeat the request with the same key in a few seconds.",
)
OVERLOADED = Refusal(
    "OVERLOADED",
    503,
    "Too many requests are waiting, in all or for this client.",
    "Nothing was sent. Send fewer requests at once, and repeat this one with the same key.",
)
INTERNAL_ERROR = Refusal(
    "INTERNAL_ERROR",
    503,
    "The gateway met a fault of its own. Its log has the details under the trace ID.",
    "Repeat the request with the same key, which cannot send it twice, and tell the operator.",
)
CRASHED = INTERNAL_ERROR.because("The request could not be completed.")

REFUSALS = (
    UNAUTHENTICATED,
    ROLE_NOT_PERMITTED,
    LOGIN_NEEDED,
    ADDRESS_NOT_REGISTERED,
    KEY_NOT_DESIGNATED,
    SECOND_PERSON_NEEDED,
    TOO_MANY_TRIES,
    TOO_BROAD,
    NOT_FOUND,
    KEY_REUSED,
    CONFLICT,
    MALFORMED,
    UNAVAILABLE,
    OVERLOADED,
    INTERNAL_ERROR,
)
HTTP_STATUS = {refusal.code: refusal.http_status for refusal in REFUSALS}


def unavailable(failure: Unavailable) -> Reason:
    return UNAVAILABLE.because(f"Pehra cannot rely on {failure.part} now: {failure.detail}.", failure.part)
