"""Reads and saves the files that hold keys' secrets and tokens."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import typer

from gateway.cli.remote import Remote, fail

SECRET_BYTES_MAX = 4_096

Out = Annotated[
    Path | None, typer.Option(help="Save the secret in this file, with mode 600, and do not show it.")
]


def private_remote(data_dir: Path | None, role: str) -> Remote:
    from gateway.cli.signing_in import for_secrets

    return for_secrets(Remote(data_dir, role))


def secret_in(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as opened:
            return opened.read(SECRET_BYTES_MAX).strip()
    except (OSError, ValueError) as error:
        fail(f"Cannot read {file} ({type(error).__name__}).")


@contextmanager
def keeping(out: Path | None) -> Iterator[Callable[[str], object]]:
    """Checks the place first, since a secret that cannot be saved is not shown again."""
    if out is None:
        yield lambda _: None
        return
    try:
        if out.exists() and not _holds_a_token(out):
            fail(f"{out} holds something other than a token. Choose another name.")
        with NamedTemporaryFile("w", encoding="utf-8", dir=out.parent, prefix=f".{out.name}.") as draft:
            yield lambda secret: draft.write(f"{secret}\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, whole := Path(f"{draft.name}.whole"))
            whole.replace(out)
    except OSError as error:
        fail(f"Cannot write {out}: {error.strerror}.")


def _holds_a_token(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size > SECRET_BYTES_MAX:
        return False
    words = file.read_bytes().split()
    return len(words) <= 1 and all(word.startswith(b"pehra_") for word in words)
