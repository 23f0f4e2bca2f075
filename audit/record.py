"""The journal's permanent format. `docs/journal.md` specifies it; change neither without a new version."""

import hashlib
import os
import re
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

FORMAT = 1
FIRST_LINK = bytes(32)

# Agents paste all sorts into free text, their own API tokens included.
_TOKEN = re.compile(rb"pehra_[A-Za-z0-9_-]{40,}")
_encode = msgspec.json.Encoder().encode


class Entry(Struct, omit_defaults=True):
    """What happened. All but `data` is searchable, and is copied to a column of the same name."""

    kind: str
    at: datetime
    data: Any
    client_id: str = ""
    order_id: str = ""
    decision_id: str = ""
    verdict: str = ""
    symbol: str = ""
    algo_id: str = ""
    strategy_id: str = ""
    codes: list[str] = []
    # Other numbers to find the record by: keys, tags, trace IDs, and broker, exchange and trade numbers.
    refs: list[str] = []


class Mark(NamedTuple):
    """Where a record is, and the link that vouches for it and for all before it."""

    at: datetime
    writer: str
    seq: int
    hash: str


class _Row(Struct):
    at: datetime
    writer: str
    seq: int
    hash: str
    body: msgspec.Raw


class Chain:
    """One writer's sequence of records, each bound to all before it."""

    def __init__(self, writer: str) -> None:
        self.writer = writer
        self.seq = 0
        self.link = FIRST_LINK
        self._nonces: list[bytes] = []

    def seal(self, entry: Entry) -> bytes:
        """The table's row for the entry, as one line of JSON."""
        seq = self.seq + 1
        place = b'"writer":"%s","seq":%d' % (self.writer.encode(), seq)
        # The nonce keeps a record's digest from giving away its content when it stands in another's proof.
        body = b'{"format":%d,%s,"nonce":"%s",%s' % (
            FORMAT,
            place,
            self._nonce(),
            _json(entry),
        )
        link = next_link(self.link, body)
        columns = msgspec.structs.replace(entry, data=None)
        row = b'{%s,"hash":"%s","body":%s,%s\n' % (
            place,
            link.hex().encode(),
            _encode(body.decode()),
            _json(columns),
        )
        self.seq, self.link = seq, link
        return row

    def _nonce(self) -> bytes:
        # Drawn many at a time, since each draw is a system call.
        if not self._nonces:
            self._nonces = os.urandom(16 * 256).hex(" ", 16).encode().split()
        return self._nonces.pop()


def next_link(previous: bytes, body: bytes) -> bytes:
    return link_after(previous, hashlib.sha256(body).digest())


def link_after(previous: bytes, digest: bytes) -> bytes:
    return hashlib.sha256(previous + digest).digest()


def mark_of(row: bytes) -> Mark:
    """Of a row that `Chain.seal` made."""
    read = msgspec.json.decode(row, type=_Row)
    return Mark(read.at, read.writer, read.seq, read.hash)


def without_tokens(text: bytes) -> bytes:
    return _TOKEN.sub(b"[token removed]", text) if b"pehra_" in text else text


def _json(entry: Entry) -> bytes:
    """The entry's members and closing brace, to continue an object that is already open."""
    return without_tokens(_encode(entry)[1:])
