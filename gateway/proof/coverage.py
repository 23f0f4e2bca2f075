"""How a few records stand against the checkpoints. Unlike a proof, it never causes one to be signed."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from audit.checkpoint import SPAN_RECORDS_MAX, Checkpoint
from audit.signed import read_signed
from gateway.errors import Unavailable
from gateway.proof.checkpoints import Unsound
from gateway.proof.prover import Prover
from gateway.proof.standing import Standing
from gateway.refusals import Refused
from gateway.why.chain import Record

QUICK_SECONDS = 3
THOROUGH_SECONDS = 30
# Comparing a record means digesting its whole span.
QUICK_SPANS_MAX = 8


class Coverage(Struct):
    # `matching` speaks only of the `signed` records, of which there may be none yet.
    state: Literal["matching", "broken", "put_off", "unknown"]
    problem: str = ""
    signed: int = 0
    checkpoints: list[Checkpoint] = []
    adopted: int = 0
    unsigned: int = 0
    unsigned_since: datetime | None = None


async def coverage_of(prover: Prover, records: Sequence[Record], *, thorough: bool) -> Coverage:
    if not thorough and _spans_about(records) > QUICK_SPANS_MAX:
        return Coverage("put_off")
    try:
        async with asyncio.timeout(THOROUGH_SECONDS if thorough else QUICK_SECONDS):
            return await _compare(prover, records)
    except Unsound as unsound:
        return Coverage("broken", f"The checkpoints cannot be trusted: {unsound.detail}.")
    except Refused as refusal:
        return Coverage("broken", str(refusal))
    except Unavailable as failure:
        return Coverage("unknown", f"Pehra cannot use {failure.part} now.")
    except TimeoutError:
        return Coverage("unknown", "The check took too long.")


async def _compare(prover: Prover, records: Sequence[Record]) -> Coverage:
    standing = await prover.checkpoints.standing()
    signed = [each for each in records if each.seq <= standing.head(each.writer).seq]
    unsigned = [each for each in records if each.seq > standing.head(each.writer).seq]
    if stray := next((each for each in unsigned if _is_stray(each, standing)), None):
        return Coverage("broken", f"Record {stray.seq} of writer {stray.writer} was not written by Pehra.")
    lines = (await prover.prove([each.body for each in signed]))["checkpoints"] if signed else []
    checkpoints = [read_signed(line.encode(), Checkpoint, is_trusted=True).said for line in lines]
    adopted = [span for each in checkpoints for span in each.spans if span.adopted]
    return Coverage(
        "matching",
        signed=len(signed),
        checkpoints=sorted(checkpoints, key=lambda each: each.number),
        adopted=sum(
            any(span.writer == each.writer and span.first <= each.seq <= span.last for span in adopted)
            for each in signed
        ),
        unsigned=len(unsigned),
        unsigned_since=min((each.at for each in unsigned), default=None),
    )


def _is_stray(record: Record, standing: Standing) -> bool:
    """No checkpoint will ever cover it."""
    return not standing.knows(record.writer) or record.seq > standing.ends.get(record.writer, record.seq)


def _spans_about(records: Sequence[Record]) -> int:
    return len({(each.writer, each.seq // SPAN_RECORDS_MAX, each.at.timestamp() // 60) for each in records})
