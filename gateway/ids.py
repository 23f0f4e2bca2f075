"""Identifiers."""

import hashlib
import os
import time


def new_id() -> str:
    """32 hexadecimal digits that sort by time. The last 20 are random."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
