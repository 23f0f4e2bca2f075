"""One row that cannot be read, at each broker, through its own reader and into a real book."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from brokers.errors import ReadFailed
from brokers.listings import FixedListings, Listing
from brokers.model import Login
from brokers.registry import adaptor_named
from gateway.book.exits import is_in_doubt
from gateway.book.rows import Account, Doubt
from gateway.live.books import LiveBook
from gateway.reconcile.sync import AccountSync
from tests.book.samples import INSTRUMENTS
from tests.brokers import angel, groww, upstox
from tests.brokers.replying import Replying

DAY = "2027-01-04"
GOOD, BAD = ("NSE", "GOOD"), ("NSE", "BAD")
LISTINGS = FixedListings(Listing(key, key[1], f"NSE_EQ|{key[1]}") for key in (GOOD, BAD))


def at_kite(name, size):
    row = {"exchange": "NSE", "tradingsymbol": name, "product": "MIS", "quantity": size, "close_price": 9}
    order = {"order_id": f"{name}1", "status": "OPEN", "transaction_type": "SELL", "order_type": "LIMIT"}
    order |= {"validity": "DAY", "variety": "regular", "price": 9, "trigger_price": 0, "average_price": 0}
    return row | order | {"filled_quantity": 0, "overnight_quantity": size, "opening_quantity": size}


def at_angel(name, size):
    row = angel.ORDER | angel.POSITION | angel.HOLDING | {"tradingsymbol": name, "symboltoken": ""}
    row |= {"orderid": f"{name}1", "filledshares": 0, "producttype": "INTRADAY", "cfsellqty": 0}
    return row | dict.fromkeys(("quantity", "netqty", "cfbuyqty"), size)


def at_upstox(name, size):
    row = upstox.POSITION | upstox.ORDER | {"instrument_token": f"NSE_EQ|{name}", "product": "I"}
    return row | {"order_id": f"{name}1", "filled_quantity": 0, "quantity": size, "overnight_quantity": size}


def at_groww(name, size):
    row = groww.ORDER | {"trading_symbol": name, "groww_order_id": f"{name}1", "filled_quantity": 0}
    return row | {"product": "MIS", "quantity": size, "net_carry_forward_quantity": size, "average_price": 9}


ROWS = {"kite": at_kite, "angel": at_angel, "upstox": at_upstox, "groww": at_groww}


class Desk:
    """An account that holds 10 of each share, both as a position and as a holding."""

    def __init__(self, broker):
        self.broker, self.row, self.now_ms = broker, ROWS[broker], 10**6
        both = [self.row("GOOD", 10), self.row("BAD", 10)]
        self.rows = {"orders": [], "positions": list(both), "holdings": list(both)}
        self.book = LiveBook("C1")
        line = Replying(adaptor_named(broker), LISTINGS, self._reply)
        masters = SimpleNamespace(brokers={broker})
        instruments = type("Known", (set,), {"masters": masters})({GOOD, BAD})
        parts = SimpleNamespace(
            reader=lambda _: SimpleNamespace(
                **{what: lambda *asked, what=what: getattr(line.reader, what)(*asked) for what in self.rows}
            ),
            brokers={broker: SimpleNamespace(adaptor=adaptor_named(broker))},
            keeper=SimpleNamespace(change=self._change, books=SimpleNamespace(read=self._nothing)),
            directory=SimpleNamespace(
                instruments=instruments, edition=0, limits_of=lambda _: SimpleNamespace(gtt_orders=False)
            ),
            quotes=SimpleNamespace(last=lambda _: 0),
            margins=SimpleNamespace(keep_funds_fresh=self._nothing),
            settings=SimpleNamespace(mismatch_seconds=0, unknown_wait_seconds=0),
            clock=SimpleNamespace(now_ms=lambda: self.now_ms),
        )
        self._sync = AccountSync(parts, self.book)

    async def read(self):
        """Says whether it confirmed the book."""
        self.now_ms += 10**6
        with suppress(ReadFailed):
            await self._sync.read(Login("C1", "key", "the-days-token", self.broker), DAY, whole=True)
        return self.book.synced_at_ms == self.now_ms

    def show(self, what, size):
        self.rows[what][1:] = [self.row("BAD", size)]

    def closable(self, key):
        return [self.book.line((*key, product)).closable("SELL") for product in ("MIS", "CNC")]

    def _reply(self, call):
        path = call.path.lower()
        what = next((each for each in ("position", "holding", "trade", "order") if each in path), "")
        rows = self.rows.get(f"{what}s", [])
        if self.broker == "groww":
            rows = [] if "fno" in path or "page=1" in path else rows
            return {
                "status": "SUCCESS",
                "payload": dict.fromkeys(("order_list", "positions", "holdings"), rows),
            }
        data = {"net": rows} if (self.broker, what) == ("kite", "position") else rows
        return {"status": True if self.broker == "angel" else "success", "data": data}

    async def _change(self, book, _cause, work_out):
        if change := work_out():
            for row in change.rows:
                book.put(row)
            book.synced_at_ms = change.synced_at_ms or book.synced_at_ms

    async def _nothing(self, *_):
        pass


@pytest.fixture(params=ROWS)
def desk(request):
    return Desk(request.param)


@pytest.mark.parametrize("what", ["orders", "positions", "holdings"])
async def test_a_bad_row_withholds_only_its_own_instrument_until_it_can_be_read(desk, what):
    desk.rows["orders"] = [desk.row("GOOD", 10)]
    desk.show(what, "ten")

    assert not await desk.read()
    assert [each.source for each in desk.book.account.unread] == [what]
    assert (desk.book.account.withheld, desk.closable(GOOD)) == ({BAD}, [10, 10])
    assert not await desk.read()
    assert (desk.book.account.withheld, len(desk.book.orders)) == ({BAD}, 1)

    desk.show(what, 10)

    assert await desk.read()
    assert (desk.book.account.unread, desk.closable(BAD)) == ((), [10, 10])
    assert len(desk.book.orders) == len(desk.rows["orders"])


@pytest.mark.parametrize("what", ["orders", "positions", "holdings"])
async def test_a_row_that_goes_bad_later_stops_new_risk_and_no_exit(desk, what):
    desk.rows["orders"] = [desk.row("GOOD", 10), desk.row("BAD", 10)]
    assert await desk.read()

    desk.show(what, "ten")

    assert [await desk.read() for _ in range(4)] == [False] * 4
    account = desk.book.account
    assert (len(account.unread), account.withheld, account.mismatches) == (1, set(), ())
    assert (desk.closable(BAD), len(desk.book.unfinished)) == ([10, 10], 2)


async def test_a_row_that_names_no_instrument_fails_the_whole_read(desk):
    desk.rows["positions"].append({"quantity": 5})

    assert not await desk.read()
    assert desk.book.account.day == ""


async def test_exits_are_withheld_until_the_days_orders_have_been_read_once(desk):
    desk.rows["orders"] = nameless = [{"quantity": 5}]
    assert not await desk.read()
    assert (desk.book.account.withheld, desk.book.account.bad_rows) == ({GOOD, BAD}, [])

    desk.rows["orders"] = []
    assert await desk.read()
    desk.rows["orders"] = nameless

    assert not await desk.read()
    assert desk.book.account.withheld == set()


@pytest.mark.parametrize("broker", ["kite", "angel"])
async def test_rows_on_another_commodity_exchange_are_shown_and_block_no_exit(broker):
    desk = Desk(broker)
    for what in ("orders", "positions"):
        desk.rows[what].append(desk.row("GOLD", 1) | {"exchange": "NCO"})

    assert await desk.read()
    account = desk.book.account
    assert (account.unmapped, account.unread) == ((("MCX", "?NCO:GOLD", "MIS"),), ())
    assert desk.closable(GOOD) == [10, 10]


@pytest.mark.parametrize(
    ("unread", "closed", "side", "is_withheld"),
    [
        ("SHARE", "SHARE", "SELL", True),
        ("SHARE", "OTHER", "SELL", False),
        ("LOWCE", "OTHER", "SELL", False),
        ("LOWCE", "HIGHCE", "SELL", True),
        ("LOWCE", "SHARE", "SELL", True),
        ("LOWCE", "HIGHCE", "BUY", False),
        ("LOWCE", "LOWCE", "BUY", True),
    ],
)
def test_what_may_be_hedging_an_unread_position_is_withheld_with_it(unread, closed, side, is_withheld):
    account = Account("C1", unread=(Doubt("positions", unread, "", (("NSE", unread),)),))

    assert (
        is_in_doubt(account, INSTRUMENTS["NSE", closed], side, INSTRUMENTS, minds_hedges=True) is is_withheld
    )
