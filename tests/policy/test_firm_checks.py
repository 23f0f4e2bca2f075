"""A firm's folder is refused, with the file and line, unless all of it is sound."""

import asyncio

import pytest

from gateway.policy import firm
from gateway.policy.firm import PackBroken, build_with_firm, check_firm, read_folder
from gateway.policy.firm_files import FILE_BYTES_MAX, FILES_MAX
from gateway.policy.firm_workshop import BUILT_INS
from gateway.policy.pack import build_pack
from gateway.policy.wasm import WasmEngine
from tests.policy.facts import PLACE, changed, encoded
from tests.policy.firm_sources import (
    CONTROL,
    DOCUMENTED,
    ENDLESS,
    FIRST_RULE_LINE,
    NUMBERS,
    PACKAGE_LINE,
    PAGE,
    control,
)

AT_PACKAGE = f"own.rego:{PACKAGE_LINE}: "
AT_RULE = f"own.rego:{FIRST_RULE_LINE}: "
OTHER = {"restricted_list.rego": "package pehra.firm.lib\n"}
TESTS = "package pehra.firm.own_test\n\n"


def edited(old, new):
    return {"own.rego": CONTROL.replace(old, new)}


def calling(expression):
    return control("own", f'outcome := "pass" if {expression}')


def in_package(package):
    return edited("pehra.firm.restricted_list", package)


UNBUILDABLE = {
    "syntax": (control("own", "outcome := := 1"), AT_RULE + "rego_parse_error"),
    "unused_import": (control("own", 'import data.pehra.figure\noutcome := "pass"'), AT_RULE + ".*unused"),
    "shipped_control": (in_package("pehra.controls.exposure"), AT_PACKAGE + "the package must be"),
    "shared_helpers": (
        {"own.rego": "package pehra.request\n\nis_exit if true\n"},
        "own.rego:1: the package must be",
    ),
    "bracketed_package": (in_package('pehra["main"]'), AT_PACKAGE + "the package must be"),
    "look_alike_root": (in_package("pehra.firmware"), AT_PACKAGE + "the package must be"),
    "own_code_twice": (DOCUMENTED | in_package("pehra.firm.second"), AT_PACKAGE + "the code RESTRICTED"),
    "other_status": (edited("403", "429"), AT_PACKAGE + "http_status must be 403"),
    "no_metadata": ({"own.rego": CONTROL[CONTROL.index("package ") :]}, "own.rego:1: the METADATA"),
    "no_outcome": (edited("outcome", "allow"), AT_PACKAGE + "there is no `outcome`"),
    "network": (calling("http.send({})"), AT_RULE + ".*undefined function http.send"),
    "clock": (calling("time.now_ns() > 0"), AT_RULE + ".*undefined function time.now_ns"),
    "chance": (calling('rand.intn("a", 2) == 0'), AT_RULE + ".*undefined function rand.intn"),
    "environment": (calling("opa.runtime()"), AT_RULE + ".*undefined function opa.runtime"),
    "not_in_wasm": (calling('sprintf("a", []) == "a"'), AT_RULE + ".*undefined function sprintf"),
    "path_out_of_folder": ({"../own.rego": CONTROL}, "a file's name must be"),
    "only_tests": ({"own_test.rego": TESTS}, "define no control"),
    "only_helpers": ({"lib.rego": "package pehra.firm.lib\n"}, "define no control"),
}
UNSOUND = {
    "shipped_name": (
        control("exposure", 'outcome := "pass"'),
        "exposure.rego:14: a shipped control is already named",
    ),
    "shipped_code": (
        edited("RESTRICTED_SECURITY", "KILL_SWITCH") | OTHER,
        AT_PACKAGE + "the code KILL_SWITCH",
    ),
    "refusal_code": (edited("RESTRICTED_SECURITY", "OVERLOADED") | OTHER, AT_PACKAGE + "the code OVERLOADED"),
    "failing_test": ({"own_test.rego": TESTS + "test_it if input.x"}, "own_test.rego:3: test_it failed"),
    "clock_in_test": ({"own_test.rego": TESTS + "test_it if time.now_ns()"}, "own_test.rego:3: .*undefined"),
    "test_outside": ({"own_test.rego": "package pehra.figure\n"}, "own_test.rego:1: the package must be"),
    "control_named_as_test": (
        {"own_test.rego": "package pehra.firm.own\n"},
        "own_test.rego:1: a test's file",
    ),
    "endless_test": (
        {"own_test.rego": f"{TESTS}test_it if {ENDLESS}\n{NUMBERS}"},
        "own_test.rego:3: test_it stopped",
    ),
    "endless_control": (
        control("own", f'outcome := "pass" if {ENDLESS}\n{NUMBERS}'),
        "own.rego:14.*no answer",
    ),
}


