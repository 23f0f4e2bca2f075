"""A request on its way through the path, and what is worked out about it."""

from msgspec import Struct, field

from brokers.model import Instruction, Login
from brokers.money import Money
from gateway.book.rows import Order, Part, Request
from gateway.directory.people import Caller
from gateway.ids import digest_of, new_id
from gateway.journal.records import Approval, Origin
from gateway.live.claims import Claim, Hold
from gateway.pipeline.laps import Laps
from gateway.pipeline.whole import AsLeg
from gateway.policy.verdict import Verdict
from gateway.risk.margin_question import Question
from gateway.sir.parse import meaning_of
from gateway.sir.types import Sir

THE_GATEWAY = Caller("system", "system")


class Grant(Struct, frozen=True):
    """A person's approval, for one attempt to send what was held."""

    approval: Approval
    hold: Hold
    # No decision is made after this, so that the next attempt never overlaps it.
    until_ms: int


class Proposal(Struct, frozen=True):
    origin: Origin
    client_id: str
    sir: Sir
    key: str
    key_digest: str
    meaning: bytes
    fingerprint: str
    is_cancel: bool
    # None of these can be set by a request's body.
    square_off: bool
    kill_id: str
    over_mcp: bool
    # An owner or the risk desk asked for this cancel, so it comes with no key.
    staff_cancel: bool
    grant: Grant | None = None
    # Set on a strategy's requests. No decision is made after this, so one with no claim by then never left.
    until_ms: int = 0
    # A strategy's stop or target, which must never open a position.
    closes_only: bool = False
    part: Part | None = None
    as_leg: AsLeg | None = None
    laps: Laps = field(default_factory=Laps)

    @classmethod
    def of(
        cls,
        origin: Origin,
        client_id: str,
        sir: Sir,
        key: str = "",
        *,
        square_off: bool = False,
        kill_id: str = "",
        over_mcp: bool = False,
        staff_cancel: bool = False,
        part: Part | None = None,
    ) -> "Proposal":
        key, meaning = key or new_id(), meaning_of(sir)
        return cls(
            origin,
            client_id,
            sir,
            key,
            digest_of(key.encode()),
            meaning,
            digest_of(meaning),
            sir.op == "CANCEL_ORDER",
            square_off,
            kill_id,
            over_mcp,
            staff_cancel,
            part=part,
        )

    @property
    def strategy_id(self) -> str:
        return (self.sir.provenance and self.sir.provenance.strategy_id) or ""


class Plan(Struct):
    """What would happen if policy allowed it. There is no `order` when a modify or cancel names none."""

    decision_id: str
    login: Login | None
    facts: bytes = b""
    order: Order | None = None
    algo_id: str = ""
    algo_name: str = ""
    # Set only for a leg that is vetted whole.
    is_hedged: bool = False
    # Set only for a GTT.
    last_price: Money = 0
    adds_risk: bool = False
    kill_ids: list[str] = []
    # The underlying, and the client's exposure in it with this order.
    share: tuple[str, Money] = ("", 0)
    # The versions of the other books with this client's PAN, on which the decision also rests.
    siblings: dict[str, int] = {}
    # An opposite order is priced to have filled, although the book does not show that yet.
    awaits_fill: bool = False
    # Set while the margin is only Pehra's bound, which the broker's figure could lower.
    margin_question: Question | None = None


class Allowed(Struct, frozen=True):
    """Decided and reserved, but not yet recorded or sent."""

    plan: Plan
    verdict: Verdict
    order: Order
    request: Request
    instruction: Instruction
    claim: Claim
    login: Login
    # On this process's monotonic clock.
    send_by: float


class Held(Struct, frozen=True):
    """Its key is bound, but it is not yet recorded or in the queue."""

    plan: Plan
    verdict: Verdict
    hold: Hold


class Denied(Struct, frozen=True):
    plan: Plan
    verdict: Verdict

    @property
    def codes(self) -> set[str]:
        return {reason.code for reason in self.verdict.reasons}
