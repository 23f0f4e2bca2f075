"""The journal's failures in the gateway's terms."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from audit.store import JournalDown
from gateway.errors import Unavailable


@contextmanager
def needing_journal() -> Iterator[None]:
    try:
        yield
    except JournalDown as error:
        raise Unavailable("journal", str(error)) from None
    except msgspec.DecodeError:
        raise Unavailable("journal", "a record could not be read") from None
