"""The style sheet, the script and the icon, each under an address that changes with its content."""

import hashlib
from functools import cache
from importlib.resources import files

from gateway.console.cookies import ROOT

MEDIA_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@cache
def content_of(name: str) -> bytes:
    """The style sheet is joined from one file for each group of pages, in order of their names."""
    folder = files("gateway.console") / "static"
    if name != "console.css":
        return (folder / name).read_bytes()
    sheets = sorted(
        (each for each in folder.iterdir() if each.name.endswith(".css")), key=lambda each: each.name
    )
    return b"\n".join(sheet.read_bytes() for sheet in sheets)


@cache
def url_of(name: str) -> str:
    return f"{ROOT}/static/{name}?v={hashlib.sha256(content_of(name)).hexdigest()[:12]}"
