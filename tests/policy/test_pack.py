import json
import subprocess
from pathlib import Path

import pytest

from gateway.errors import CannotStart
from gateway.policy.pack import build_pack, load_pack
from gateway.policy.reference import render
from tests.policy.facts import FIELDS, paths_in

ROOT = Path(__file__).parents[2]


def run(opa, *arguments):
    return json.loads(subprocess.run([opa, *arguments], cwd=ROOT, capture_output=True, check=True).stdout)


def test_the_rego_tests_pass_and_cover_every_line(opa):
    report = run(opa, "test", "--coverage", "rego")

    assert (report["coverage"], report["not_covered_lines"]) == (100, 0)


def test_the_python_and_rego_tests_use_inputs_of_one_shape(opa):
    modify = run(opa, "eval", "--format", "raw", "--data", "rego", "data.pehra.facts_test.modify({})")

    assert set(paths_in(modify)) == FIELDS.keys()


def test_every_fact_that_a_control_says_it_needs_is_in_the_input(pack):
    assert {path for control in pack.controls for path in control.needs} <= FIELDS.keys()


def test_the_reference_page_is_what_the_generator_prints(pack):
    assert (ROOT / "docs" / "controls.md").read_text(encoding="utf-8") == render(pack)


def test_a_control_that_the_decision_does_not_require_stops_the_start(pack, opa, tmp_path):
    sources = pack.sources | {"main.rego": pack.sources["main.rego"].replace('"exposure",', "")}

    with pytest.raises(CannotStart, match="exposure"):
        build_pack(sources, opa, tmp_path)


def test_a_damaged_build_cache_is_not_used(opa, tmp_path):
    built = load_pack(opa, tmp_path)
    (cached,) = (tmp_path / "policy").iterdir()
    cached.write_bytes(cached.read_bytes().replace(b"kill_switch", b"kill_swatch"))

    assert load_pack(opa, tmp_path) == built
