"""Keeps one row that cannot be read from taking the rest of a broker's book with it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Generic, NamedTuple, TypeVar, get_args

from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder

from brokers.errors import BrokerError, ReadFailed
from brokers.listings import Listings
from brokers.model import Exchange, InstrumentKey, Login
from brokers.replies import MESSAGE_CHARACTERS_MAX, UNREADABLE, OrderId, secrets_of, without

Row = TypeVar("Row")

_decode_fields = Decoder(dict[str, Raw]).decode
_decode_name: Callable[[Raw], str] = Decoder(Annotated[str, Meta(pattern=r"^[ -~]{1,64}$(?!\n)")]).decode
_decode_id: Callable[[Raw], object] = Decoder(OrderId | int).decode


class Unread(Struct, frozen=True):
    """The little that is known of such a row."""

    # As the broker gave it.
    name: str
    # Every instrument of that name, since the row's exchange may be what is wrong.
    keys: tuple[InstrumentKey, ...]
    broker_order_id: str
    cause: str


class PartlyRead(ReadFailed, Generic[Row]):
    """To a caller that does not look for it, this is a failed read like any other."""

    def __init__(self, rows: list[Row], unread: list[Unread]) -> None:
        message = f"the broker's row for {unread[0].name} could not be read: {unread[0].cause}"
        super().__init__(BrokerError("UNKNOWN_OUTCOME", message[:MESSAGE_CHARACTERS_MAX]))
        self.rows = rows
        self.unread = unread


class Naming(NamedTuple):
    """The fields by which a broker's rows name their instrument and their order."""

    instrument: str
    order_id: str
    is_token: bool = False


class Sieve:
    """For one read. A row that names no instrument could be about any, so it still fails the whole."""

    def __init__(self, naming: Naming, listings: Listings, login: Login) -> None:
        self._naming = naming
        self._find = listings.by_token if naming.is_token else listings.by_symbol
        self._login = login
        self._unread: list[Unread] = []

    def one(self, read: Callable[[Raw], Row], row: Raw) -> Row | None:
        try:
            return read(row)
        except UNREADABLE as error:
            self._unread.append(self._what_is_known(row, error))
            return None

    def each(self, read: Callable[[Raw], Row], rows: Iterable[Raw] | None) -> list[Row]:
        return [found for row in rows or () if (found := self.one(read, row)) is not None]

    def whole(self, rows: list[Row]) -> list[Row]:
        """Raises `PartlyRead` if any row was set aside."""
        if self._unread:
            raise PartlyRead(rows, self._unread)
        return rows

    def _what_is_known(self, row: Raw, error: Exception) -> Unread:
        try:
            fields = _decode_fields(row)
            name = _decode_name(fields[self._naming.instrument])
        except (*UNREADABLE, KeyError):
            raise error from None
        order_id, secrets = "", secrets_of(self._login)
        with suppress(*UNREADABLE, KeyError):
            order_id = str(_decode_id(fields[self._naming.order_id]))
        found = (self._find(exchange, name) for exchange in get_args(Exchange))
        cause = without(secrets, str(error))[:MESSAGE_CHARACTERS_MAX]
        return Unread(without(secrets, name), tuple(each.key for each in found if each), order_id, cause)
