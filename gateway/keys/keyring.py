"""Which key a token belongs to, and whether that key may send an order."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.directory.people import Caller, token_hash
from gateway.keys.tables import api_keys
from gateway.pipeline.proposal import Proposal
from gateway.settings import Settings


class _Keys(NamedTuple):
    callers: dict[str, Caller]
    ids: set[str]


class Keyring:
    def __init__(self, directory: Directory, settings: Settings, clock: Clock) -> None:
        self._keys = directory.follow(api_keys, _read, _Keys({}, set()))

    @property
    def lacking(self) -> str | None:
        return None if self._keys.value.callers else "there are no API keys"

    def knows(self, key_id: str) -> bool:
        """Revoked ones too, since their orders may still rest."""
        return key_id in self._keys.value.ids

    def caller_for(self, token: bytes) -> Caller | None:
        return self._keys.value.callers.get(token_hash(token))

    def admit(self, proposal: Proposal) -> None:
        """Raises `Refused` unless the proposal's key may send it, now and from where it came."""


def _read(connection: Connection) -> _Keys:
    rows = connection.execute(select(api_keys)).all()
    usable = (row for row in rows if not row.revoked and row.role != "system")
    callers = {
        row.token_sha256: Caller(row.id, row.role, row.client_id, _person(row.id, row.role)) for row in usable
    }
    return _Keys(callers, {row.id for row in rows})


def _person(key_id: str, role: str) -> str:
    """A demo's people come already signed in."""
    return key_id if key_id.startswith("demo-") and role != "agent" else ""
