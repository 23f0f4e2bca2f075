"""A change to one client, whether it came alone or as a row of a file."""

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from gateway.directory.vault import Vault

# From the strictest.
Status: TypeAlias = Literal["blocked", "suspended", "active"]

CODE_PATTERN = r"^[A-Za-z0-9_-]{1,32}$"
PAN_PATTERN = r"^[A-Za-z]{5}[0-9]{4}[A-Za-z]$"


class ClientEdit(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is unset stays as it is, and None clears."""

    id: str
    status: Status | UnsetType = UNSET
    segments: list[str] | UnsetType = UNSET
    group: str | UnsetType | None = UNSET
    pan_hash: str | UnsetType | None = UNSET
    limits: dict[str, Any] = {}
    # These leave the client's other segments alone.
    activate: list[str] = []
    deactivate: list[str] = []
    # Its row in a file.
    row: int = 0


class Fault(Struct, frozen=True):
    row: int
    column: str
    problem: str

    def __str__(self) -> str:
        place = ", ".join(filter(None, (f"row {self.row}" if self.row else "", self.column)))
        words = f"{place}: {self.problem}" if place else self.problem
        return f"{words[0].upper()}{words[1:]}."


def fault_messages(listed: list[Fault], count: int) -> list[str]:
    return [
        *map(str, listed),
        *([f"There are {count - len(listed)} more errors."] if count > len(listed) else []),
    ]


def hash_of_pan(vault: Vault, pan: str) -> str:
    return vault.derive(f"PAN {pan.upper()}").hex()
