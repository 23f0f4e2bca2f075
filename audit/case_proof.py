"""The proof of a few records, which shows nothing of any other."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from audit.checkpoint import Checkpoint, Span
from audit.copies import Copies
from audit.findings import Findings, copies_text, outcome_text, time_text
from audit.merkle import root_by_path
from audit.signed import Hex, Signed, Statement, read_signed
from audit.verify import BrokenChain, Place, bad_record


class Contents(Statement, frozen=True, kw_only=True, tag="proof"):
    """The digests of all that a proof holds, so that nothing can be taken out or put in."""

    checkpoints: list[Hex]
    records: list[Hex]


class Proven(msgspec.Struct, forbid_unknown_fields=True):
    body: str
    path: list[Hex]


class CaseProof(msgspec.Struct, forbid_unknown_fields=True):
    """What is hashed or signed is held as text, which survives being parsed and written again."""

    format: Literal[1]
    contents: str
    # Each checkpoint at which the key changed.
    handovers: list[str]
    checkpoints: list[str]
    records: list[Proven]


def verify_case(proof: CaseProof, key: str, copies_path: Path | None) -> Findings:
    contents = read_signed(proof.contents.encode(), Contents).said
    _require_line_of_keys(key, proof.handovers, contents.key)
    checkpoints = [read_signed(line.encode(), Checkpoint) for line in proof.checkpoints]
    if [signed.digest for signed in checkpoints] != contents.checkpoints:
        raise BrokenChain("the checkpoints are not those that the proof was signed with")
    spans = [span for signed in checkpoints for span in signed.said.spans]
    adopted = sum(_span_proving(proven, spans).adopted for proven in proof.records)
    if [sha256(proven.body.encode()).hexdigest() for proven in proof.records] != contents.records:
        raise BrokenChain("a record was removed, added or moved after the proof was signed")
    count, newest = len(proof.records), max((signed.said.number for signed in checkpoints), default=0)
    sentences = [
        outcome_text(count, newest, 0, adopted, None),
        f"The proof was made at {time_text(contents.at)}.",
    ]
    if copies_path:
        sentences.append(_compare(Copies(copies_path, contents.install_id), checkpoints))
    return Findings(True, count, None, newest, contents.at, " ".join(sentences), 0, adopted)


def _require_line_of_keys(key: str, handovers: list[str], signer: str) -> None:
    for line in handovers:
        handover = read_signed(line.encode(), Checkpoint).said
        if handover.key == key != signer:
            key = handover.next_key
    if key != signer:
        raise BrokenChain(
            "this proof was not signed by that key, nor by one that it led to. "
            "If the key has been rotated since, give an earlier one"
        )


def _span_proving(proven: Proven, spans: list[Span]) -> Span:
    try:
        place = msgspec.json.decode(proven.body, type=Place)
    except (ValueError, RecursionError):
        raise BrokenChain("one of the bodies is not a record") from None
    digest, path = sha256(proven.body.encode()).digest(), [bytes.fromhex(node) for node in proven.path]
    for span in spans:
        if span.writer == place.writer and span.first <= place.seq <= span.last:
            root = root_by_path(digest, place.seq - span.first, span.size, path)
            if root and root.hex() == span.root:
                return span
    raise bad_record(place.writer, place.seq, "was altered, or its path was")


def _compare(copies: Copies, checkpoints: list[Signed[Checkpoint]]) -> str:
    for signed in checkpoints:
        copies.compare(signed)
    if copies.matched < len(checkpoints):
        raise BrokenChain(f"the copies hold only {copies.matched} of its {len(checkpoints)} checkpoints")
    return copies_text(copies.matched, len(checkpoints))
