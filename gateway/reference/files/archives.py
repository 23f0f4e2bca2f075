"""Taking a file out of a zip or gzip archive."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath

from gateway.reference.files import limits
from gateway.reference.records import Unreadable

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_IS_WORKBOOK = "this is a spreadsheet workbook; save the sheet as CSV UTF-8 and load that"


def unpack(content: bytes) -> bytes:
    _check_size(len(content))
    if content.startswith(_OLD_WORKBOOK):
        raise Unreadable(_IS_WORKBOOK)
    if not content.startswith((*_ZIP, _GZIP)):
        return content
    try:
        unpacked = _gunzip(content) if content.startswith(_GZIP) else _unzip(content)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise Unreadable(f"the archive is damaged, cut off or locked ({error}); download it again") from None
    _check_size(len(unpacked))
    if unpacked.startswith((*_ZIP, _GZIP)):
        raise Unreadable("the archive holds another archive or a workbook; unpack it first")
    return unpacked


def _gunzip(content: bytes) -> bytes:
    with gzip.open(io.BytesIO(content)) as stream:
        return stream.read(limits.UNPACKED_BYTES_MAX + 1)


def _unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            raise Unreadable(_IS_WORKBOOK)
        members = [member for member in archive.infolist() if _is_data(member)]
        if len(members) != 1:
            raise Unreadable(f"the archive holds {len(members)} files; it must hold exactly one")
        _check_size(members[0].file_size)
        # The library cannot bound the output of the other methods.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("the archive uses an unusual compression method; unpack it first")
        with archive.open(members[0]) as stream:
            return stream.read(members[0].file_size + 1)


def _is_data(member: zipfile.ZipInfo) -> bool:
    """macOS adds hidden files to the archives that it makes."""
    return not member.filename.endswith("/") and not PurePosixPath(member.filename).name.startswith(".")


def _check_size(size: int) -> None:
    if size > limits.UNPACKED_BYTES_MAX:
        raise Unreadable(f"the file is over the limit of {limits.UNPACKED_BYTES_MAX:,} bytes unpacked")
