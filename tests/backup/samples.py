"""Small backups of database revision 1, put together without a gateway."""

import random
from datetime import UTC, datetime

import msgspec

from audit.record import Chain, Entry
from gateway.backup import locks
from gateway.backup.manifest import Head, Manifest, TableCopy
from gateway.backup.packer import Packer

AT = datetime(2027, 1, 4, 5, tzinfo=UTC)
KEYS = locks.new_key_pair()
SECRET = "s" * 40
TABLES = {
    "install": (["id", "demo", "key_fingerprint", "journal_lost_before_ms"], "install1\tf\tprint\t0\n"),
    "revisions": (["section", "count"], "clients\t7\n"),
    "clients": (["id", "status", "segments"], "C1\tactive\t{equity}\n"),
    "broker_logins": (["client_id", "id", "sealed", "expires_ms"], "C1\tlogin1\tsealed\t\\N\n"),
}


def journal_rows(count):
    """They do not compress, so a few fill several of the encryption's chunks."""
    chain, noise = Chain("w1"), random.Random(1)
    return [chain.seal(Entry("note", AT, noise.randbytes(20_000).hex())) for _ in range(count)]


def parts_of(rows, head=None, **changes):
    head = head or len(rows)
    tables = [TableCopy(name, columns, 1) for name, (columns, _) in TABLES.items()]
    manifest = Manifest(
        1, "backup1", "install1", False, "0", "policy1", AT, "1", tables, [Head("w1", head, 0, head)]
    )
    return {
        "manifest.json": msgspec.json.encode(msgspec.structs.replace(manifest, **changes)),
        "keys/secret": SECRET.encode(),
        "journal/1": b"".join(rows),
        **{f"database/{name}/1": content.encode() for name, (_, content) in TABLES.items()},
        "end": b"",
    }


def packed(parts):
    packer = Packer([KEYS.recipient], 0)
    return b"".join([*(packer.add(*part) for part in parts.items()), packer.finish()])
