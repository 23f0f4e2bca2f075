"""Every stored backup and export, opened by today's commands. `remake.py` makes them."""

import gzip
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.drill.calls import Calls
from gateway.drill.scratch import ScratchGateway
from tests.backup.commands import restore
from tests.stored.story import assert_is_evidence, assert_same_answers

FOLDERS = sorted(each.parent for each in Path(__file__).parent.glob("*/backup.age"))

pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def test_a_stored_export_verifies(folder, tmp_path):
    (tmp_path / "export").write_bytes(gzip.decompress((folder / "export.jsonl.gz").read_bytes()))
    words = [
        "audit",
        "verify",
        str(tmp_path / "export"),
        "--public-key",
        str(folder / "public.key"),
        "--json",
    ]
    verified = json.loads(CliRunner().invoke(app, words).stdout)

    assert (verified["ok"], verified["records"] > 40) == (True, True)


async def test_a_stored_backup_restores_to_the_same_answers(folder, tmp_path, http):
    gateway, said = (
        ScratchGateway(tmp_path),
        json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes())),
    )
    restored = restore(
        folder / "backup.age", "--identity", folder / "backup.key", "--data-dir", gateway.data_dir
    )
    assert restored.returncode == 0, restored.stderr

    async with gateway:
        await assert_same_answers(Calls(http, gateway.facts), said)
        await assert_is_evidence(Calls(http, gateway.facts), said)
