"""`python -m gateway.reference.files FILE` prints what a file holds. Equal records give equal digests."""

import hashlib
import sys
from pathlib import Path

import msgspec

from gateway.reference.files import read_file
from gateway.reference.records import Unreadable


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("usage: python -m gateway.reference.files FILE")
    path = Path(arguments[0])
    try:
        parsed = read_file(path.read_bytes(), path.name)
    except (OSError, Unreadable) as error:
        sys.exit(str(error))
    digest = hashlib.sha256(b"".join(sorted(map(msgspec.json.encode, parsed.records)))).hexdigest()[:16]
    sys.stdout.write(
        f"kind={parsed.kind} source={parsed.source} rows={parsed.rows} date={parsed.date} digest={digest}\n"
    )
    sys.stderr.writelines(f"note: {note}\n" for note in parsed.notes)


if __name__ == "__main__":
    main(sys.argv[1:])
