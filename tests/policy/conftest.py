import pytest

from gateway.policy.pack import load_pack
from gateway.policy.wasm import WasmEngine
from gateway.services.programs import default_cache_dir, ensure_programs


@pytest.fixture(scope="session")
def opa():
    return ensure_programs(default_cache_dir()) / "opa"


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("policy-cache")


@pytest.fixture(scope="session")
def pack(opa, cache_dir):
    return load_pack(opa, cache_dir)


@pytest.fixture(scope="session")
def wasm(pack):
    return WasmEngine(pack)
