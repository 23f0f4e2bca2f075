"""A real OPA server that is stopped, frozen, emptied or tampered with, and its repair."""

import asyncio
import json
import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from gateway.errors import Unavailable
from gateway.policy.pack import build_pack
from tests.freezing import frozen
from tests.policy.facts import PLACE, changed, encoded
from tests.policy.private_opa import private_opa

ALLOWED = encoded(PLACE)
DENIED = encoded(changed(PLACE, {"kills.freeze": 1}))
# The engine gives up after one second. The rest is slack for a busy machine.
GIVE_UP_S = 3
NOBODY = 65534
REPLACE_AS_NOBODY = f"""
import os, socket, sys
os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
path, module_id, source = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as caller:
    caller.connect(path)
    head = f"PUT /v1/policies/{{module_id}} HTTP/1.0\\r\\nContent-Length: {{len(source)}}\\r\\n\\r\\n"
    caller.sendall((head + source).encode())
    caller.recv(100)
"""


@pytest.fixture(scope="module")
def small_pack(pack, opa, cache_dir):
    """OPA compiles everything again after each upload, so a whole pack takes seconds to load."""
    kept = ("kill_switch", "exposure", "lot_size")
    sources = {
        name: text for name, text in pack.sources.items() if "/" not in name or Path(name).stem in kept
    }
    main = re.sub(r"required := \[[^]]*\]", f"required := {json.dumps(kept)}", sources["main.rego"])
    return build_pack(sources | {"main.rego": main}, opa, cache_dir)


@pytest.fixture
async def server(small_pack, tmp_path):
    async with private_opa(small_pack, tmp_path / "data") as server:
        yield server


async def assert_unavailable(engine):
    with pytest.raises(Unavailable):
        async with asyncio.timeout(GIVE_UP_S):
            await engine.decide(ALLOWED)
    assert engine.problem is not None


async def assert_serves(engine):
    assert engine.problem is None
    assert [(await engine.decide(facts)).allow for facts in (ALLOWED, DENIED)] == [True, False]


async def maintain_until_well(engine):
    async with asyncio.timeout(20):
        while True:
            try:
                return await engine.maintain()
            except Unavailable:
                await asyncio.sleep(0.1)


def rewritten(module, rules):
    (package,) = [line for line in module.raw.splitlines() if line.startswith("package ")]
    return f"{package}\n\n{rules}\n"


async def test_a_stopped_server_gives_no_verdict_until_it_is_back_and_loaded(server):
    os.kill(server.pid, signal.SIGKILL)

    await assert_unavailable(server.engine)
    await maintain_until_well(server.engine)
    await assert_serves(server.engine)


async def test_a_frozen_server_is_given_up_on(server):
    with frozen(server.pid):
        await assert_unavailable(server.engine)

    await server.engine.maintain()
    await assert_serves(server.engine)


async def test_an_emptied_server_gives_no_verdict_until_it_is_loaded_again(server):
    # OPA refuses to delete a module that another still calls, so this takes more than one round.
    while modules := await server.api.modules():
        for module in modules:
            await server.api.set_module(module.id, None)

    await assert_unavailable(server.engine)
    await server.engine.maintain()
    await assert_serves(server.engine)


async def test_a_policy_that_allows_everything_is_not_believed(server):
    main = await server.module("main.rego")
    allow_all = 'decision := {"allow": true, "passed": 0, "skipped": [], "failed": {}}'
    assert await server.api.set_module(main.id, rewritten(main, allow_all))

    await assert_unavailable(server.engine)
    await server.engine.maintain()
    await assert_serves(server.engine)


@pytest.mark.parametrize("id_suffix", ["", ".extra"], ids=["replaced", "added_beside"])
async def test_a_tampered_control_is_put_right_by_the_next_check(server, id_suffix):
    control = await server.module("kill_switch.rego")
    assert await server.api.set_module(control.id + id_suffix, rewritten(control, 'outcome := "pass"'))

    await server.engine.maintain()

    await assert_serves(server.engine)


@pytest.mark.parametrize(
    ("rules", "facts"), [(None, ALLOWED), ('outcome := "pass"', DENIED)], ids=["gone", "edited"]
)
async def test_a_changed_control_changes_no_verdict_even_before_the_next_check(server, rules, facts):
    control = await server.module("kill_switch.rego")
    assert await server.api.set_module(control.id, rules and rewritten(control, rules))

    with pytest.raises(Unavailable, match="not what this revision"):
        await server.engine.decide(facts)


async def test_the_private_server_listens_only_on_a_socket_closed_to_other_users(server):
    socket_path = Path(server.url.removeprefix("unix://"))

    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600
    assert psutil.Process(server.pid).net_connections("inet") == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
async def test_another_local_user_cannot_replace_the_policy(server):
    control = await server.module("kill_switch.rego")
    arguments = [server.url.removeprefix("unix://"), control.id, rewritten(control, 'outcome := "pass"')]

    attempt = subprocess.run(
        [sys.executable, "-c", REPLACE_AS_NOBODY, *arguments], capture_output=True, timeout=20, check=False
    )

    await assert_serves(server.engine)
    assert b"PermissionError: [Errno 13]" in attempt.stderr
