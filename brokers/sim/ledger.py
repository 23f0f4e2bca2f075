"""Every write request that the broker received."""

import msgspec

from brokers.sim.records import WriteReceived


class Ledger:
    """Entries never change, so they are kept as the JSON in which they are read."""

    def __init__(self) -> None:
        self._entries: list[bytes] = []
        self._entries_by_client: dict[str | None, list[bytes]] = {}

    def add(self, write: WriteReceived) -> None:
        entry = msgspec.json.encode(msgspec.structs.asdict(write))
        self._entries.append(entry)
        self._entries_by_client.setdefault(write.client, []).append(entry)

    def as_json(self, client: str | None, since: int) -> bytes:
        entries = self._entries if client is None else self._entries_by_client.get(client, [])
        return b"[%b]" % b",".join(entries[since:])
