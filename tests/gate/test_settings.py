import os
import re

import pytest

from gateway.directory.vault import KEY_FILE, secret_kept_in
from gateway.errors import CannotStart
from gateway.services.folder import DataFolder
from gateway.settings import Settings, read_settings
from tests.docs.pages import ALL_TEXT

DOCUMENTED = dict(re.findall(r"^\| `PEHRA_(\w+)` \| ([^|]+) \|", ALL_TEXT, re.MULTILINE))


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith("PEHRA_")]:
        monkeypatch.delenv(name)


def test_every_setting_is_documented():
    assert set(DOCUMENTED) == {name.upper() for name in Settings.model_fields} | {"URL", "TOKEN"}


def test_the_documented_defaults_are_the_real_ones(monkeypatch):
    defaults = read_settings()
    for name, field in Settings.model_fields.items():
        if field.default is None:
            assert DOCUMENTED[name.upper()] == "none"
        elif not field.default_factory:
            monkeypatch.setenv(f"PEHRA_{name.upper()}", DOCUMENTED[name.upper()].strip("`"))

    assert read_settings().model_dump() == defaults.model_dump()


@pytest.mark.parametrize(
    "name",
    [
        "PORT",
        "SECRET_KEY",
        "POLICY_ENGINE",
        "KITE_URL",
        "KITE_STREAM_URL",
        "GENERIC_ALGO_IDS",
        "QUOTE_AGE_MS",
    ],
)
def test_a_bad_value_is_named_and_not_shown(monkeypatch, name):
    monkeypatch.setenv(f"PEHRA_{name}", "hunter2")

    with pytest.raises(CannotStart, match=f"(?i){name}") as refusal:
        read_settings()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("typed", "meant"), [("REDIS_URI", "REDIS_URL"), ("POSTGRESQL_URL", "POSTGRES_URL")])
def test_a_misspelt_name_is_refused(monkeypatch, typed, meant):
    monkeypatch.setenv(f"PEHRA_{typed}", "x")

    with pytest.raises(CannotStart, match=f"Did you mean PEHRA_{meant}"):
        read_settings()


def test_variables_meant_for_others_are_left_alone(monkeypatch):
    for name in ("URL", "TOKEN", "SERVICE_HOST", "SERVICE_PORT", "PORT_8400_TCP"):
        monkeypatch.setenv(f"PEHRA_{name}", "x")

    assert read_settings().port == 8400


def test_an_emptied_key_file_is_not_used_as_a_key(tmp_path):
    with DataFolder(tmp_path / "data") as folder:
        folder.write_private(KEY_FILE, "\n")
        with pytest.raises(CannotStart, match="at least 32 characters"):
            secret_kept_in(folder)
