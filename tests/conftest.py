import asyncio
import gc
import itertools
import shutil

import pytest
from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

from brokers.http import open_session
from gateway.drill.calls import Calls
from gateway.drill.scratch import ScratchGateway
from gateway.services import stores
from tests.account import Account
from tests.forked import Forked
from tests.services.stack import running

CLIENTS = 120

ScratchGateway.spawn = Forked

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These mostly wait, and a worker that met one last would keep the run going alone.
SLOWEST_FIRST = (
    "drill/",
    "gate/test_process",
    "cluster/",
    "proof/test_live",
    "recovery/",
    "people/",
    "staff/",
    "docs/",
    "kite/",
)
# The files of each of these share their gateways, so one worker takes them all.
TOGETHER = ("agents/", "approvals/", "people/", "strategies/")


class _ByFileOrFolder(LoadFileScheduling):
    def _split_scope(self, nodeid):
        path = nodeid.removeprefix("tests/")
        return next((start for start in TOGETHER if path.startswith(start)), super()._split_scope(nodeid))


def pytest_xdist_make_scheduler(config, log):
    return _ByFileOrFolder(config, log)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported here lives for the whole run, so the collector need never walk it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    def rank(item):
        path = item.nodeid.removeprefix("tests/")
        return next(
            (n for n, start in enumerate(SLOWEST_FIRST) if path.startswith(start)), len(SLOWEST_FIRST)
        )

    items.sort(key=rank)


@pytest.fixture(scope="session")
def initialised_folder(tmp_path_factory):
    """A data folder with only an empty PostgreSQL. A copy costs less than an initdb."""

    async def initialise(path):
        async with running(path, [stores.postgres]):
            return path

    return asyncio.run(initialise(tmp_path_factory.mktemp("initialised")))


@pytest.fixture(scope="session")
def serving(tmp_path_factory, initialised_folder):
    """Gives the body of a fixture that runs `pehra up --demo`."""

    def serving(settings):
        gateway = ScratchGateway(tmp_path_factory.mktemp("served"), {"demo_clients": CLIENTS} | settings)
        gateway.unused_clients = itertools.count(3)
        shutil.copytree(initialised_folder, gateway.data_dir, copy_function=shutil.copy)
        asyncio.run(gateway.start())
        yield gateway
        asyncio.run(gateway.stop())

    return serving


@pytest.fixture(scope="module")
def served(request, serving):
    """One `pehra up --demo` for a whole file. The file's `SETTINGS`, if it has any, apply to it."""
    yield from serving(getattr(request.module, "SETTINGS", {}))


@pytest.fixture
async def http():
    async with open_session(30) as session:
        yield session


@pytest.fixture
def calls(served, http):
    return Calls(http, served.facts)


@pytest.fixture
def new_account(served, calls):
    return lambda: Account(calls, next(served.unused_clients))


@pytest.fixture
def account(new_account):
    """A flat demo client that no other test has used."""
    return new_account()
