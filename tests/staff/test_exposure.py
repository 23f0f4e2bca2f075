"""TLS, proxies and the bounds on strangers, without a gateway."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import trustme
from pydantic import ValidationError

from gateway.clock import Clock
from gateway.errors import CannotStart
from gateway.refusals import Refused
from gateway.services.folder import DataFolder
from gateway.staff import logbook, throttle
from gateway.staff.proxies import Proxies
from gateway.staff.settings import StaffSettings
from gateway.staff.tls import check_exposure, open_tls
from tests.staff.shell import run

NOW = datetime(2027, 1, 4, tzinfo=UTC)
PROXIES = Proxies(StaffSettings(trusted_proxies="10.0.0.0/8, fd00::1").trusted_proxies)


@pytest.fixture
def folder(tmp_path):
    with DataFolder(tmp_path / "data") as folder:
        yield folder


@pytest.mark.parametrize(
    ("lines", "sender"),
    [
        ([], "10.0.0.1"),
        ([b"203.0.113.7"], "203.0.113.7"),
        ([b"192.0.2.1, 203.0.113.7"], "203.0.113.7"),
        ([b"192.0.2.1", b"203.0.113.7, fd00::1,10.1.1.1"], "203.0.113.7"),
        ([b"junk, 203.0.113.7:4711"], "203.0.113.7"),
        ([b"[2001:DB8:0::1]:4711"], "2001:db8::1"),
        ([b"::ffff:203.0.113.7, ::ffff:10.0.0.2"], "203.0.113.7"),
        ([b"10.0.0.3, 10.0.0.2"], "10.0.0.3"),
        *(
            ([b"192.0.2.1, " + junk], "")
            for junk in (b"", b"unknown", b"1.2.3", b"01.2.3.4", b"fe80::1%x", b"\xff")
        ),
        ([b"192.0.2.1" + b", 10.0.0.2" * 99], ""),
    ],
)
def test_the_sender_is_the_right_most_hop_that_is_no_proxy_and_junk_is_nobody(lines, sender):
    assert PROXIES.sender("10.0.0.1", lines) == sender


@pytest.mark.parametrize(
    "given",
    [{"trusted_proxies": "0.0.0.0/0"}, {"trusted_proxies": "proxy"}, {"oidc_issuer": "http://id.example"}],
)
def test_a_setting_that_would_believe_anyone_is_refused(given):
    with pytest.raises(ValidationError):
        StaffSettings(**given)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_a_public_address_needs_tls_or_a_proxy_and_is_never_a_demos(address):
    with pytest.raises(CannotStart, match="needs TLS"):
        check_exposure(StaffSettings(), address, demo=False)
    for given in ({"tls_self_signed": True}, {"tls_cert_file": "c"}, {"trusted_proxies": "10.0.0.1"}):
        check_exposure(StaffSettings(**given), address, demo=False)
        with pytest.raises(CannotStart, match="demo"):
            check_exposure(StaffSettings(**given), address, demo=True)


def test_a_self_signed_certificate_is_kept_until_a_name_is_added_or_it_is_nearly_over(folder):
    def served(now=NOW, names=()):
        return open_tls(StaffSettings(tls_self_signed=True, tls_names=names), folder, "127.0.0.1", now).pem

    assert served() == served(NOW + timedelta(700)) != served(names=["pehra.example"])
    assert served() != served(NOW + timedelta(800))


def test_a_certificate_is_served_only_with_its_own_key(folder, tmp_path):
    own, other = (trustme.CA().issue_cert("pehra.example") for _ in range(2))
    files = {"tls_cert_file": tmp_path / "c.pem", "tls_key_file": tmp_path / "k.pem"}
    own.cert_chain_pems[0].write_to_path(files["tls_cert_file"])
    own.private_key_pem.write_to_path(files["tls_key_file"])
    assert open_tls(StaffSettings(**files), folder, "", NOW).pem.encode() == own.cert_chain_pems[0].bytes()

    other.private_key_pem.write_to_path(files["tls_key_file"])
    for given in (files, {"tls_cert_file": files["tls_cert_file"]}):
        with pytest.raises(CannotStart):
            open_tls(StaffSettings(**given), folder, "", NOW)


def test_a_password_is_not_asked_for_on_behalf_of_a_plain_remote_address(tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.cli.remote.Remote._connect", lambda *_: pytest.fail("It tried to connect."))
    elsewhere = {"PEHRA_URL": "http://pehra.example", "XDG_STATE_HOME": str(tmp_path)}

    assert (
        "plain HTTP" in run(SimpleNamespace(data_dir=tmp_path), "sign-in", "x", environment=elsewhere).output
    )


async def test_failures_past_a_bound_are_only_counted():
    entries = []
    book = logbook.Logbook(entries, Clock())
    for name in ["risk1", None] * 1_000:
        book.failed(name, "wrong password", "192.0.2.1", "trace")
    await book.close_period()

    assert (len(entries), entries[-1].data["count"]) == (logbook.FAILURES_RECORDED_MAX + 1, 1_900)


def test_one_address_cannot_fill_the_lobby():
    lobby = throttle.Lobby(None)
    with ExitStack() as waiting:
        for _ in range(throttle.WAITING_BY_ADDRESS_MAX):
            waiting.enter_context(lobby.place_for("192.0.2.1"))
        with pytest.raises(Refused):
            waiting.enter_context(lobby.place_for("192.0.2.1"))
        waiting.enter_context(lobby.place_for("192.0.2.2"))
    with lobby.place_for("192.0.2.1"):
        pass
