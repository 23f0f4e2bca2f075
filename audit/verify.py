"""Checking the hash chains."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

from audit.record import FIRST_LINK, next_link


class BrokenChain(Exception):
    """Names the first record that is missing or altered."""


class _Place(msgspec.Struct):
    writer: str
    seq: Annotated[int, msgspec.Meta(ge=1)]


def verify_chains(records: Iterable[tuple[bytes, str]]) -> int:
    """Check (body, hash) pairs in order of writer and sequence number, and count the distinct records."""
    writer, seq, previous, link, count = "", 0, FIRST_LINK, FIRST_LINK, 0
    for body, claimed in records:
        try:
            place = msgspec.json.decode(body, type=_Place)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise BrokenChain(f"what follows the first {count} records is not a record") from None
        if place.writer != writer:
            writer, seq, link = place.writer, 0, FIRST_LINK
        if place.seq == seq + 1:
            seq, previous, count = place.seq, link, count + 1
        elif place.seq != seq:
            raise BrokenChain(f"record {seq + 1} of writer {writer} is missing")
        # A retried insert stores a record twice. Each copy must give the same link.
        computed = next_link(previous, body)
        if computed.hex() != claimed or (link != previous and computed != link):
            raise BrokenChain(f"record {seq} of writer {writer} was altered")
        link = computed
    return count
