"""A signed history made in memory, by whoever holds the keys."""

import json
from datetime import UTC, datetime
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.checkpoint import ORIGIN, Checkpoint
from audit.cutting import Cutter
from audit.export import Header
from audit.instants import EPOCH, to_us
from audit.record import Chain, Entry, Mark, mark_of
from audit.signed import public_text, sign

NOW = datetime(2027, 1, 4, 4, tzinfo=UTC)


def rows_of(chain, count, at=NOW, price=1500):
    return [chain.seal(Entry("note", at, {"price": price}, symbol="M&M")) for _ in range(count)]


def start_of(writer):
    return Mark(EPOCH, writer, 0, ORIGIN)


def surveyed(rows):
    """As ClickHouse reports them."""
    marks = ((mark_of(row), sha256(json.loads(row)["body"].encode()).hexdigest()) for row in rows)
    return [f"{mark.seq} {to_us(mark.at)} {mark.hash} {digest} ".encode() for mark, digest in marks]


class History:
    def __init__(self):
        self.key = Ed25519PrivateKey.generate()
        self.keys = [public_text(self.key)]
        self.checkpoints = []
        self.lines = []
        self._chains = {}
        self._heads = {}

    def sign(self, next_key=None, expired_before=None, price=1500, **counts):
        spans, records = [], []
        for writer, count in counts.items():
            rows = rows_of(self._chains.setdefault(writer, Chain(writer)), count, price=price)
            head, self._heads[writer] = self._heads.get(writer, start_of(writer)), mark_of(rows[-1])
            spans += Cutter(head).feed(surveyed(rows)).spans_to(self._heads[writer])
            records += [
                '{{"hash":"{hash}","record":{body}}}'.format(**json.loads(row)).encode() for row in rows
            ]
        said = Checkpoint(
            **self.common(),
            number=len(self.checkpoints) + 1,
            previous=self.checkpoints[-1].digest if self.checkpoints else ORIGIN,
            spans=spans,
            next_key=public_text(next_key or self.key),
            expired_before=expired_before,
        )
        self.checkpoints.append(sign(said, self.key))
        self.lines += [self.checkpoints[-1].line, *records]
        return self

    def rotate(self):
        key = Ed25519PrivateKey.generate()
        return self.sign(next_key=key).seize(key).sign()

    def seize(self, key):
        self.key = key
        self.keys.append(public_text(key))
        return self

    def common(self, at=NOW):
        return {"install_id": "install", "key": public_text(self.key), "at": at}

    def export(self, at=NOW):
        last = self.checkpoints[-1]
        header = Header(
            **self.common(at),
            checkpoint=last.said.number,
            digest=last.digest,
            keys=self.keys,
            expired_before=last.said.expired_before,
        )
        return [sign(header, self.key).line, *self.lines]
