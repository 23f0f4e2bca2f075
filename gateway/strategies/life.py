"""A strategy's fixed terms, and all that has become of it.

Both are stored as they are, so a field may be added but never changed.
"""

from collections.abc import Mapping
from copy import copy
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from brokers.money import Money
from gateway.ids import new_id
from gateway.journal.records import STRATEGY_ALERT, Origin
from gateway.policy.reasons import Reason
from gateway.strategies.language.plan import Plan, Validity
from gateway.strategies.machine import Child, Role, Run

Ending: TypeAlias = Literal["done", "cancelled", "expired", "failed"]
State: TypeAlias = Literal["armed", "awaiting_approval", "running", "guarding", "paused", "ending", Ending]
Pauser: TypeAlias = Literal["", "kill", "gateway", "agent", "trader", "risk"]
AlertTopic: TypeAlias = Literal["strategy_failed", "strategy_paused", "position_unguarded"]

# Failures further apart than this are not one spell of trouble.
SPELL_GAP_MS = 10_000
FIRST_RETRY_MS = 250


class Terms(Struct, frozen=True, omit_defaults=True):
    id: str
    client_id: str
    # The author's name for it, or else `id`.
    strategy_id: str
    # Its orders go as this caller's.
    origin: Origin
    key_digest: str
    fingerprint: str
    plan: Plan
    reading: str
    created_ms: int
    expires_ms: int
    provenance: dict[str, str] = {}


class Firing(Struct, frozen=True, omit_defaults=True):
    id: str
    at_ms: int
    price: Money = 0
    words: str = ""
    values: Mapping[str, str] = {}


class Intent(Struct, frozen=True, omit_defaults=True):
    """A place or a modify, stored before it is submitted and until its fate is known."""

    key: str
    op: Literal["PLACE_ORDER", "MODIFY_ORDER"]
    child: int
    role: Role
    # No decision is made on it after this.
    until_ms: int
    quantity: int
    # 0 is at the market, with the leg's protection.
    price: Money
    trigger_price: Money = 0
    validity: Validity = "DAY"


class Trouble(Struct, frozen=True):
    """A spell of requests that did not get through."""

    since_ms: int
    tries: int
    retry_ms: int
    reason: Reason

    @staticmethod
    def after(before: "Trouble | None", reason: Reason, now_ms: int, pause_ms_max: int) -> "Trouble":
        if before is None or now_ms - before.retry_ms > SPELL_GAP_MS:
            return Trouble(now_ms, 1, now_ms + FIRST_RETRY_MS, reason)
        pause_ms = min(FIRST_RETRY_MS << min(before.tries, 10), pause_ms_max)
        return Trouble(before.since_ms, before.tries + 1, now_ms + pause_ms, reason)


class Event(Struct, frozen=True, omit_defaults=True):
    """Stored with the change that it tells of, so that a crash cannot keep it from the journal."""

    id: str
    kind: str
    at_ms: int
    reason: str = ""
    details: Mapping[str, Any] = {}
    # None is the gateway itself.
    origin: Origin | None = None


class Guard(Struct, omit_defaults=True):
    """The stop and target of one firing."""

    # The named prices as they stood at the start.
    facts: Mapping[str, Money] = {}
    # The start of the trading day on which the position was last seen.
    day_ms: int = 0
    stop: Money = 0
    target: Money = 0
    hit_ms: int = 0
    # When the price last reached the target with no order there for it.
    reached_ms: int = 0
    # Filled, but then closed by other orders than these.
    written_off: int = 0
    trouble: Trouble | None = None
    exposed_ms: int = 0
    # Set once staff have been told.
    unguarded: str = ""


class Sighting(Struct, frozen=True):
    """A price of the trigger's instrument, against which a later day's shows a split or a bonus."""

    price: Money
    day: str
    is_closing: bool


class Life(Struct, omit_defaults=True):
    # Kills engaged, and bars closed, before this do not concern it.
    since_ms: int
    # The trigger's quote when it was made, so that a cross during a restart is not lost.
    from_price: Money = 0
    # Of the entries. Exits go on in any phase.
    phase: Literal["armed", "starting", "running", "over"] = "armed"
    # As last journalled.
    state: State = "armed"
    # Set once nothing will fire again. It becomes the state when no order or position is left.
    ending: Ending | None = None
    is_closed: bool = False
    paused_by: Pauser = ""
    # When it was last resumed or approved, from which a firing's patience starts again.
    resumed_ms: int = 0
    note: str = ""
    reasons: tuple[Reason, ...] = ()
    firings: tuple[Firing, ...] = ()
    # The rest is about the latest firing.
    is_earmarked: bool = False
    approval_id: str = ""
    bounds: tuple[Money, ...] = ()
    # The start of the trading day of its last turn, and `serial` as it stood when that day began.
    day_ms: int = 0
    day_serial: int = 0
    started_ms: int = 0
    ends_ms: int = 0
    arrival: tuple[Money, ...] = ()
    # By leg, how much could fill at the start without opening a position.
    closable: tuple[int, ...] = ()
    memory: Mapping[str, int] = {}
    children: tuple[Child, ...] = ()
    trouble: Trouble | None = None
    guard: Guard | None = None
    intents: tuple[Intent, ...] = ()
    # The children of earlier firings.
    earlier: tuple[Child, ...] = ()
    # Numbers children and keys, and never goes back.
    serial: int = 0
    unrecorded: tuple[Event, ...] = ()
    sighting: Sighting | None = None

    def twin(self) -> "Life":
        return replace(self, guard=copy(self.guard))

    @property
    def entries(self) -> tuple[Child, ...]:
        return tuple(child for child in self.children if child.role == "entry")

    @property
    def exits(self) -> tuple[Child, ...]:
        return tuple(child for child in self.children if child.role != "entry")

    @property
    def run(self) -> Run:
        return Run(self.started_ms, self.arrival, self.entries, self.memory)

    @property
    def owed(self) -> int:
        """What has filled, and is still the guard's to close."""
        if self.guard is None:
            return 0
        net = sum(child.filled if child.role == "entry" else -child.filled for child in self.children)
        return max(net - self.guard.written_off, 0)

    @property
    def may_add_risk(self) -> bool:
        """Whether an entry could still reach the broker with no further change stored here."""
        return any(each.role == "entry" for each in self.intents) or any(
            child.state == "held" for child in self.children
        )

    def child(self, number: int) -> Child | None:
        return next((child for child in reversed(self.children) if child.number == number), None)

    def is_of_day(self, child: Child, day_ms: int) -> bool:
        return self.day_ms == day_ms and child.number > self.day_serial

    def put(self, child: Child) -> None:
        self.children = tuple(child if each.number == child.number else each for each in self.children)

    def tell(self, kind: str, now_ms: int, reason: str, origin: Origin | None = None, **details: Any) -> None:
        self.unrecorded += (Event(new_id(), kind, now_ms, reason, details, origin),)

    def alert(self, topic: AlertTopic, now_ms: int, words: str) -> None:
        self.tell(STRATEGY_ALERT, now_ms, words, topic=topic)

    def end(self, ending: Ending, note: str, reasons: tuple[Reason, ...] = ()) -> None:
        """No more entries, in this firing or another. The first cause stands."""
        self.phase = "over"
        if self.ending is None:
            self.ending, self.note, self.reasons = ending, note, reasons


class Strategy(Struct, frozen=True):
    terms: Terms
    life: Life
    version: int = 0
    # The process that runs it, or None once nothing is left to do.
    owner: str | None = None
