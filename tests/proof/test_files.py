"""Exports, checked with nothing but a key."""

import copy
import io
import json
from datetime import timedelta
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from typer.testing import CliRunner

from audit.offline import verify_file
from audit.record import next_link
from gateway.cli.main import app
from tests.proof.history import NOW, History

HISTORY = History().sign(a=3, b=2).sign(a=1).rotate().sign(b=2, c=1)
LINES = HISTORY.export()
KEY = HISTORY.keys[-1]


def joined(lines):
    return b"".join(line + b"\n" for line in lines)


def check(content, key=KEY, copies=None):
    content = content if isinstance(content, bytes) else joined(content)
    return verify_file(io.BufferedReader(io.BytesIO(content)), key, copies)


@pytest.mark.parametrize("key", HISTORY.keys, ids=["old", "new"])
def test_an_honest_export_verifies_with_any_key_of_the_line(key):
    found = check(LINES, key)

    assert (found.ok, found.records, found.checkpoint) == (True, 9, 5)


def test_no_line_can_be_deleted_repeated_moved_or_cut_off():
    places = range(len(LINES))
    changed = [LINES[:n] + LINES[n + 1 :] for n in places] + [LINES[:n] for n in places]
    for n in places:
        rest = LINES[:n] + LINES[n + 1 :]
        changed += [[*LINES[:to], LINES[n], *LINES[to:]] for to in range(len(LINES) + 1)]
        changed += [[*rest[:to], LINES[n], *rest[to:]] for to in places if to != n]

    assert [lines for lines in changed if check(lines).ok] == []


def test_no_byte_can_be_changed_or_cut_off():
    history = History().sign(a=2)
    whole, key = joined(history.export()), history.keys[0]
    places = range(len(whole) - 1)
    changed = [whole[:n] + bytes([whole[n] ^ bit]) + whole[n + 1 :] for n in places for bit in (1, 32)]

    assert check(whole, key).ok
    assert [each for each in (*changed, *(whole[:n] for n in places)) if check(each, key).ok] == []


@pytest.mark.parametrize(
    ("change", "line", "seq", "words"),
    [
        (lambda lines: lines.insert(3, lines.pop(3).replace(b"1500", b"1501")), 4, 2, "was altered"),
        (lambda lines: lines.pop(3), 4, 2, "is missing"),
        (lambda lines: lines.insert(3, lines.pop(4)), 4, 2, "is missing"),
        (lambda lines: lines.insert(3, lines[2]), 4, 1, "repeated"),
        (lambda lines: lines.__delitem__(slice(4, None)), 5, 3, "cut short"),
    ],
)
def test_the_first_bad_record_is_named(change, line, seq, words):
    change(lines := list(LINES))
    bad = check(lines).first_bad

    assert (bad.line, bad.writer, bad.seq) == (line, "a", seq)
    assert words in bad.problem


def test_an_edit_with_a_fitting_hash_is_caught_by_the_checkpoint():
    before, body = json.loads(LINES[-3])["hash"], LINES[-2][84:-1].replace(b"1500", b"1501")
    forged = b'{"hash":"%s","record":%s}' % (next_link(bytes.fromhex(before), body).hex().encode(), body)

    assert "given a new hash" in check([*LINES[:-2], forged, LINES[-1]]).first_bad.problem


@pytest.mark.parametrize(
    "resave",
    [
        lambda whole: whole.replace(b"\n", b"\r\n"),
        lambda whole: b"\xef\xbb\xbf" + whole,
        lambda whole: whole.rstrip(),
        lambda whole: whole + b"\n\r\n\n",
    ],
)
def test_a_file_saved_again_verifies_the_same(resave):
    assert check(resave(joined(LINES))) == check(LINES)


def test_utf_16_is_named_as_the_cause():
    assert "UTF-16" in check(joined(LINES).decode().encode("utf-16")).summary


def test_a_history_that_only_claims_the_key_fails():
    forged = History().sign(a=1)
    forged.keys.append(KEY)

    assert "signed none" in check(forged.export()).summary


def test_a_key_that_was_not_endorsed_can_neither_go_on_nor_cut_short():
    seized = copy.deepcopy(HISTORY).seize(Ed25519PrivateKey.generate())

    assert "header does not belong" in check(seized.export()).summary
    assert "does not follow" in check(seized.sign(a=1).export()).summary


def test_a_stolen_old_key_forges_nothing_for_one_who_holds_the_new():
    honest = History().sign(a=1)
    thief = copy.deepcopy(honest).sign(a=1)
    new_key = honest.rotate().key
    thief.sign(next_key=new_key).keys.append(honest.keys[-1])

    assert not check(thief.export(), honest.keys[-1]).ok
    assert not check([honest.export()[0], *thief.lines[:-1], *honest.lines[-1:]], honest.keys[-1]).ok


def test_copies_show_up_an_operator_who_signs_again_or_cuts_back(tmp_path):
    honest = History().sign(a=1)
    rewritten, cut = copy.deepcopy(honest).sign(a=2, price=1), copy.deepcopy(honest)
    (tmp_path / "kept.jsonl").write_bytes(joined(each.line for each in honest.sign(a=2).checkpoints))
    key, later = honest.keys[0], NOW + timedelta(hours=1)

    assert check(rewritten.export(), key).ok
    assert "confirm 2 of its 2" in check(honest.export(), key, tmp_path).summary
    assert "differs from its copy" in check(rewritten.export(), key, tmp_path).first_bad.problem
    assert "cut back" in check(cut.export(later), key, tmp_path).first_bad.problem
    assert "later records are not in it" in check(cut.export(), key, tmp_path).summary


def test_an_empty_folder_of_copies_confirms_nothing(tmp_path):
    assert not check(LINES, copies=tmp_path).ok


def test_even_the_keys_holder_cannot_call_young_records_expired():
    history = History().sign(a=1).sign(expired_before=NOW + timedelta(days=1))
    lines = [line for line in history.export() if not line.startswith(b'{"hash"')]

    assert "under five years" in check(lines, history.keys[0]).summary


def test_the_command_takes_the_key_as_text_or_a_file_and_names_what_is_wrong(tmp_path):
    good, bad, key = tmp_path / "good", tmp_path / "bad", tmp_path / "key"
    good.write_bytes(joined(LINES))
    bad.write_bytes(joined(LINES[:3] + LINES[4:]))
    key.write_text(f"\ufeff{KEY}\r\n")

    def run(*arguments):
        result = CliRunner().invoke(app, ["audit", "verify", *map(str, arguments)])
        return result.exit_code, result.output

    assert [run(good, "--public-key", given)[0] for given in (KEY, KEY.upper(), key)] == [0, 0, 0]
    assert run(bad, "--public-key", KEY) == (
        1,
        "Verification failed at line 4: record 2 of writer a is missing (seq 2).\n",
    )
    assert "not signed by that key" in run(good, "--public-key", sha256().hexdigest())[1]
    assert "64 hexadecimal digits" in run(good, "--public-key", "nonsense")[1]
    assert "Cannot read" in run(tmp_path / "absent", "--public-key", KEY)[1]
    assert run(good)[0] == 2
