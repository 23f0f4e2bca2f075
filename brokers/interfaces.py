"""Reading and writing are separate, so that only the order path is ever handed the power to write."""

from collections.abc import AsyncIterator, Container, Sequence
from typing import Protocol

from brokers.model import (
    Funds,
    Holding,
    Instruction,
    InstrumentKey,
    Login,
    OrderReport,
    Outcome,
    Position,
    Quote,
    Ticket,
    Trade,
    Wire,
)
from brokers.money import Money


class BrokerWriter(Protocol):
    async def send(self, login: Login, instruction: Instruction) -> tuple[Outcome, Wire | None]:
        """Send once and never raise. Whatever is not proven taken, refused or unsent is `unknown`."""
        ...


class BrokerReader(Protocol):
    """Each read keeps within the broker's limits, and gives a whole answer or raises `ReadFailed`."""

    quotes_per_read: int

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        """Today's order book, less the rows whose digest is in `skip`."""
        ...

    async def trades(self, login: Login) -> list[Trade]: ...

    async def positions(self, login: Login) -> list[Position]: ...

    async def holdings(self, login: Login) -> list[Holding]: ...

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]: ...

    async def funds(self, login: Login) -> Funds: ...

    async def margin(self, login: Login, ticket: Ticket) -> Money:
        """What the broker would block for this order, given the account's positions. It places nothing."""
        ...

    def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        """Pushed order updates until the stream ends. `None` marks the connection, or an unreadable one."""
        ...
