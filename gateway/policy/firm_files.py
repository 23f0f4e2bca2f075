"""The files of a firm's own controls, before OPA sees them: their names, number and size."""

import os
import re
from pathlib import Path

from gateway.errors import CannotStart

FILES_MAX = 100
FILE_BYTES_MAX = 256 * 1024
TOTAL_BYTES_MAX = 512 * 1024
_NAME_CHARACTERS_MAX = 200
_NAME = re.compile(r"([A-Za-z0-9_][A-Za-z0-9_-]*/)*[A-Za-z0-9_][A-Za-z0-9_-]*\.rego")


class PackBroken(CannotStart):
    """A firm's controls cannot be used. The message names the file and line, where there is one."""


def is_test(name: str) -> bool:
    return name.endswith("_test.rego")


def read_folder(path: Path) -> dict[str, str]:
    """Every `.rego` file under `path`, tests included, by relative name. Hidden ones are left out."""
    sources: dict[str, str] = {}
    for parent, folders, names in os.walk(path, onerror=_refuse_folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if links := [name for name in folders if Path(parent, name).is_symlink()]:
            raise PackBroken(f"{links[0]}: a link to a folder is not followed. Copy its files in.")
        for file in (Path(parent, name) for name in sorted(names)):
            if file.suffix.lower() == ".rego" and not file.name.startswith("."):
                name = file.relative_to(path).as_posix()
                sources[name] = _read(file, name)
                check_files(sources)
    if not sources:
        # No sources means no firm controls, which a mistyped path must not bring about.
        raise PackBroken(f"{path} holds no .rego files.")
    return sources


def check_files(sources: dict[str, str]) -> None:
    """Names may come over HTTP, and become paths in a scratch folder."""
    if len(sources) > FILES_MAX:
        raise PackBroken(f"There are more than {FILES_MAX} .rego files.")
    seen = set()
    total = 0
    for name, source in sources.items():
        if len(name) > _NAME_CHARACTERS_MAX or not _NAME.fullmatch(name):
            raise PackBroken(
                f"{name[:_NAME_CHARACTERS_MAX]!r}: a file's name must be a short relative path of letters, "
                "digits, _ and -, ending in .rego."
            )
        if name.lower() in seen:
            raise PackBroken(f"{name}: another file has the same name but for letter case.")
        seen.add(name.lower())
        total += _size(name, source)
    if total > TOTAL_BYTES_MAX:
        raise PackBroken(f"The files are larger than {TOTAL_BYTES_MAX} bytes in all.")


def _size(name: str, source: str) -> int:
    try:
        size = len(source.encode())
    except UnicodeEncodeError:
        raise PackBroken(f"{name}: the file is not UTF-8 text.") from None
    if size > FILE_BYTES_MAX:
        raise PackBroken(f"{name}: the file is larger than {FILE_BYTES_MAX} bytes.")
    if "\0" in source:
        raise PackBroken(f"{name}: the file is not UTF-8 text.")
    return size


def _read(file: Path, name: str) -> str:
    try:
        if not file.is_file():
            raise PackBroken(f"{name}: this is not an ordinary file.")
        if file.stat().st_size > FILE_BYTES_MAX:
            raise PackBroken(f"{name}: the file is larger than {FILE_BYTES_MAX} bytes.")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PackBroken(f"{name}: the file is not UTF-8 text.") from None
    except OSError as error:
        raise PackBroken(f"{name}: {error.strerror}.") from error


def _refuse_folder(error: OSError) -> None:
    raise PackBroken(f"{error.filename}: {error.strerror}.") from error
