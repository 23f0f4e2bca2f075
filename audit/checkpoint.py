"""Checkpoints, and the rules that bind them to one another and to the records."""

from datetime import datetime, timedelta
from typing import Annotated

import msgspec

from audit.merkle import root_of
from audit.record import FIRST_LINK
from audit.signed import Hex, Instant, Signed, Statement, read_signed
from audit.verify import BrokenChain, Walk, bad_record

SPAN_RECORDS_MAX = 1_024
RETENTION_YEARS_MIN = 5
ORIGIN = FIRST_LINK.hex()

Number = Annotated[int, msgspec.Meta(ge=1)]


class Span(msgspec.Struct, frozen=True, omit_defaults=True):
    """Consecutive records of one writer, from the link `after` to the link `link`."""

    writer: str
    first: Number
    last: Number
    after: Hex
    link: Hex
    # None if the journal no longer held these records as written. The link is still the writer's own.
    root: Hex | None
    earliest: Instant
    latest: Instant
    # Found in the journal after a crash, with no word of them from their writer.
    adopted: bool = False

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    def is_expired(self, expired_before: datetime | None) -> bool:
        return expired_before is not None and self.latest < expired_before


class Checkpoint(Statement, frozen=True, kw_only=True, tag="checkpoint"):
    """Holds only what is new since the one before."""

    number: Number
    previous: Hex
    spans: list[Span]
    # The key that signs from the next checkpoint on.
    next_key: Hex
    expired_before: Instant | None


class Lineage:
    """Follows consecutive checkpoints. Unless it starts at the first, it takes its starting point as given."""

    def __init__(self, first: int = 1) -> None:
        self.newest: Signed[Checkpoint] | None = None
        self.keys: set[str] = set()
        self._first = first
        self._heads: dict[str, tuple[int, str]] = {}
        self._adopted: dict[str, int] = {}

    @property
    def next_number(self) -> int:
        return self.newest.said.number + 1 if self.newest else self._first

    @property
    def adopted(self) -> int:
        """How many records no later link from their own writer has confirmed."""
        return sum(self._adopted.values())

    def add(self, signed: Signed[Checkpoint]) -> None:
        said = signed.said
        if said.number != self.next_number:
            raise BrokenChain(f"checkpoint {self.next_number} is missing: {said.number} is in its place")
        if self.newest:
            before = self.newest.said
            expected = (self.newest.digest, before.next_key, before.install_id)
            if (said.previous, said.key, said.install_id) != expected:
                raise BrokenChain(f"checkpoint {said.number} does not follow from the one before it")
        if said.expired_before and said.at - said.expired_before < timedelta(days=365 * RETENTION_YEARS_MIN):
            raise BrokenChain(f"checkpoint {said.number} expires records that are under five years old")
        for span in said.spans:
            self._extend(span, said.number)
        self.newest = signed
        self.keys.add(said.key)

    def _extend(self, span: Span, number: int) -> None:
        start = (span.first - 1, span.after)
        head = self._heads.get(span.writer, (0, ORIGIN) if self._first == 1 else start)
        if start != head or span.size < 1 or (span.root and span.size > SPAN_RECORDS_MAX):
            raise bad_record(span.writer, head[0] + 1, f"is not where checkpoint {number} goes on from")
        self._heads[span.writer] = (span.last, span.link)
        self._adopted[span.writer] = self._adopted.get(span.writer, 0) + span.size if span.adopted else 0


class SpanCheck:
    """Compares records, given in order, with what a checkpoint says of them."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.walk = Walk(span.writer, span.first - 1, bytes.fromhex(span.after))
        self._digests: list[bytes] = []

    def step(self, seq: int, digest: bytes, claimed: bytes) -> None:
        self.walk.step(seq, digest, claimed)
        if self.span.root:
            self._digests.append(digest)

    def require_through(self, seq: int) -> None:
        span, walk = self.span, self.walk
        if walk.seq < seq:
            raise bad_record(span.writer, walk.seq + 1, "is missing")
        if seq < span.last:
            return
        if walk.link.hex() != span.link or (span.root and root_of(self._digests).hex() != span.root):
            others = f"or another up to {span.last} " if span.size > 1 else ""
            raise bad_record(span.writer, span.first, f"{others}was altered and given a new hash")


def read_checkpoints(lines: list[bytes]) -> list[Signed[Checkpoint]]:
    return [read_signed(line, Checkpoint) for line in lines]
