"""Ties the loading of a file to the preview that someone saw."""

import asyncio
import hashlib
from pathlib import Path

import msgspec

from gateway.ids import digest_of
from gateway.journal.records import Origin
from gateway.reference.loader import Loader, Upload
from gateway.reference.staging import Preview
from gateway.refusals import CONFLICT, Refused


async def load_as_previewed(
    loader: Loader, origin: Origin, upload: Upload, expect: str
) -> tuple[Preview, str]:
    """A preview gives the plan that a load must then `expect`: a digest of the file and all it was judged by."""
    content = await asyncio.to_thread(_hash_of, upload.path)
    directory = loader.directory
    await directory.refresh()
    stored = sorted((*key, each.date, each.sha256) for key, each in directory.datasets.items())
    asked = content, upload.name, upload.symbol, upload.allow_shrink
    plan = digest_of(msgspec.json.encode([asked, directory.today().date, stored]))
    if not upload.preview_only and plan != expect:
        message = (
            "The file, its options or the loaded data have changed since that preview. Preview it again."
        )
        raise Refused(CONFLICT.because(message, "expect"))
    return await loader.load(origin, upload), plan


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
