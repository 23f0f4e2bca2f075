"""Why a held request was not sent, where policy is not the cause."""

from gateway.refusals import Refusal

_ASK_AGAIN = "Nothing was sent. If it is still wanted, propose it again under a new key."

QUEUE_FULL = Refusal(
    "APPROVAL_QUEUE_FULL",
    403,
    "Too many requests of this key or client are already waiting for approval.",
    "Wait for a person to decide them, or withdraw some with CANCEL_ORDER.",
)
REFUSED = Refusal(
    "APPROVAL_REFUSED",
    403,
    "A person refused the held request.",
    "Nothing was sent. Do not propose it again without asking the account's owner.",
)
EXPIRED = Refusal(
    "APPROVAL_EXPIRED",
    403,
    "No one approved the held request in time, or it could not be sent soon after its approval.",
    _ASK_AGAIN,
)
WITHDRAWN = Refusal(
    "APPROVAL_WITHDRAWN",
    403,
    "The held request was withdrawn, by its client or by a kill switch.",
    _ASK_AGAIN,
)

APPROVAL_REFUSALS = (QUEUE_FULL, REFUSED, EXPIRED, WITHDRAWN)