def test_the_documented_example_passes_its_checks(opa, cache_dir, pack, tmp_path):
    for name, source in DOCUMENTED.items():
        (tmp_path / name).write_text(source)

    report = check_firm(read_folder(tmp_path), opa, cache_dir)

    assert (report.controls, report.tests_passed) == (("restricted_list",), 3)
    assert report.pack.revision != pack.revision
    assert report.pack.http_status("RESTRICTED_SECURITY") == 403


def test_no_sources_give_the_shipped_pack(opa, cache_dir, pack):
    assert check_firm({}, opa, cache_dir) == firm.Report(pack, (), 0)


def test_a_packs_stored_sources_rebuild_it(opa, cache_dir):
    built = build_with_firm(DOCUMENTED, opa, cache_dir)

    assert build_pack(built.sources, opa, cache_dir) == built


@pytest.mark.parametrize("name", UNBUILDABLE)
def test_a_broken_control_is_never_built(opa, cache_dir, name):
    sources, complaint = UNBUILDABLE[name]

    with pytest.raises(PackBroken, match=complaint):
        build_with_firm(sources, opa, cache_dir)


@pytest.mark.parametrize("name", UNSOUND)
def test_a_pack_that_builds_must_also_pass_its_tests_and_answer(opa, cache_dir, monkeypatch, name):
    if name == "endless_test":
        monkeypatch.setattr(firm, "TEST_TIMEOUT_S", 0.3)
    sources, complaint = UNSOUND[name]

    with pytest.raises(PackBroken, match=complaint):
        check_firm({"restricted_list.rego": CONTROL} | sources, opa, cache_dir)


def test_a_control_in_force_still_binds_when_an_upgrade_takes_its_name_and_code(opa, cache_dir):
    sources = control("human_approval", 'outcome := "pass" if input.order.quantity < 5')
    sources = {name: text.replace("HUMAN_APPROVAL", "APPROVAL_NEEDED") for name, text in sources.items()}
    engine = WasmEngine(build_with_firm(sources, opa, cache_dir))

    small, large = (
        asyncio.run(engine.decide(encoded(changed(PLACE, {"order.quantity": n})))) for n in (4, 5)
    )

    assert (small.word, large.word) == ("allow", "deny")


def test_every_allowed_built_in_runs_in_wasm(opa, cache_dir):
    calls = """
        abs(n), ceil(n), floor(n), round(n), to_number(n), format_int(n, 10), n + n, n - n, n * n, n % n, count(s),
        sum([n]), max([n]), min([n]), sort([n]), intersection({{n}}), union({{n}}), ({n} & {n}), ({n} | {n}),
        array.concat([n], [n]), array.reverse([n]), array.slice([n], 0, 1), object.filter(o, [s]),
        object.get(o, s, n), object.keys(o), object.remove(o, [s]), object.union(o, o), concat(s, [s]),
        contains(s, s), startswith(s, s), endswith(s, s), indexof(s, s), substring(s, 0, 1), split(s, s),
        replace(s, s, s), lower(s), upper(s), trim(s, s), trim_prefix(s, s), trim_suffix(s, s), trim_space(s),
        is_array(n), is_boolean(n), is_null(n), is_number(n), is_object(n), is_set(n), is_string(n), type_name(n)
    """
    rules = f'n := input.order.quantity\ns := input.op\no := input.order\noutcome := "pass" if count([{calls}]) > 0'

    engine = WasmEngine(build_with_firm(control("own", rules), opa, cache_dir))

    assert asyncio.run(engine.decide(encoded(PLACE))).allow


def test_every_built_in_with_a_name_is_documented():
    operators = {
        "assign",
        "eq",
        "equal",
        "neq",
        "lt",
        "lte",
        "gt",
        "gte",
        "plus",
        "minus",
        "mul",
        "rem",
        "and",
        "or",
    }

    assert {name for name in BUILT_INS if f"`{name}`" not in PAGE and "internal" not in name} == operators


def test_a_folder_is_read_with_its_subfolders_and_nothing_else(tmp_path):
    for name in ("a.rego", "desk/b_test.rego", "notes.md", ".git/c.rego"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"\xef\xbb\xbfline\r\n")

    assert read_folder(tmp_path) == {"a.rego": "line\n", "desk/b_test.rego": "line\n"}


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({}, "holds no .rego files"),
        ({f"{number}.rego": b"" for number in range(FILES_MAX + 1)}, "more than 100"),
        ({"a.rego": b" " * (FILE_BYTES_MAX + 1)}, "a.rego: the file is larger"),
        ({f"{name}.rego": b" " * FILE_BYTES_MAX for name in "abc"}, "bytes in all"),
        ({"a.rego": b"\xff"}, "a.rego: the file is not UTF-8"),
    ],
    ids=["empty", "too_many", "too_large", "too_large_together", "not_text"],
)
def test_an_unreadable_folder_is_refused(tmp_path, files, complaint):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    with pytest.raises(PackBroken, match=complaint):
        read_folder(tmp_path)


def test_a_mistyped_folder_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(PackBroken, match="No such file"):
        read_folder(tmp_path / "absent")
