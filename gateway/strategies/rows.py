"""A strategy as a row of its table."""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import Row

from audit.record import without_tokens
from gateway.errors import Unavailable
from gateway.strategies.life import Life, Strategy, Terms
from gateway.strategies.tables import strategies

COLUMNS = strategies.c["terms", "life", "version", "owner"]

_decode_terms = msgspec.json.Decoder(Terms).decode
_decode_life = msgspec.json.Decoder(Life).decode


def text_of(value: Terms | Life) -> str:
    return without_tokens(msgspec.json.encode(value)).decode()


def changing_part(each: Strategy) -> dict[str, object]:
    life = each.life
    return {
        "id": each.terms.id,
        "version": each.version,
        "state": life.state,
        "owner": each.owner,
        "life": text_of(life),
    }


def json_of(rows: Iterable[dict[str, object]]) -> str:
    return msgspec.json.encode(list(rows)).decode()


def from_rows(rows: Iterable[Row[Any]]) -> list[Strategy]:
    try:
        return [
            Strategy(_decode_terms(row.terms), _decode_life(row.life), row.version, row.owner) for row in rows
        ]
    except msgspec.DecodeError:
        raise Unavailable("postgres", "a strategy could not be read") from None
