"""What Kite's reads and writes share: the headers and the unit of quantity."""

from brokers.listings import Listings, OtherExchange, key_elsewhere, listed, unlisted
from brokers.model import Exchange, InstrumentKey, Login

COUNTED_IN_CONTRACTS = frozenset({"CDS", "BCD", "MCX"})
FORM_HEADERS = {"X-Kite-Version": "3", "Content-Type": "application/x-www-form-urlencoded"}


def key_and_units(
    listings: Listings, exchange: Exchange | OtherExchange, symbol: str
) -> tuple[InstrumentKey, int]:
    """A contract of unknown size is shown as unlisted. To fail the read would block the account's other exits."""
    if exchange == "NCDEX" or exchange == "NCO":
        return key_elsewhere(exchange, symbol), 1
    if exchange not in COUNTED_IN_CONTRACTS:
        return (exchange, symbol), 1
    listing = listings.of((exchange, symbol))
    return (
        ((exchange, symbol), listing.lot) if listing and listing.lot else (unlisted(exchange, symbol).key, 1)
    )


def quantity_of(listings: Listings, key: InstrumentKey, units: int) -> int:
    """That many units, as Kite counts them."""
    return listed(listings, key).contracts_in(units) if key[0] in COUNTED_IN_CONTRACTS else units


def headers_for(login: Login) -> dict[str, str]:
    return {"X-Kite-Version": "3", "Authorization": f"token {login.api_key}:{login.access_token}"}


def form_headers_for(login: Login) -> dict[str, str]:
    return headers_for(login) | FORM_HEADERS
