"""Where a command finds its gateway, and where it keeps a person's sign-in to it."""

import fcntl
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from gateway.ids import digest_of
from gateway.services.folder import LOCK_NAME, default_data_dir
from gateway.staff.files import GATEWAY_FILE, SIGN_IN_FILE


class Whereabouts(NamedTuple):
    url: str
    # One for each gateway, so that a token goes only to the one that gave it.
    sign_in_file: Path
    # These are known only of a gateway on this host.
    folder: Path | None = None
    certificate: str | None = None
    is_demo: bool = False


def at_url(url: str) -> Whereabouts:
    name = digest_of(os.fsencode(url.rstrip("/")))
    return Whereabouts(url, platformdirs.user_state_path("pehra-sign-ins") / f"{name}.json")


def folders_to_try(data_dir: Path | None) -> list[Path]:
    """A real gateway comes first, so that a kill never goes to a demo in its place."""
    given = data_dir or os.environ.get("PEHRA_DATA_DIR")
    return [Path(given).expanduser()] if given else [default_data_dir(), default_data_dir(demo=True)]


def in_folder(folder: Path) -> Whereabouts | None:
    found = read_object(folder / GATEWAY_FILE)
    if "url" not in found or not _is_held(folder):
        return None
    return Whereabouts(found["url"], folder / SIGN_IN_FILE, folder, found["certificate"], found["demo"])


def read_object(file: Path) -> dict[str, Any]:
    """Empty if there is none."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _is_held(folder: Path) -> bool:
    """A killed gateway leaves its file behind, and anyone could be listening on its port by now."""
    try:
        with (folder / LOCK_NAME).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
