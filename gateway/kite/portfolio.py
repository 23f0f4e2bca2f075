"""Positions, holdings and funds."""

from dataclasses import dataclass

from brokers.model import Holding
from brokers.money import Money
from gateway.book.line import Line
from gateway.errors import Unavailable
from gateway.kite.accounts import Accounts
from gateway.kite.call import Call, refuse
from gateway.kite.instruments import InstrumentList, Listed
from gateway.kite.prices import Prices
from gateway.kite.rows import Row, rupees

_UNTOLD_USES = (
    *("exposure", "m2m_realised", "m2m_unrealised", "option_premium", "payout", "span", "holding_sales"),
    *("turnover", "liquid_collateral", "stock_collateral", "delivery"),
)


@dataclass(frozen=True)
class Portfolio:
    accounts: Accounts
    instruments: InstrumentList
    prices: Prices

    async def positions(self, call: Call) -> Row:
        book = await self.accounts.of(call.client_id).current()
        listed = await self.instruments.covering(key[:2] for key in book.lines)
        if book.account.mismatches:
            raise Unavailable(
                "broker", "its positions differ from its order book, which staff have to settle"
            )
        lines = [line.copy() for line in book.lines.values() if line.buys.filled or line.sells.filled]
        needed = {line.key[:2] for line in lines if line.net and line.key[:2] in listed.catalogue}
        last = await self.prices.last_known(call.client_id, {line.key[:2] for line in lines}, needed)
        # One position with no price must not hide the others from a program that would close them.
        if needed and not any(map(self.prices.is_fresh, needed)):
            raise Unavailable("broker", f"it has given no fresh price for {':'.join(min(needed))}")
        net, day = [], []
        for line in lines:
            today, price = _traded_today(line), last.get(line.key[:2], 0)
            net.append(position_row(line, today, price, listed))
            if today.buys.filled or today.sells.filled:
                day.append(position_row(today, today, price, listed))
        return {"net": net, "day": day}

    async def holdings(self, call: Call) -> list[Row]:
        account = self.accounts.of(call.client_id)
        book = await account.current()
        holdings = await account.holdings()
        keys = {(each.exchange, each.symbol) for each in holdings}
        listed = await self.instruments.covering(keys)
        last = await self.prices.last_known(call.client_id, keys, keys)
        return [
            _holding_row(each, book.line((*key, "CNC")), last.get(key, each.close_price), listed)
            for each in holdings
            for key in [(each.exchange, each.symbol)]
        ]

    async def funds(self, call: Call) -> Row:
        if call.named and call.named[0] not in ("equity", "commodity"):
            refuse("segment", "should be equity or commodity")
        funds = await self.accounts.of(call.client_id).funds()
        both = {"equity": _funds_row(funds.equity, funds.used), "commodity": _funds_row(funds.commodity, 0)}
        return both[call.named[0]] if call.named else both


def _traded_today(line: Line) -> Line:
    today = line.copy()
    for flow, carried in ((today.buys, max(line.opening, 0)), (today.sells, max(-line.opening, 0))):
        flow.filled, flow.filled_value = flow.filled - carried, flow.traded_value
        flow.carried_value = 0
    today.opening = 0
    return today


def position_row(line: Line, today: Line, last: Money, listed: Listed) -> Row:
    """What was carried in counts from the last close, so `pnl` is the day's."""
    key, (buys, sells) = line.key[:2], (line.buys, line.sells)
    size, closed = listed.size_of(key), min(buys.filled, sells.filled)
    value = sells.filled_value - buys.filled_value
    realised = (
        closed and sells.filled_value * closed // sells.filled - buys.filled_value * closed // buys.filled
    )
    profit = value + line.net * last if last or not line.net else realised
    row = listed.naming(key) | {
        "product": line.key[2],
        "quantity": line.net // size,
        "overnight_quantity": line.opening // size,
        "multiplier": size,
        "average_price": rupees(line.average_price) if line.net else 0.0,
        "close_price": rupees(buys.carried_value + sells.carried_value, abs(line.opening)),
        "last_price": rupees(last),
        "value": rupees(value),
        "pnl": rupees(profit),
        "m2m": rupees(profit),
        "unrealised": rupees(profit - realised),
        "realised": rupees(realised),
        "buy_m2m": rupees(buys.filled_value),
        "sell_m2m": rupees(sells.filled_value),
    }
    for name, flow in (("buy", buys), ("sell", sells), ("day_buy", today.buys), ("day_sell", today.sells)):
        row[f"{name}_quantity"] = flow.filled // size
        row[f"{name}_price"] = rupees(flow.filled_value, flow.filled)
        row[f"{name}_value"] = rupees(flow.filled_value)
    return row


def _holding_row(holding: Holding, line: Line, last: Money, listed: Listed) -> Row:
    sold = min(max(-line.net, 0), holding.opening_quantity)
    left, change = holding.opening_quantity - sold, last - holding.close_price
    return listed.naming((holding.exchange, holding.symbol)) | {
        "isin": holding.isin,
        "product": "CNC",
        "quantity": left,
        "used_quantity": sold,
        "realised_quantity": left,
        "opening_quantity": holding.opening_quantity,
        **dict.fromkeys(("t1_quantity", "authorised_quantity", "short_quantity", "collateral_quantity"), 0),
        "price": 0,
        "authorised_date": None,
        "authorisation": {},
        "collateral_type": "",
        "discrepancy": False,
        "average_price": rupees(holding.average_price),
        "last_price": rupees(last),
        "close_price": rupees(holding.close_price),
        "pnl": rupees((last - holding.average_price) * left) if holding.average_price else 0.0,
        "day_change": rupees(change),
        "day_change_percentage": change * 100 / holding.close_price if holding.close_price else 0.0,
        "mtf": dict.fromkeys(("quantity", "used_quantity", "average_price", "value", "initial_margin"), 0),
    }


def _funds_row(free: Money, used: Money) -> Row:
    whole = rupees(free + used)
    available = {"cash": whole, "opening_balance": whole, "live_balance": rupees(free)}
    return {
        "enabled": True,
        "net": rupees(free),
        "available": available | dict.fromkeys(("adhoc_margin", "collateral", "intraday_payin"), 0),
        "utilised": {"debits": rupees(used), **dict.fromkeys(_UNTOLD_USES, 0)},
    }
