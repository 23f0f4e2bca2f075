"""Adds months of history to a stopped gateway's journal: `python -m benchmarks.past FOLDER RECORDS`.

Each order or denial that the journal really holds is told again and again, under other IDs, clients, symbols
and times. It prints each writer's mark, and samples of what can be looked up.
"""

import asyncio
import itertools
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from audit.instants import to_us
from audit.query import Filter, JournalReader
from audit.record import Chain, Entry
from audit.store import READER_SETTINGS, WRITER_SETTINGS, Connection

DAYS = 120
CLIENTS = 2_000
SYMBOLS = 300
# Older than anything that a rebuild of the book reads.
AGE = timedelta(days=10)
SESSION_MS = 22_500_000
BATCH_ROWS = 20_000
SAMPLES = 200
# Used once, on the first day, so that a search has to go through everything to find it.
RARE = "RARE"

_VARYING = re.compile(
    rb'(?<![0-9a-z])(?:(?P<id>[0-9a-f]{32})|(?P<tag>[0-9a-f]{18})|(?P<number>\d{15,16})(?=[\\"])'
    rb"|(?P<client>DEMO\d+)|(?P<key>demo-agent\d*)|(?P<symbol>INFY|SAIL))(?![0-9A-Za-z])"
    rb'|(?<=_ms":)(?P<ms>\d{13})|(?<="day":")(?P<day>[-\d]{10})|(?<="strategy_id":")(?P<strategy>\w+)'
)


class _Told(Entry):
    data: msgspec.Raw


_decode = msgspec.json.Decoder(list[_Told]).decode


class Story:
    """One order's records, or one denial, with a blank for all that varies."""

    def __init__(self, bodies: list[bytes]) -> None:
        self._blanks: dict[bytes, tuple[bytes, str]] = {}
        text = b"[%s]" % b",".join(re.sub(rb'"format".*?"kind"', b'"kind"', body, count=1) for body in bodies)
        text = _VARYING.sub(self._blank, text.replace(b"%", b"%%"))
        for trade_id in set(re.findall(rb'"trade_id":"([^"]+)"', text)):
            text = text.replace(b'"%s"' % trade_id, b'"%s"' % self._named(trade_id, "trade"))
        self._text = text

    def tell(self, draw: random.Random, at: datetime, serial: int, given: dict[str, bytes]) -> list[_Told]:
        at_ms, date = to_us(at) // 1_000, at.strftime("%y%m%d").encode()
        values = {}
        for number, (was, (name, kind)) in enumerate(self._blanks.items()):
            if kind == "id":
                values[name] = b"%012x%020x" % (at_ms, draw.getrandbits(80))
            elif kind == "tag":
                values[name] = b"%018x" % draw.getrandbits(72)
            elif kind == "number":
                values[name] = b"%s%s%09d" % (b"1" * (len(was) - 15), date, serial)
            else:
                # Trade numbers start again each day, as an exchange's do.
                values[name] = given.get(kind) or b"%d" % (at_ms + number if kind == "ms" else serial)
        entries = _decode(self._text % values)
        for step, entry in enumerate(entries):
            entry.at = at + timedelta(microseconds=step)
        return entries

    def _blank(self, found: re.Match[bytes]) -> bytes:
        return self._named(found[0], str(found.lastgroup))

    def _named(self, was: bytes, kind: str) -> bytes:
        return b"%%(%s)s" % self._blanks.setdefault(was, (b"%d" % len(self._blanks), kind))[0]


@dataclass
class Past:
    stories: list[Story]
    start: _Told
    records: int
    marks: list[dict[str, object]] = field(default_factory=list)
    samples: list[dict[str, Any]] = field(default_factory=list)
    decisions: int = 0
    _draw: random.Random = field(default_factory=lambda: random.Random(1))

    def rows(self) -> Iterator[bytes]:
        """A writer for each day, which spreads its share over the trading session."""
        last = (datetime.now(UTC) - AGE).replace(hour=3, minute=45, second=0, microsecond=0)
        for days_back in reversed(range(DAYS)):
            yield from self._day(last - timedelta(days=days_back), self.records // DAYS)

    def _day(self, opens: datetime, share: int) -> Iterator[bytes]:
        chain = Chain(f"{to_us(opens) // 1_000:012x}{self._draw.getrandbits(80):020x}")
        self.start.at = last_at = opens
        yield chain.seal(self.start)
        for serial in itertools.count(1):
            at = opens + timedelta(milliseconds=SESSION_MS * chain.seq / share)
            entries = self._draw.choice(self.stories).tell(self._draw, at, serial, self._cast(at))
            yield from map(chain.seal, entries)
            self._note(entries)
            last_at = entries[-1].at
            if chain.seq >= share:
                break
        mark = {"writer": chain.writer, "at_us": to_us(last_at), "seq": chain.seq, "hash": chain.link.hex()}
        self.marks.append(mark)

    def _cast(self, at: datetime) -> dict[str, bytes]:
        """A few clients and symbols make most of the orders."""
        client, symbol = (int(count ** self._draw.random()) for count in (CLIENTS, SYMBOLS))
        cast = {
            "client": b"C%05d" % client,
            "key": b"key-%05d" % client,
            "symbol": b"SHARE%d" % symbol,
            "strategy": b"strategy%d" % (client % 50),
        }
        return (cast if self.decisions else dict.fromkeys(cast, RARE.encode())) | {
            "day": str(at.date()).encode()
        }

    def _note(self, entries: list[_Told]) -> None:
        self.decisions += sum(entry.kind == "decision" for entry in entries)
        if self._draw.random() < SAMPLES * len(entries) / self.records and entries[-1].kind == "order_update":
            row = msgspec.json.decode(entries[-1].data)["row"]
            sample = {name: row.get(name) for name in ("order_id", "broker_order_id", "exchange_order_id")}
            sample["decision_id"] = entries[0].decision_id
            if all(sample.values()):
                self.samples.append(sample)


async def add_past(folder: str, records: int) -> Past:
    writing, reading = (
        Connection(f"chdb://{folder}", each, 60) for each in (WRITER_SETTINGS, READER_SETTINGS)
    )
    reader, told = JournalReader(reading), defaultdict(list)
    async for bodies in reader.scan(Filter(["decision", "outcome", "order_update"])):
        for body in bodies:
            record = msgspec.json.decode(body)
            told[record.get("order_id") or record["decision_id"]].append(body)
    starts, _ = await reader.page(Filter(["writer_started"]), 1)
    past = Past(list(map(Story, told.values())), _decode(b"[%s]" % starts[0])[0], records)
    rows, inserting = past.rows(), writing.create_table()
    # Each batch is made while the one before it is inserted.
    while batch := b"".join(itertools.islice(rows, BATCH_ROWS)):
        await inserting
        inserting = writing.insert(batch)
    await inserting
    return past


async def main(folder: str, records: int) -> None:
    past = await add_past(folder, records)
    sizes = JournalReader(connection := Connection(f"chdb://{folder}", READER_SETTINGS, 600))
    while await sizes.select(["table"], "SELECT table FROM system.merges", {}):
        await asyncio.sleep(0.5)
    (size,) = await sizes.select(
        ["records", "bytes"],
        "SELECT sum(rows) AS records, sum(bytes_on_disk) AS bytes FROM system.parts WHERE active",
        {},
    )
    await connection.close()
    made = {"marks": past.marks, "samples": past.samples, "decisions": past.decisions}
    print(msgspec.json.encode(made | msgspec.json.decode(size)).decode())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
