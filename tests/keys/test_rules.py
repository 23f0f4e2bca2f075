"""The rules that turn on the clock, and the vault, with no gateway."""

from datetime import datetime
from types import SimpleNamespace

import msgspec
import pytest

from brokers.zone import IST
from gateway.calendar.calendar import BrokerHours, Calendar, Override
from gateway.clock import to_ms
from gateway.directory.followed import Followed
from gateway.directory.people import Caller, token_hash
from gateway.directory.vault import Sealing, Vault
from gateway.drill.calls import place
from gateway.journal.records import Origin
from gateway.keys import days
from gateway.keys.ip import normalised
from gateway.keys.keyring import Keyring
from gateway.keys.mirror import Mirror
from gateway.keys.rows import Key, KeyLogin, StaticIps
from gateway.pipeline.proposal import THE_GATEWAY, Proposal
from gateway.refusals import Refused
from gateway.settings import Settings
from gateway.sir.parse import parse_sir

CALENDAR = Calendar((), (), BrokerHours())
HOME = "203.0.113.7"
SECRET, TOKEN = token_hash(b"secret"), token_hash(b"token")


def ist(text):
    return to_ms(datetime.fromisoformat(text).replace(tzinfo=IST))


class Ring:
    """A keyring outside a demo, with one key that logged in on a Friday."""

    def __init__(self, *, logged_in=True, addresses=(HOME,), **key):
        self.now = ist("2026-07-10T09:00")
        login = KeyLogin("k", TOKEN, SECRET, self.now, days.next_logout_ms(CALENDAR, self.now))
        rows = {
            "api_keys": [
                Key(
                    **{
                        "id": "k",
                        "token_sha256": SECRET,
                        "role": "agent",
                        "client_id": "C",
                        "designated": True,
                    }
                    | key
                )
            ],
            "key_logins": [login] * logged_in,
            "static_ips": [StaticIps("C", list(addresses))],
        }

        def follow(table, read, empty):
            by_id = {msgspec.structs.astuple(row)[0]: row for row in rows[table.name]}
            by_hash = {digest: row for row in by_id.values() for digest in row.hashes}
            return Followed(table.name, read, Mirror(empty.kind, by_id, by_hash))

        self.directory = SimpleNamespace(follow=follow, calendar=CALENDAR)
        clock = SimpleNamespace(now_ms=lambda: self.now)
        self.keyring = Keyring(self.directory, Settings.model_construct(), clock, demo=False)

    def refusal(self, caller=None, address=HOME, **how):
        origin = Origin(caller or Caller("k", "agent", "C"), address, "trace")
        try:
            self.keyring.admit(Proposal.of(origin, "C", parse_sir(msgspec.json.encode(place())), **how))
        except Refused as refusal:
            return refusal.reasons[0].code
        return None


@pytest.mark.parametrize(
    ("login", "ends"),
    [
        ("2026-07-07T09:00", "2026-07-08T06:00"),
        ("2026-07-07T23:59", "2026-07-08T06:00"),
        ("2026-07-08T00:30", "2026-07-08T06:00"),
        ("2026-07-08T05:59:59", "2026-07-08T06:00"),
        ("2026-07-08T06:00", "2026-07-09T06:00"),
        ("2026-07-10T09:00", "2026-07-13T06:00"),
        ("2026-07-12T12:00", "2026-07-13T06:00"),
        # Every market is shut on Friday 2 October.
        ("2026-10-01T09:00", "2026-10-05T06:00"),
        # No list of holidays covers this year, so each weekday counts.
        ("2040-01-25T09:00", "2040-01-26T06:00"),
    ],
)
def test_a_login_ends_before_the_next_trading_day(login, ends):
    assert days.next_logout_ms(CALENDAR, ist(login)) == ist(ends)


def test_the_days_token_works_to_its_end_and_no_longer():
    ring = Ring()

    ring.now = ist("2026-07-13T05:59:59")
    assert (ring.keyring.caller_for(b"token"), ring.refusal()) == (Caller("k", "agent", "C"), None)
    ring.now = ist("2026-07-13T06:00")
    assert (ring.keyring.caller_for(b"token"), ring.refusal()) == (None, "LOGIN_NEEDED")


def test_a_session_added_after_a_login_ends_it_sooner():
    ring = Ring()
    ring.now = ist("2026-07-11T09:00")
    assert ring.refusal() is None

    saturday = Override("2026-07-11", "equity", "09:15", "12:00", "A special session")
    ring.directory.calendar = Calendar((), [saturday], BrokerHours())

    assert (ring.keyring.caller_for(b"token"), ring.refusal()) == (None, "LOGIN_NEEDED")


