"""What `pehra restore` says of a file that is damaged, cut, incomplete or locked."""

import io
import json
import re
import tarfile

import pyrage
import pytest
from typer.testing import CliRunner

from gateway.backup import locks, reader
from gateway.backup.envelope import Envelope
from gateway.cli.main import app
from gateway.errors import CannotStart
from gateway.services.folder import UNFINISHED_RESTORE_NAME, DataFolder
from tests.backup.samples import KEYS, journal_rows, packed, parts_of

ROWS = journal_rows(12)
WHOLE = packed(parts_of(ROWS))
PASSPHRASE = "चार शब्द and some more"


@pytest.fixture
def run(tmp_path):
    def run(content, *words, key=KEYS.secret, passphrase=None):
        (tmp_path / "backup").write_bytes(content)
        (tmp_path / "key").write_text(f"# A comment\n{key}\n")
        how = () if passphrase else ("--identity", tmp_path / "key")
        command = map(str, ("restore", tmp_path / "backup", *how, *(words or ["--check"])))
        return CliRunner().invoke(
            app, list(command), env={"PEHRA_BACKUP_PASSPHRASE": passphrase}, catch_exceptions=False
        )

    return run


def refusal(result):
    assert result.exit_code == 1, result.output
    return result.stderr


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_a_backup_is_a_tar_file_under_age_and_checks_as_whole(run):
    plain = pyrage.decrypt(WHOLE, locks.identities_in(KEYS.secret))

    with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
        assert archive.getnames() == list(parts_of(ROWS))
    assert json.loads(run(WHOLE, "--check", "--json").stdout)["journal_rows"] == len(ROWS)


@pytest.mark.parametrize("at", [1_000, 70_000, 200_000])
def test_damage_is_reported_with_its_place_and_nothing_is_made(run, tmp_path, at):
    said = refusal(run(flipped(WHOLE, at), "--data-dir", tmp_path / "new"))
    first, last = (int(each.replace(",", "")) for each in re.search(r"bytes (\S+) and (\S+),", said).groups())

    assert first <= at < last <= first + 66_000
    assert not (tmp_path / "new").exists()


def test_a_cut_anywhere_is_reported(run):
    chunks_at = WHOLE.index(b"\n", WHOLE.index(b"\n--- ") + 1) + 17
    for size in (30, chunks_at - 1, chunks_at, chunks_at + 65_552, 100_000, len(WHOLE) - 1):
        assert "cut short" in refusal(run(WHOLE[:size])), size
    assert "damaged" in refusal(run(WHOLE + b"more"))
    for other in (b"", b"symbol,price\n"):
        assert "not a Pehra backup" in refusal(run(other))


def test_a_wrong_key_or_passphrase_is_told_from_damage(run):
    line = locks.first_line(locks.lock(KEYS.secret, PASSPHRASE).encode())

    assert "is whole" in run(line + WHOLE, passphrase=PASSPHRASE).stdout
    assert refusal(run(line + WHOLE, passphrase="another passphrase")) == "The passphrase is wrong.\n"
    for at in (3, 30, 150, len(line) - 1):
        assert "in its first line" in refusal(run(flipped(line, at) + WHOLE, passphrase=PASSPHRASE))
    assert "not encrypted to this key" in refusal(run(WHOLE, key=locks.new_key_pair().secret))
    assert "--identity" in refusal(run(WHOLE, passphrase=PASSPHRASE))
    assert "should hold an age secret key" in refusal(run(WHOLE, key="nonsense"))


@pytest.mark.parametrize(
    ("absent", "said"),
    [
        ("manifest.json", "manifest"),
        ("keys/secret", "keys/secret"),
        ("journal/1", "0 of the 12 records of writer w1"),
        ("database/clients/1", "0 of the 1 rows of the table clients"),
        ("end", "'end'"),
    ],
)
def test_a_backup_that_decrypts_but_lacks_a_part_is_refused(run, absent, said):
    parts = {name: content for name, content in parts_of(ROWS).items() if name != absent}

    assert said in refusal(run(packed(parts)))


@pytest.mark.parametrize("newer", [{"format": 2}, {"database_revision": "9999"}])
def test_a_newer_backup_is_refused(run, newer):
    assert "newer Pehra" in refusal(run(packed(parts_of(ROWS, **newer))))


def test_a_row_beyond_its_writers_head_is_left_out_since_a_hole_may_come_before_it(tmp_path):
    (tmp_path / "backup").write_bytes(packed(parts_of([*ROWS[:3], ROWS[4]], head=3)))
    parts = dict(reader.parts_of(Envelope(tmp_path / "backup", KEYS.secret, input)))

    assert parts["journal"] == b"".join(ROWS[:3])


def test_a_folder_that_holds_anything_is_left_alone(run, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/secret.key").write_text("mine")

    assert "never overwrites" in refusal(run(WHOLE, "--data-dir", tmp_path / "used"))
    assert [(each.name, each.read_text()) for each in (tmp_path / "used").iterdir()] == [
        ("secret.key", "mine")
    ]


def test_no_gateway_starts_on_a_restore_that_crashed(tmp_path):
    (tmp_path / UNFINISHED_RESTORE_NAME).touch()

    with pytest.raises(CannotStart, match="did not finish"), DataFolder(tmp_path):
        pass
