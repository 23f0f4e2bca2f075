"""The limits and clients as they stood at a past moment: today's rows, with every change since then undone.

A change's `before` is true whether or not the change took effect, so a failed one needs no care.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from gateway.clock import from_ms
from gateway.directory import tables
from gateway.evidence.columns import Columns, Row, as_text, in_ist, texts
from gateway.rules.limits import DEFAULTS

LIMITS_CHANGED = "limits_changed"
CLIENT_CHANGED = "client_changed"
KINDS = (LIMITS_CHANGED, CLIENT_CHANGED)

LIMIT_COLUMNS: Columns = {**texts("layer subject limit value"), "until": "time"}
CLIENT_COLUMNS: Columns = texts("client_id status segments limit_group")

_LAYERS = ("default", "firm", "group", "client")

Values = dict[str, Any]


class Rules(NamedTuple):
    limits: dict[tuple[str, str], Values | None]
    clients: dict[str, Values | None]


def read_rules(connection: Connection) -> Rules:
    limits, clients = (connection.execute(select(table)) for table in (tables.limits, tables.clients))
    return Rules(
        {(row.layer, row.subject): row._asdict() for row in limits},
        {row.id: row._asdict() for row in clients},
    )


def render_rules(rules: Rules, changes: Sequence[bytes], at_ms: int) -> tuple[bytes, bytes]:
    """Limits and clients as JSON Lines. `changes` are all those since the moment, oldest first."""
    for record in map(msgspec.json.decode, reversed(changes)):
        subject, before = record["data"]["subject"], record["data"]["before"]
        if record["kind"] == LIMITS_CHANGED:
            rules.limits[subject["layer"], subject["subject"]] = before
        else:
            rules.clients[subject["id"]] = before
    encode = msgspec.json.Encoder().encode_lines
    return encode(_limit_rows(rules, at_ms)), encode(_client_rows(rules))


def _limit_rows(rules: Rules, at_ms: int) -> Iterator[Row]:
    layers: dict[tuple[str, str], Values | None] = {
        ("default", ""): {"limits": DEFAULTS.stored()},
        **rules.limits,
    }
    for layer, subject in sorted(layers, key=lambda key: (_LAYERS.index(key[0]), key[1])):
        row, whose = layers[layer, subject] or {}, {"layer": layer, "subject": subject}
        for name, value in sorted(row.get("limits", {}).items()):
            yield whose | {"limit": name, "value": as_text(value), "until": None}
        for each in row.get("temporary", ()):
            if each["until_ms"] > at_ms:
                until = in_ist(from_ms(each["until_ms"]))
                yield whose | {"limit": each["limit"], "value": as_text(each["value"]), "until": until}


def _client_rows(rules: Rules) -> Iterator[Row]:
    for client_id in sorted(rules.clients):
        if client := rules.clients[client_id]:
            yield {
                "client_id": client_id,
                "status": client["status"],
                "segments": " ".join(client["segments"]),
                "limit_group": client["limit_group"],
            }
