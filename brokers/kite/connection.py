"""What Kite's reader and writer share: the address, the headers and the unit of quantity."""

from collections.abc import Callable
from dataclasses import dataclass

import aiohttp

from brokers.model import Exchange, InstrumentKey, Login, Ticket

COUNTED_IN_CONTRACTS = frozenset({"CDS", "BCD", "MCX"})


class UnknownContractSize(ValueError):
    """Raised rather than guess: a wrong size misvalues an order a hundredfold."""


@dataclass(frozen=True)
class KiteConnection:
    session: aiohttp.ClientSession
    url: str
    stream_url: str
    lot_of: Callable[[InstrumentKey], int | None]
    token_of: Callable[[InstrumentKey], str | None] = lambda _: None

    def units_per_quantity(self, exchange: Exchange, symbol: str) -> int:
        if exchange not in COUNTED_IN_CONTRACTS:
            return 1
        lot = self.lot_of((exchange, symbol))
        if not lot:
            raise UnknownContractSize(f"the contract size of {exchange}:{symbol} is not known")
        return lot

    def quantity_of(self, ticket: Ticket) -> int:
        """The ticket's quantity as Kite counts it."""
        units = self.units_per_quantity(ticket.exchange, ticket.symbol)
        quantity, remainder = divmod(ticket.quantity, units)
        if remainder:
            raise ValueError(f"{ticket.quantity} is not a whole number of contracts of {units}")
        return quantity


def headers_for(login: Login) -> dict[str, str]:
    return {"X-Kite-Version": "3", "Authorization": f"token {login.api_key}:{login.access_token}"}


def without_credentials(text: str, login: Login) -> str:
    """An error page can echo the request's headers."""
    return text.replace(login.access_token, "[removed]") if login.access_token else text
