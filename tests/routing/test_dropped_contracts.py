"""A position must stay closable when its contract is missing from a broker's next master."""

import json

import pytest

from gateway.brokerage.listings import KiteListings, MasterListings
from gateway.reference.staging import Job, stage
from tests.routing.masters import GROWW_HEAD, KITE_HEAD, TODAY, angel_future, angel_row, directory_of

SAIL, FUTURE = ("NSE", "SAIL"), ("NFO", "NIFTY27JANFUT")


def master_of(broker, **tokens):
    if broker == "kite":
        return KITE_HEAD + "".join(f"{t},{t},{name},X,0,,0,0.1,1,EQ,NSE,NSE\n" for name, t in tokens.items())
    if broker == "groww":
        return GROWW_HEAD + "".join(
            f"NSE,{t},{name},NSE-{name},EQ,CASH,EQ,,,,1,0.1,,1,1\n" for name, t in tokens.items()
        )
    if broker == "angel":
        return [angel_row(t, f"{name}-EQ", name) for name, t in tokens.items()]
    row = {"segment": "NSE_EQ", "exchange": "NSE", "instrument_type": "EQ", "lot_size": 1, "tick_size": 10.0}
    return [
        row
        | {"instrument_key": f"NSE_EQ|INE{t}", "exchange_token": str(t), "trading_symbol": name, "name": name}
        for name, t in tokens.items()
    ]


def loaded(*masters, onto=None, day=TODAY):
    stored = dict(onto or {})
    for each in masters:
        content = json.dumps(each) if isinstance(each, list) else each
        staged = stage(content.encode(), Job("", "master", day, day, list(stored.values()), []))
        stored |= {(new.kind, new.scope): new for new in staged.datasets}
    return stored


@pytest.mark.parametrize("broker", ["kite", "angel", "upstox", "groww"])
def test_a_dropped_share_keeps_its_names_for_exits_and_takes_no_new_risk(broker):
    before = loaded(master_of(broker, INFY=1, SAIL=2))
    listings_of = KiteListings if broker == "kite" else lambda directory: MasterListings(directory, broker)
    listing = listings_of(directory_of(before)).of(SAIL)

    directory = directory_of(loaded(*[master_of(broker, INFY=1)] * 2, onto=before))

    catalogue, listings = directory.instruments, listings_of(directory)
    assert (catalogue[SAIL].listed, catalogue.standing_at(broker, SAIL)) == (False, "stale")
    assert listings.of(SAIL) == listings.by_symbol("NSE", listing.symbol) == listing
    assert listings.by_token("NSE", listing.token) == listing
    assert list(catalogue) == [("NSE", "INFY")]


def test_one_brokers_dropping_it_changes_nothing_at_another():
    stored = loaded(
        *(master_of(each, INFY=1, SAIL=2) for each in ("kite", "angel")), master_of("kite", INFY=1)
    )

    catalogue = directory_of(stored).instruments

    assert (catalogue[SAIL].listed, catalogue.standing_at("angel", SAIL)) == (True, "listed")
    assert catalogue.standing_at("kite", SAIL) == "stale"


@pytest.mark.parametrize("between", [[], [master_of("angel", INFY=1)]])
def test_it_is_forgotten_once_its_token_is_anothers(between):
    stored = loaded(master_of("angel", INFY=1, SAIL=2), *between, master_of("angel", INFY=1, TCS=2))

    assert MasterListings(directory_of(stored), "angel").of(SAIL) is None


def test_it_takes_new_risk_again_once_it_is_back():
    whole = master_of("angel", INFY=1, SAIL=2)

    catalogue = directory_of(loaded(whole, master_of("angel", INFY=1), whole)).instruments

    assert (catalogue[SAIL].listed, catalogue.standing_at("angel", SAIL)) == (True, "listed")


@pytest.mark.parametrize(
    ("day", "kept"), [("2027-01-25", {SAIL, FUTURE}), ("2027-02-03", {SAIL}), ("2027-02-04", set())]
)
def test_it_is_kept_for_thirty_days_and_never_past_its_expiry(day, kept):
    rest = [*master_of("angel", INFY=1), angel_future(703, "23FEB2027")]
    stored = loaded([*rest, *master_of("angel", SAIL=2), angel_future(702, "25JAN2027")], rest)

    catalogue = directory_of(loaded(rest, onto=stored, day=day), day).instruments

    assert {key for key in (SAIL, FUTURE) if key in catalogue} == kept