@pytest.mark.parametrize("ended", [{"revoked": True}, {"expires_ms": ist("2026-07-10T09:00")}])
def test_an_order_that_was_held_is_refused_once_its_key_has_ended(ended):
    ring = Ring(**ended)

    assert ring.refusal() == "UNAUTHENTICATED"
    assert (ring.keyring.caller_for(b"token"), ring.keyring.caller_for(b"secret")) == (None, None)


def test_an_overlap_ends_the_old_secret_and_its_login_together():
    ring = Ring(token_sha256="new", earlier_sha256=SECRET, earlier_ends_ms=ist("2026-07-10T09:05"))
    assert ring.keyring.caller_for(b"secret")
    assert ring.keyring.caller_for(b"token")

    ring.now = ist("2026-07-10T09:05")

    assert (ring.keyring.caller_for(b"secret"), ring.keyring.caller_for(b"token")) == (None, None)


def test_outside_a_demo_a_key_from_the_database_meets_every_rule():
    ring = Ring()

    assert ring.refusal(ring.keyring.caller_for(b"secret")) == "LOGIN_NEEDED"
    assert Ring(logged_in=False).refusal() == "LOGIN_NEEDED"
    assert Ring(addresses=()).refusal(address="127.0.0.1") == "ADDRESS_NOT_REGISTERED"
    assert Ring(designated=None).refusal() == "KEY_NOT_DESIGNATED"
    assert Ring(role="risk", client_id=None, person="k").keyring.caller_for(b"secret").person == ""


def test_only_the_gateways_own_requests_are_exempt():
    ring, risk = Ring(logged_in=False, addresses=()), Caller("person:risk1", "risk", None, "risk1")

    assert (ring.refusal(THE_GATEWAY, ""), ring.refusal(risk, square_off=True)) == (None, None)
    assert ring.refusal(risk) == ring.refusal(Caller("k", "trader", "C")) == "ROLE_NOT_PERMITTED"


def test_an_address_matches_however_it_is_spelt():
    ring = Ring(addresses=(HOME, "2001:db8::1"))

    assert [ring.refusal(address=each) for each in (f"::ffff:{HOME}", "2001:DB8:0::1")] == [None, None]
    assert {ring.refusal(address=each) for each in ("", "203.0.113.70", "2001:db8::2")} == {
        "ADDRESS_NOT_REGISTERED"
    }


@pytest.mark.parametrize(
    "text",
    [
        "10.0.0.0/8",
        "10.0.0.1/32",
        "010.0.0.1",
        "0.0.0.0",
        "::",
        "224.0.0.1",
        "fe80::1%eth0",
        "1.2.3.4:80",
        "7",
    ],
)
def test_only_one_machines_address_can_be_registered(text):
    assert normalised(text) is None


@pytest.mark.parametrize(
    ("changed", "first_day", "next_week"),
    [
        ("2026-07-12T23:59", "monday", "2026-07-13"),
        ("2026-07-13T00:00", "monday", "2026-07-20"),
        ("2026-07-11T12:00", "sunday", "2026-07-12"),
        ("2026-07-12T00:00", "sunday", "2026-07-19"),
    ],
)
def test_a_week_turns_at_midnight_in_india(changed, first_day, next_week):
    assert days.next_week_ms(ist(changed), first_day) == ist(next_week)


def test_a_key_never_expires_during_a_session():
    assert days.key_expiry_ms(ist("2026-07-07T11:00"), 2) == ist("2026-07-09T06:00")


def test_a_process_opens_what_another_sealed_under_a_key_it_has_not_heard_of():
    ahead, behind = Vault("a" * 32), Vault("a" * 32)
    ahead.adopt(Sealing(3, ahead.fingerprint, ""))
    sealed = ahead.seal_bytes(b"kept")

    assert (behind.unseal_bytes(sealed), ahead.unseal_bytes(behind.seal_bytes(b"kept"))) == (b"kept", b"kept")
    assert [ahead.unseal_bytes(each) for each in (f"4{sealed[1:]}", sealed[:-9], "", "é.é")] == [None] * 4


def test_a_replaced_secret_opens_nothing_after_the_next_rotation_and_hashes_stay():
    old, new = Vault("a" * 32), Vault("b" * 32)
    before, stored = old.seal_bytes(b"before"), old.handed_to(new)
    assert new.adopt(stored)
    assert old.adopt(stored)
    assert old.unseal_bytes(new.seal_bytes(b"meanwhile")) == b"meanwhile"

    rotated = stored._replace(edition=1, fingerprint=new.fingerprint)

    assert (new.adopt(rotated), old.adopt(rotated)) == (True, False)
    assert (old.unseal_bytes(new.seal_bytes(b"after")), new.unseal_bytes(before)) == (None, b"before")
    assert new.derive("PAN X") == old.derive("PAN X")
    assert new.derive_credential("token") != old.derive_credential("token")
