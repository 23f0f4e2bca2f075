"""This process's copy of every key's mandate."""

from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, Text, cast, select

from gateway.directory.directory import Directory
from gateway.directory.people import Caller
from gateway.keys.tables import api_keys
from gateway.mandates.mandate import Mandate, minutes_of


class Terms(NamedTuple):
    # None if what is stored cannot be read.
    mandate: Mandate | None
    # The same, ready for policy's input.
    facts: dict[str, Any]


UNREADABLE = Terms(None, {"readable": False})


class Key(NamedTuple):
    client_id: str
    terms: Terms | None


class Mandates:
    def __init__(self, directory: Directory) -> None:
        self._parsed: dict[str, Terms] = {}
        self._keys = directory.follow(api_keys, self._read, dict[str, Key]())

    def key(self, key_id: str) -> Key | None:
        """Only one that belongs to a client."""
        return self._keys.value.get(key_id)

    def of(self, caller: Caller) -> Terms | None:
        if key := self._keys.value.get(caller.key_id):
            return key.terms
        # An agent always has a key, so this copy is behind, and the key may have a mandate.
        return UNREADABLE if caller.role == "agent" else None

    def _read(self, connection: Connection) -> dict[str, Key]:
        query = select(api_keys.c.id, api_keys.c.client_id, cast(api_keys.c.mandate, Text))
        rows = connection.execute(query.where(api_keys.c.client_id.is_not(None))).all()
        texts = {text for _, _, text in rows} - {None, "null"}
        self._parsed = {text: self._parsed.get(text) or _terms_of(text) for text in texts}
        return {key_id: Key(client_id, self._parsed.get(text)) for key_id, client_id, text in rows}


def _terms_of(text: str) -> Terms:
    try:
        mandate = Mandate.model_validate_json(text)
    except ValidationError:
        return UNREADABLE
    facts = {"readable": True} | {name: value for name, value in mandate if name != "refuse_duplicates"}
    if mandate.hours:
        facts["hours"] = [
            dict(zip(("start", "end", "text"), (*minutes_of(window), window), strict=True))
            for window in mandate.hours
        ]
    return Terms(mandate, facts)
