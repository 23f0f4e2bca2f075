"""A verifier that follows docs/proof.md, and imports nothing of Pehra."""

import json
import re
from datetime import datetime, timedelta
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

ZEROS = "0" * 64
time = datetime.fromisoformat


def statement(line, kind):
    signature, text = re.fullmatch(rb'\{"signature":"([0-9a-f]{128})","signed":(.*)\}', line).groups()
    said = json.loads(text)
    Ed25519PublicKey.from_public_bytes(bytes.fromhex(said["key"])).verify(
        bytes.fromhex(signature.decode()), text
    )
    assert (said["type"], said["format"]) == (kind, 1)
    return said | {"own_digest": sha256(text).hexdigest()}


def join(left, right):
    return sha256(b"\x01" + left + right).digest()


def check_span(span, lines):
    link, level = bytes.fromhex(span["after"]), []
    for _ in range(span["first"], span["last"] + 1):
        claimed, body = re.fullmatch(rb'\{"hash":"(\w{64})","record":(.*)\}', next(lines)).groups()
        level.append(sha256(body).digest())
        link = sha256(link + level[-1]).digest()
        assert link.hex() == claimed.decode()
    while len(level) > 1:
        level = [join(*level[n : n + 2]) if n + 1 < len(level) else level[n] for n in range(0, len(level), 2)]
    assert link.hex() == span["link"]
    assert span["root"] in (None, level[0].hex())
    return span["last"] - span["first"] + 1


def check_export(content, trusted):
    """Returns the number of records. A stated loss fails it."""
    lines = iter(content.splitlines())
    header = statement(next(lines), "export")
    last, heads, keys, count = None, {}, set(), 0
    for number in range(1, header["checkpoint"] + 1):
        said = statement(next(lines), "checkpoint")
        follows = (last["own_digest"], last["next_key"]) if last else (ZEROS, said["key"])
        assert (said["number"], said["previous"], said["key"]) == (number, *follows)
        if said["expired_before"]:
            assert time(said["at"]) - time(said["expired_before"]) >= timedelta(days=5 * 365)
        for span in said["spans"]:
            assert (span["first"] - 1, span["after"]) == heads.get(span["writer"], (0, ZEROS))
            heads[span["writer"]] = span["last"], span["link"]
            if not header["expired_before"] or time(span["latest"]) >= time(header["expired_before"]):
                count += check_span(span, lines)
        last = said
        keys.add(said["key"])
    assert next(lines, None) is None
    assert (header["digest"], header["key"]) == (last["own_digest"], last["next_key"])
    assert header["expired_before"] == last["expired_before"]
    assert trusted in keys
    return count


def check_proof(proof, trusted):
    """Returns the records."""
    contents = statement(proof["contents"].encode(), "proof")
    for handover in (statement(line.encode(), "checkpoint") for line in proof["handovers"]):
        trusted = handover["next_key"] if handover["key"] == trusted else trusted
    assert trusted == contents["key"]
    checkpoints = [statement(line.encode(), "checkpoint") for line in proof["checkpoints"]]
    assert [said["own_digest"] for said in checkpoints] == contents["checkpoints"]
    assert [sha256(each["body"].encode()).hexdigest() for each in proof["records"]] == contents["records"]
    spans = [span for said in checkpoints for span in said["spans"]]
    for each in proof["records"]:
        record, path = json.loads(each["body"]), [bytes.fromhex(node) for node in each["path"]]
        (span,) = (
            s for s in spans if s["writer"] == record["writer"] and s["first"] <= record["seq"] <= s["last"]
        )
        node = sha256(each["body"].encode()).digest()
        index, top = record["seq"] - span["first"], span["last"] - span["first"]
        while top:
            if index % 2:
                node = join(path.pop(0), node)
            elif index < top:
                node = join(node, path.pop(0))
            index, top = index // 2, top // 2
        assert (node.hex(), path) == (span["root"], [])
    return [json.loads(each["body"]) for each in proof["records"]]
