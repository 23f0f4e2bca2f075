"""The front has to pass for a server with the real client."""

import asyncio

import clickhouse_connect
import psutil
import pytest
from clickhouse_connect.driver.exceptions import DatabaseError

from gateway.drill.rig.clickhouse_front import USER, front_service
from gateway.drill.rig.server import Server
from gateway.services.folder import DataFolder
from gateway.services.probes import LOOPBACK, free_port


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port = free_port()
    with DataFolder(tmp_path_factory.mktemp("front")) as folder:
        server = Server(front_service(folder.path / "data", port, "secret"), folder)
        asyncio.run(server.start())
        yield port
        asyncio.run(server.stop())


def connect(port, password="secret", **options):
    return clickhouse_connect.get_client(
        host=LOOPBACK, port=port, username=USER, password=password, **options
    )


def test_it_listens_on_loopback_only_and_wants_its_password(port):
    listening = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)

    assert [each.laddr.ip for each in listening if each.laddr.port == port] == [LOOPBACK]
    with pytest.raises(DatabaseError, match="AUTHENTICATION_FAILED"):
        connect(port, "wrong")


@pytest.mark.parametrize("text", ["it's; \\ {a:String}", "x" * 20_000], ids=["awkward", "long"])
def test_a_parameter_arrives_unchanged(port, text):
    assert connect(port).query("SELECT {text:String}", {"text": text}).first_row == (text,)


def test_one_clients_settings_do_not_reach_another(port):
    asking = "SELECT getSetting('max_execution_time')"

    assert connect(port, settings={"max_execution_time": 7}).command(asking) == 7
    assert connect(port).command(asking) == 0


@pytest.mark.parametrize("compress", [False, "gzip", "zstd"])
def test_an_insert_is_stored_and_acknowledged_whatever_its_compression(port, compress):
    client, table = connect(port, compress=compress), f"rows_{compress}"
    client.command(f"CREATE TABLE {table} (n UInt8) ENGINE = Memory")

    receipt = client.insert(table, [[1], [2]], ["n"])

    assert "written_rows" in receipt.summary
    assert client.command(f"SELECT sum(n) FROM {table}") == 3
