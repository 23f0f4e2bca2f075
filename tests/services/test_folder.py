import os
import shutil
import stat

import pytest

from gateway.errors import CannotStart
from gateway.services import folder as folder_module
from gateway.services.folder import DataFolder


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_open_folder_holding_only_redirected_output_is_taken_and_closed(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "pehra.log").touch()
    (tmp_path / "lost+found").mkdir()

    with DataFolder(tmp_path) as folder:
        assert mode(tmp_path) == mode(folder.sockets) == 0o700


def test_a_folder_with_other_content_is_refused_untouched(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp" / "thesis").touch()

    with pytest.raises(CannotStart, match="not a Pehra data folder"), DataFolder(tmp_path):
        pass

    assert mode(tmp_path) == 0o755
    assert [entry.name for entry in tmp_path.rglob("*")] == ["tmp", "thesis"]


def test_a_shared_folder_is_refused(tmp_path):
    tmp_path.chmod(0o1777)

    with pytest.raises(CannotStart, match="shared or home"), DataFolder(tmp_path):
        pass


def test_a_home_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    with pytest.raises(CannotStart, match="shared or home"), DataFolder(tmp_path):
        pass


def test_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(CannotStart, match="--data-dir"), DataFolder(tmp_path / "file"):
        pass


def test_a_folder_in_use_is_refused_naming_its_holder(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "LOCK_TIMEOUT_S", 0.05)
    with DataFolder(tmp_path) as first:
        (first.tmp / "insert").touch()

        with pytest.raises(CannotStart, match=f"pid {os.getpid()}"), DataFolder(tmp_path):
            pass

        assert first.sockets.is_dir()
        assert (first.tmp / "insert").exists()


def test_temporary_files_and_sockets_do_not_reach_the_next_run(tmp_path):
    with DataFolder(tmp_path) as first:
        (first.tmp / "insert").touch()

    with DataFolder(tmp_path) as second:
        assert not first.sockets.exists()
        assert list(second.tmp.iterdir()) == []


def test_a_copy_leaves_the_sockets_of_its_original_alone(tmp_path):
    with DataFolder(tmp_path / "a") as original, DataFolder(shutil.copytree(original.path, tmp_path / "b")):
        assert original.sockets.is_dir()


def test_a_private_file_replaces_an_open_one(tmp_path):
    (tmp_path / "demo.json").touch(mode=0o644)

    with DataFolder(tmp_path) as folder:
        folder.write_private("demo.json", "new")

    assert (tmp_path / "demo.json").read_text() == "new"
    assert mode(tmp_path / "demo.json") == 0o600
