"""Verifies a file with nothing but a public key: an export, a proof, or a case file that holds a proof."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from html.parser import HTMLParser
from io import BufferedReader
from pathlib import Path

import msgspec

from audit.case_proof import CaseProof, verify_case
from audit.export import verify_export
from audit.findings import Findings, failed
from audit.lines import numbered_lines
from audit.signed import SIGNED_START
from audit.verify import BrokenChain

CASE_BYTES_MAX = 64 * 1024 * 1024
PROOF_ID = "pehra-proof"

_ONLY_RECORDS = "Only the records in the embedded proof are vouched for, not the prose around them."


class _CaseFile(msgspec.Struct):
    proof: CaseProof | None = None


def verify_file(stream: BufferedReader, key: str, copies: Path | None = None) -> Findings:
    start = stream.peek(100).removeprefix(BOM_UTF8)
    try:
        if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise BrokenChain("the file was saved again as UTF-16. Use the original, or convert it to UTF-8")
        if not start or start.startswith((SIGNED_START, b'{"hash":')):
            return verify_export(numbered_lines(stream), key, copies)
        return _verify_case_file(stream.read(CASE_BYTES_MAX + 1).removeprefix(BOM_UTF8), key, copies)
    except BrokenChain as broken:
        return failed(broken)


def _verify_case_file(content: bytes, key: str, copies: Path | None) -> Findings:
    try:
        if len(content) > CASE_BYTES_MAX:
            raise ValueError("it is over 64 MB")
        proof, is_embedded = _proof_in(content)
    except (ValueError, RecursionError) as error:
        raise BrokenChain(f"line 1 is no export's header, and the file is no proof ({error})") from None
    found = verify_case(proof, key, copies)
    return (
        msgspec.structs.replace(found, summary=f"{found.summary} {_ONLY_RECORDS}") if is_embedded else found
    )


def _proof_in(content: bytes) -> tuple[CaseProof, bool]:
    if content.lstrip().startswith(b"<"):
        page = _Page()
        page.feed(content.decode())
        if len(page.proofs) != 1:
            raise ValueError(f"the page has {len(page.proofs)} scripts with the ID {PROOF_ID}")
        return msgspec.json.decode(page.proofs[0], type=CaseProof), True
    if proof := msgspec.json.decode(content, type=_CaseFile).proof:
        return proof, True
    return msgspec.json.decode(content, type=CaseProof), False


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.proofs: list[str] = []
        self._is_inside = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_inside = tag == "script" and ("id", PROOF_ID) in attrs
        if self._is_inside:
            self.proofs.append("")

    def handle_endtag(self, tag: str) -> None:
        self._is_inside = False

    def handle_data(self, data: str) -> None:
        if self._is_inside:
            self.proofs[-1] += data
