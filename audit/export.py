"""The export: a signed header, and then each checkpoint followed by the records of its spans."""

import re
from collections.abc import Iterator
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

from audit.checkpoint import Checkpoint, Lineage, Number, Span, SpanCheck
from audit.copies import Copies
from audit.findings import Findings, copies_text, failed, outcome_text, time_text
from audit.signed import SIGNED_START, Hex, Instant, Signed, Statement, read_signed
from audit.verify import BrokenChain, bad_record

# Another process, with another clock, may sign the next checkpoint just as an export begins.
CLOCK_SLACK = timedelta(minutes=1)

_RECORD = re.compile(
    rb'\{"hash":"([0-9a-f]{64})","record":(?=\{"format":\d+,"writer":"([ !#-~]{1,100})","seq":(\d{1,19}),)'
)


class Header(Statement, frozen=True, kw_only=True, tag="export"):
    """It names the last checkpoint, so that a file cut short at an earlier one is noticed."""

    checkpoint: Number
    digest: Hex
    keys: list[Hex]
    expired_before: Instant | None


class Loss(Statement, frozen=True, kw_only=True, tag="loss"):
    """Stands in for a span that is no longer whole, in the export whose header has this digest."""

    export: Hex
    writer: str
    first: Number
    last: Number
    accepted_at: Instant


def verify_export(lines: Iterator[tuple[int, bytes]], key: str, copies: Path | None) -> Findings:
    reader = _Reader(lines)
    try:
        return reader.verify(key, copies)
    except BrokenChain as broken:
        return failed(broken, reader.number, reader.records)


class _Reader:
    def __init__(self, lines: Iterator[tuple[int, bytes]]) -> None:
        self.number = 0
        self.records = 0
        self._lost = 0
        self._lines = lines

    def verify(self, key: str, copies_path: Path | None) -> Findings:
        header = read_signed(self._next() or b"", Header)
        said = header.said
        # Only to fail early. What counts is that the key signed one of the checkpoints.
        if key not in said.keys:
            raise BrokenChain("this export was not signed by that key, nor by one that it led to")
        copies = Copies(copies_path, said.install_id) if copies_path else None
        lineage = Lineage()
        while lineage.next_number <= said.checkpoint:
            signed = self._checkpoint(lineage.next_number, said.checkpoint)
            lineage.add(signed)
            if copies:
                copies.compare(signed)
            for span in signed.said.spans:
                if not span.is_expired(said.expired_before):
                    self._span(span, header)
        if (extra := self._next()) is not None:
            raise _stray(extra) or BrokenChain("the export should have ended before this line")
        self.number = 1
        _require_agreement(said, signed, key in lineage.keys)
        return self._findings(said, lineage.adopted, copies)

    def _findings(self, said: Header, adopted: int, copies: Copies | None) -> Findings:
        sentences = [
            outcome_text(self.records, said.checkpoint, self._lost, adopted, said.expired_before),
            f"The export was made at {time_text(said.at)}.",
        ]
        if copies:
            copies.refuse_later_than(said.checkpoint, said.at - CLOCK_SLACK)
            if not copies.matched:
                raise BrokenChain("none of the copies is of a checkpoint in this export")
            sentences.append(copies_text(copies.matched, said.checkpoint))
            if copies.newest > said.checkpoint:
                sentences.append(f"They go on to number {copies.newest}, so later records are not in it.")
        summary = " ".join(sentences)
        return Findings(
            not self._lost, self.records, None, said.checkpoint, said.at, summary, self._lost, adopted
        )

    def _checkpoint(self, number: int, last: int) -> Signed[Checkpoint]:
        if (line := self._next()) is None:
            raise BrokenChain(f"the file is cut short: checkpoint {number} of {last} is missing")
        if stray := _stray(line):
            raise stray
        return read_signed(line, Checkpoint)

    def _span(self, span: Span, header: Signed[Header]) -> None:
        check, writer = SpanCheck(span), span.writer.encode()
        for seq in range(span.first, span.last + 1):
            if (line := self._next()) is None:
                raise bad_record(span.writer, seq, "is missing: the file is cut short")
            if not (start := _RECORD.match(line)) or not line.endswith(b"}"):
                if seq == span.first and _states_loss(line, span, header):
                    self._lost += span.size
                    return
                raise bad_record(span.writer, seq, "is missing or damaged")
            if start[2] != writer:
                raise bad_record(span.writer, seq, "is missing")
            check.step(int(start[3]), sha256(line[start.end() : -1]).digest(), start[1])
            self.records += 1
        check.require_through(span.last)

    def _next(self) -> bytes | None:
        self.number, line = next(self._lines, (self.number + 1, None))
        return line


def _require_agreement(header: Header, last: Signed[Checkpoint], is_key_in_line: bool) -> None:
    if not is_key_in_line:
        raise BrokenChain("that key signed none of the checkpoints")
    stated = (header.digest, header.key, header.install_id, header.expired_before)
    if stated != (last.digest, last.said.next_key, last.said.install_id, last.said.expired_before):
        raise BrokenChain("the header does not belong with these checkpoints")


def _stray(line: bytes) -> BrokenChain | None:
    if start := _RECORD.match(line):
        return bad_record(start[2].decode(), int(start[3]), "is out of place: no checkpoint puts it here")
    return None


def _states_loss(line: bytes, span: Span, header: Signed[Header]) -> bool:
    if not line.startswith(SIGNED_START) or b'"type":"loss"' not in line:
        return False
    loss = read_signed(line, Loss).said
    stated = (loss.key, loss.export, loss.writer, loss.first, loss.last)
    return stated == (header.said.key, header.digest, span.writer, span.first, span.last)
