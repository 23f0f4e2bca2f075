"""The deployment's files agree with each other and with the code."""

import ast
import importlib
import re
import shutil
import stat
import subprocess
from ipaddress import ip_address, ip_network

import pytest
import yaml
from sqlalchemy import Table

from gateway.errors import CannotStart
from gateway.keys.resealer import sealed_columns
from gateway.operations.draining import notice_seconds
from gateway.operations.grants import RIGHTS
from gateway.operations.journal_address import check_journal_settings
from gateway.settings import Settings
from tests.operations.compose import ROOT, copy_with_secrets, make_secrets, secrets_in, services_in

# Only a restore runs these, as the owner.
_OWNERS_WORK = ("gateway/backup/freeze.py",)
_WRITE = re.compile(r"(?<![.\w])(insert|update|delete)\(")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return copy_with_secrets(tmp_path_factory.mktemp("compose"))


def writes_in(path):
    """Each right that the file uses on a table that it names."""
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("insert", "update", "delete"):
            found = module
            for name in ast.unparse(node.args[0]).split(".") if node.args else ():
                found = getattr(found, name, None)
            if isinstance(found, Table):
                yield node.func.id.upper(), found.name


def test_every_write_in_the_code_is_granted():
    files = [path for path in (ROOT / "gateway").rglob("*.py") if _WRITE.search(path.read_text())]
    used = {each for path in files if not str(path).endswith(_OWNERS_WORK) for each in writes_in(path)}
    used |= {("UPDATE", column.table.name) for column in sealed_columns()}

    assert ("DELETE", "sessions") in used
    assert [(right, table) for right, table in used if right not in RIGHTS[table]] == []


def test_secrets_are_private_all_different_and_never_replaced(copy):
    before = secrets_in(copy), (copy / "deploy/secrets/tls.key").read_text()
    make_secrets(copy)

    assert (secrets_in(copy), (copy / "deploy/secrets/tls.key").read_text()) == before
    assert len(set(before[0].values())) == len(before[0])
    assert [stat.S_IMODE((copy / name).stat().st_mode) for name in (".env", "deploy/secrets")] == [
        0o600,
        0o700,
    ]


def test_only_the_balancer_is_published_and_every_image_is_pinned(copy):
    services = services_in(copy)

    assert [name for name, each in services.items() if "ports" in each] == ["balancer"]
    assert all(re.search(r":v?\d+\.\d+", each["image"]) for each in services.values() if "build" not in each)


def test_no_secret_is_in_a_command_and_no_gateway_has_an_owners(copy):
    services, secrets = services_in(copy), secrets_in(copy)
    commands = str([(each.get("command"), each.get("healthcheck")) for each in services.values()])
    held = {name for name, value in secrets.items() if value in str(services["gateway1"])}

    assert [name for name, value in secrets.items() if value in commands] == []
    assert [name for name in held if "OWNER" in name or "ADMIN" in name] == []


def test_the_gateways_believe_the_balancer_and_no_container_can_take_its_address(copy):
    services = services_in(copy)
    address = services["balancer"]["networks"]["front"]["ipv4_address"]
    (front,) = yaml.safe_load((copy / "compose.yaml").read_text())["networks"]["front"]["ipam"]["config"]

    assert services["gateway1"]["environment"]["PEHRA_TRUSTED_PROXIES"] == address
    assert ip_address(address) in ip_network(front["subnet"])
    assert ip_address(address) not in ip_network(front["ip_range"])


def test_no_order_waits_for_the_opa_server_unless_that_is_asked_for(copy):
    gateway = services_in(copy)["gateway1"]

    assert not gateway["environment"]["PEHRA_OPA_URL"]
    assert "opa" not in gateway["depends_on"]


def test_a_restore_is_given_the_key_that_the_gateways_will_use(copy):
    services = services_in(copy)

    assert (
        len({services[name]["environment"].get("PEHRA_SECRET_KEY") for name in ("migrate", "gateway1")}) == 1
    )


def test_every_mounted_file_exists(copy):
    mounts = [each for service in services_in(copy).values() for each in service.get("volumes", ())]

    assert [each for each in mounts if each[0] == "." and not (copy / each.split(":")[0]).exists()] == []


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose on the PATH")
def test_compose_accepts_the_file_but_not_without_secrets(copy):
    def check(*options):
        command = [shutil.which("docker-compose"), *options, "--profile=monitoring", "config", "--quiet"]
        return subprocess.run(command, cwd=copy, capture_output=True, text=True, check=False).stderr

    assert check() == ""
    assert "make-secrets.sh" in check("--env-file=/dev/null")


@pytest.mark.parametrize(
    ("given", "demo", "seconds"),
    [
        ({}, False, 0),
        ({"trusted_proxies": "10.0.0.1"}, False, 0),
        ({"trusted_proxies": "10.0.0.1", "redis_url": "redis://"}, True, 0),
        ({"trusted_proxies": "10.0.0.1", "redis_url": "redis://"}, False, 5),
        ({"trusted_proxies": "10.0.0.1", "redis_url": "redis://", "drain_seconds": 0}, False, 0),
    ],
)
def test_only_a_process_behind_a_balancer_gives_notice_by_default(given, demo, seconds):
    assert notice_seconds(Settings(**given), demo=demo) == seconds


def test_a_quorum_is_refused_with_the_embedded_journal():
    with pytest.raises(CannotStart, match="has no replicas"):
        check_journal_settings(Settings(clickhouse_quorum=2))
