"""Checking the hash chains."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from typing import Annotated

import msgspec

from audit.record import FIRST_LINK, link_after


class BrokenChain(Exception):
    """Says what is wrong, and names the first bad record if the fault is in one."""

    def __init__(self, problem: str, writer: str | None = None, seq: int | None = None) -> None:
        super().__init__(problem, writer, seq)
        self.problem = problem
        self.writer = writer
        self.seq = seq

    def __str__(self) -> str:
        return self.problem


class Place(msgspec.Struct):
    writer: str
    seq: Annotated[int, msgspec.Meta(ge=1)]


@dataclass(slots=True)
class Walk:
    """How far one writer's chain has been followed."""

    writer: str
    seq: int = 0
    link: bytes = FIRST_LINK

    def step(self, seq: int, digest: bytes, claimed: bytes) -> None:
        """`digest` is the body's, and `claimed` is the link stored with it, in hexadecimal."""
        if seq > self.seq + 1:
            raise bad_record(self.writer, self.seq + 1, "is missing")
        if seq <= self.seq:
            raise bad_record(self.writer, seq, "was altered or repeated: it appears again")
        link = link_after(self.link, digest)
        if link.hex().encode() != claimed:
            raise bad_record(self.writer, seq, "was altered")
        self.seq, self.link = seq, link


def bad_record(writer: str, seq: int, fault: str) -> BrokenChain:
    return BrokenChain(f"record {seq} of writer {writer} {fault}", writer, seq)


def verify_chains(records: Iterable[tuple[bytes, str]]) -> int:
    """Check (body, hash) pairs in order of writer and sequence number, and count the distinct records."""
    walk, count = Walk(""), 0
    # A retried insert stores the same record twice.
    for (body, claimed), _ in groupby(records):
        try:
            place = msgspec.json.decode(body, type=Place)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise BrokenChain(f"what follows the first {count} records is not a record") from None
        if place.writer != walk.writer:
            walk = Walk(place.writer)
        walk.step(place.seq, sha256(body).digest(), claimed.encode())
        count += 1
    return count
