"""What a change does in plain words, and a second person's consent to exactly that."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

EFFECTS_SHOWN_MAX = 200


class Effect(Struct, frozen=True):
    what: str
    before: str
    after: str
    loosens: bool


class Effects(Struct, frozen=True):
    """Encoded once, since an import has one for each client. Those that loosen come first."""

    json: bytes
    count: int
    loosening: int
    first: list[Effect]

    @classmethod
    def of(cls, effects: Iterable[Effect]) -> "Effects":
        ordered = sorted(effects, key=lambda each: not each.loosens)
        loosening = sum(each.loosens for each in ordered)
        return cls(msgspec.json.encode(ordered), len(ordered), loosening, ordered[:EFFECTS_SHOWN_MAX])

    def shown(self) -> list[dict[str, object]]:
        return [msgspec.structs.asdict(each) for each in self.first]


class Stale(Exception):
    """The change would no longer do what the second person was shown."""


@dataclass(frozen=True)
class Consent:
    content: bytes
    # The first person's reason for the change.
    reason: str
    # Both people, for the journal's record of the change.
    record: dict[str, object]
    # Run in the change's own transaction. It raises unless this is the consent's first use.
    use: Callable[[Connection], None]
    digest: str

    def require(self, effects: Effects) -> None:
        """`effects` are what the content would do now."""
        if digest_of_change(self.content, effects) != self.digest:
            raise Stale


def digest_of_change(content: bytes, effects: Effects) -> str:
    digest = hashlib.sha256(hashlib.sha256(content).digest())
    digest.update(effects.json)
    return digest.hexdigest()


def signed(consent: Consent | None) -> dict[str, object]:
    """The fields to add to a change's journal record."""
    return {"sign_off": consent.record} if consent else {}
