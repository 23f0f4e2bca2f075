"""A notice is one thing that needs a person. An alert carries those of one topic that arose together."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from audit.record import without_tokens
from gateway.ids import digest_of

Topic: TypeAlias = Literal[
    "kill_engaged",
    "kill_lifted",
    "unknown_order",
    "position_mismatch",
    "row_not_understood",
    "gtt_outlasts_position",
    "approval_waiting",
    "sign_off_waiting",
    "limit_nearly_used",
    "broker_login_expired",
    "stale_file",
    "verification_failed",
    "backup_taken",
    "strategy_failed",
    "strategy_paused",
    "position_unguarded",
]
TEST = "test"
TITLES = {
    "kill_engaged": "Kill switch engaged",
    "kill_lifted": "Kill switch lifted",
    "unknown_order": "Order still unknown",
    "gtt_outlasts_position": "A protective GTT is larger than its position",
    "position_mismatch": "Position differs from the broker's",
    "row_not_understood": "A row at the broker is not understood",
    "approval_waiting": "Order waiting for approval",
    "sign_off_waiting": "Change waiting for a second person",
    "limit_nearly_used": "Limit nearly used",
    "broker_login_expired": "Broker login expired",
    "stale_file": "Reference data missing or stale",
    "verification_failed": "Journal failed verification",
    "backup_taken": "Backup taken",
    "strategy_failed": "Strategy failed",
    "strategy_paused": "Strategy paused by a change of price",
    "position_unguarded": "Position left unguarded",
    TEST: "Test alert",
}
# These happen once. The other topics are states, which can clear and arise again.
EVENTS = frozenset(
    {
        "kill_engaged",
        "kill_lifted",
        "backup_taken",
        "strategy_failed",
        "strategy_paused",
        "position_unguarded",
    }
)
ITEMS_MAX = 50
TEXT_LENGTH_MAX = 600


class Notice(NamedTuple):
    # The same in every process, for as long as it is the same thing.
    key: str
    text: str
    # It goes first in its alert, and never waits for a storm to pass.
    urgent: bool = False


class Alert(Struct, frozen=True):
    id: str
    topic: str
    at_ms: int
    count: int
    # The texts of the first `ITEMS_MAX`.
    items: list[str]

    @classmethod
    def of(cls, topic: str, notices: Sequence[Notice], now_ms: int) -> "Alert":
        """Processes that tell of the same events, unable to ask each other, give them the same ID."""
        ordered = sorted(notices, key=lambda each: (not each.urgent, each.key))
        named = [topic, "" if topic in EVENTS else str(now_ms), *(each.key for each in ordered)]
        items = [plain(each.text) for each in ordered[:ITEMS_MAX]]
        return cls(digest_of("\n".join(named).encode()), topic, now_ms, len(ordered), items)

    @property
    def title(self) -> str:
        """Holds no text of any caller's, so it is safe in a header."""
        title = TITLES.get(self.topic, self.topic)
        return title if self.count == 1 else f"{title} ({self.count:,})"


def plain(text: str) -> str:
    """One line of bounded length, so that what a caller wrote cannot pass for another item."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    text = without_tokens(text.encode()).decode().strip()
    return text if len(text) <= TEXT_LENGTH_MAX else f"{text[: TEXT_LENGTH_MAX - 1]}…"
