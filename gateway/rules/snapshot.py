"""The rows that a change to clients or limits is judged against, and the rows that it then writes."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import Connection, text

from gateway.directory.people import Client
from gateway.refusals import CONFLICT, Refused
from gateway.rules.layers import EMPTY, FIRM, LayerKey, StoredLayer

RECORDS_PER_INSERT = 500

_READ = text("""
WITH named AS (
    SELECT id, status, segments, limit_group, pan_hash FROM clients
    WHERE '#' || ltrim(upper(id), '0') IN (SELECT unnest(string_to_array(:likenesses, ',')))
), layers AS (
    SELECT * FROM limits WHERE layer <> 'client'
    UNION ALL SELECT * FROM limits WHERE layer = 'client' AND subject IN (SELECT id FROM named)
)
SELECT json_build_array(
    (SELECT single_user FROM install),
    (SELECT coalesce(json_agg(named ORDER BY id), '[]') FROM named),
    (SELECT coalesce(json_agg(json_build_array(
        layer, subject, json_build_object('limits', limits, 'temporary', temporary)
    ) ORDER BY layer, subject), '[]') FROM layers)
)::text
""")
_STORE_CLIENTS = text("""
INSERT INTO clients (id, status, segments, limit_group, pan_hash)
SELECT * FROM jsonb_to_recordset(CAST(:rows AS jsonb))
    AS given (id text, status text, segments text[], limit_group text, pan_hash text)
ON CONFLICT (id) DO UPDATE SET status = excluded.status, segments = excluded.segments,
    limit_group = excluded.limit_group, pan_hash = excluded.pan_hash
""")
_STORE_LAYERS = text("""
INSERT INTO limits (layer, subject, limits, temporary)
SELECT * FROM jsonb_to_recordset(CAST(:rows AS jsonb))
    AS given (layer text, subject text, limits jsonb, temporary jsonb)
ON CONFLICT (layer, subject) DO UPDATE SET limits = excluded.limits, temporary = excluded.temporary
""")
_WITHOUT_NESTED_LOOPS = text(
    "SELECT set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true)"
)
_NO_ROWS = "[]"


def likeness(client_id: str) -> str:
    """Equal for codes that a spreadsheet or a typist could turn into each other."""
    return "#" + client_id.upper().lstrip("0")


def likenesses_of(client_ids: Iterable[str]) -> str:
    return ",".join(map(likeness, client_ids))


class Snapshot(Struct, frozen=True):
    """The firm's and the groups' layers, and some clients with theirs. As text, it costs little to pass on."""

    likenesses: str
    json: str

    @classmethod
    def read(cls, connection: Connection, likenesses: str) -> "Snapshot":
        # Just after an import the statistics are out of date, and would make this quadratic.
        connection.execute(_WITHOUT_NESTED_LOOPS)
        return cls(likenesses, connection.execute(_READ, {"likenesses": likenesses}).scalar_one())


class Present:
    def __init__(self, snapshot: Snapshot) -> None:
        shape = tuple[bool, list[Client], list[tuple[str, str, StoredLayer]]]
        self.single_user, clients, layers = msgspec.json.decode(snapshot.json, type=shape)
        self.clients = {each.id: each for each in clients}
        self.layers = {(layer, subject): stored for layer, subject, stored in layers}

    def below_client(self, group: str | None) -> list[StoredLayer]:
        return [self.layers.get(FIRM, EMPTY), self.layers.get(("group", group or ""), EMPTY)]

    def below(self, key: LayerKey) -> list[StoredLayer]:
        if key[0] == "client":
            return self.below_client(self.clients[key[1]].limit_group)
        return [] if key == FIRM else [self.layers.get(FIRM, EMPTY)]


class RowRecord(Struct, frozen=True, gc=False):
    kind: str
    client_id: str
    subject: Raw
    before: Raw
    after: Raw


class Batch(Struct, frozen=True):
    """Rows to write all at once, with their journal records in lots of one insert each."""

    records: list[bytes]
    clients: str
    layers: str

    def write(self, connection: Connection, judged_against: Snapshot) -> None:
        connection.execute(text("LOCK TABLE clients, limits IN SHARE ROW EXCLUSIVE MODE"))
        if Snapshot.read(connection, judged_against.likenesses) != judged_against:
            raise Refused(CONFLICT.because("Someone else changed this at the same moment."))
        for storing, rows in ((_STORE_CLIENTS, self.clients), (_STORE_LAYERS, self.layers)):
            if rows != _NO_ROWS:
                connection.execute(storing, {"rows": rows})


class BatchBuilder:
    def __init__(self) -> None:
        self._records: list[RowRecord] = []
        self._clients: list[Client] = []
        self._layers: list[dict[str, Any]] = []

    def set_client(self, before: Client | None, after: Client) -> None:
        if after != before:
            self._clients.append(after)
            self._record("client_changed", after.id, {"id": after.id}, _rest_of(before), _rest_of(after))

    def set_layer(self, key: LayerKey, before: StoredLayer | None, after: StoredLayer) -> None:
        if after != before:
            subject = {"layer": key[0], "subject": key[1]}
            self._layers.append(subject | msgspec.structs.asdict(after))
            self._record("limits_changed", key[1] if key[0] == "client" else "", subject, before, after)

    def build(self) -> Batch:
        starts = range(0, len(self._records), RECORDS_PER_INSERT)
        lots = [msgspec.json.encode(self._records[at : at + RECORDS_PER_INSERT]) for at in starts]
        return Batch(lots, _as_text(self._clients), _as_text(self._layers))

    def _record(self, kind: str, client_id: str, *parts: object) -> None:
        self._records.append(RowRecord(kind, client_id, *(Raw(msgspec.json.encode(each)) for each in parts)))


def _rest_of(client: Client | None) -> dict[str, object] | None:
    names = ("status", "segments", "limit_group", "pan_hash")
    return None if client is None else {name: getattr(client, name) for name in names}


def _as_text(rows: Sequence[object]) -> str:
    return msgspec.json.encode(rows).decode()
