"""The order's state machine. Each event may come twice, late or out of order.

    pending -> working | unknown | rejected | not_sent      the reply to the place
    unknown -> not_sent                                     a read after the close, or staff
    any     -> working | filled | cancelled | rejected      the broker's book, whose final states stay

Filled quantity only rises, and only a final state releases a reservation.
"""

from msgspec.structs import replace

from brokers.errors import BrokerError
from brokers.model import OrderReport, Outcome, Ticket
from brokers.money import Money
from gateway.book.rows import Order, Request, State, worst_price_of
from gateway.ids import digest_of

# A modify back to earlier terms looks like a stale row, so only a read this long after it confirms it.
STALE_ROW_MS = 1_000
# Should a broker give two endings, the one with more at stake stands, whichever came first.
_ENDINGS: tuple[State, ...] = ("rejected", "cancelled", "filled")


def requested(order: Order, request: Request) -> Order:
    """A modify or cancel was allowed. A new cancel takes over from those already answered."""
    earlier = order.requests
    if request.op == "CANCEL_ORDER":
        earlier = tuple(each for each in earlier if each.op != "CANCEL_ORDER" or each.stage == "open")
    modifies = order.modifies + (request.op == "MODIFY_ORDER")
    return replace(
        order, requests=(*earlier, request), requests_sent=order.requests_sent + 1, modifies=modifies
    )


def answered(order: Order, request_id: str, outcome: Outcome, now_ms: int) -> Order:
    request = order.request(request_id)
    if request is None or request.stage in ("accepted", outcome.result):
        return order
    if request.op == "PLACE_ORDER":
        return _place_answered(order, request, outcome, now_ms)
    if outcome.result in ("accepted", "unknown") and order.is_open:
        return _swapped(order, request, replace(request, stage=outcome.result, at_ms=now_ms))
    return _swapped(order, request)


def reported(order: Order, report: OrderReport, read_at_ms: int, last_price: Money) -> Order:
    """The broker's book, in a read begun at `read_at_ms`, showed this row for the order."""
    if not order.broker_order_id:
        order = found(order, report.broker_order_id, read_at_ms)
    if report.exchange_order_id and not order.exchange_order_id:
        order = replace(order, exchange_order_id=report.exchange_order_id)
    if report.filled > order.filled:
        value = report.filled_value or report.filled * (order.worst_price or last_price)
        order = replace(order, filled=report.filled, filled_value=value)
    if report.state in ("rejected", "cancelled", "filled"):
        return _ended(order, report, report.state)
    if report.state == "live" and order.is_open and report.updated_at >= order.updated_at:
        return _with_reported_terms(order, report, read_at_ms, last_price)
    return order


def placed_outside(client_id: str, day: str, report: OrderReport, now_ms: int, last_price: Money) -> Order:
    order = Order(
        order_id=digest_of(f"{client_id} {day} {report.broker_order_id}".encode()),
        client_id=client_id,
        day=day,
        ticket=report.ticket,
        worst_price=worst_price_of(report.ticket, last_price),
        state="working",
        created_at_ms=now_ms,
        origin="outside",
        broker_order_id=report.broker_order_id,
    )
    return reported(order, report, now_ms, last_price)


def given_up(order: Order, state: State = "not_sent") -> Order:
    """An unknown order is declared over. The broker's book can still bring back one that it never showed."""
    return replace(order, state=state, requests=())


def lapsed(order: Order, now_ms: int) -> Order:
    since_ms = order.unknown_since_ms or now_ms
    return replace(order, state="unknown", lapsed=True, requests=(), unknown_since_ms=since_ms)


def _place_answered(order: Order, request: Request, outcome: Outcome, now_ms: int) -> Order:
    if order.broker_order_id:
        # The broker's book spoke first, and outranks the reply.
        order = _swapped(order, request)
        return order if outcome.result == "accepted" else replace(order, found_at_ms=now_ms)
    match outcome.result:
        case "accepted":
            return replace(
                order,
                requests=(),
                state="working",
                broker_order_id=outcome.broker_order_id,
                found_at_ms=now_ms if order.state == "unknown" else 0,
                error=None,
            )
        case "unknown":
            requests = (replace(request, stage="unknown", at_ms=now_ms),)
            return replace(
                order, requests=requests, state="unknown", unknown_since_ms=now_ms, error=outcome.error
            )
        case refusal:
            return replace(order, requests=(), state=refusal, error=outcome.error)


def found(order: Order, broker_order_id: str, now_ms: int) -> Order:
    return replace(
        order,
        state="working",
        broker_order_id=broker_order_id,
        found_at_ms=0 if order.state == "pending" else now_ms,
        requests=_in_flight(order),
        error=None,
    )


def _ended(order: Order, report: OrderReport, ending: State) -> Order:
    if order.state in _ENDINGS and _ENDINGS.index(order.state) >= _ENDINGS.index(ending):
        return order
    error = BrokerError("INVALID_ORDER", report.message) if ending == "rejected" else None
    return replace(
        order, state=ending, ticket=_ticket_in(report, order), requests=_in_flight(order), error=error
    )


def _ticket_in(report: OrderReport, order: Order) -> Ticket:
    """An equal one that the order already has shares its strings with other orders, and a report's does not."""
    return next(
        (each for each in (order.ticket, order.latest_ticket) if each == report.ticket), report.ticket
    )


def _with_reported_terms(order: Order, report: OrderReport, read_at_ms: int, last_price: Money) -> Order:
    """The broker's times are coarse, so rows of one moment are put in order by what Pehra asked for."""
    terms = report.ticket.terms
    asked = [each for each in order.requests if each.ticket and each.ticket.terms == terms]
    past = order.superseded if report.updated_at == order.updated_at else ()
    if terms in past or terms == order.ticket.terms or len(asked) > 1:
        asked_for = _confirmed_by_familiar_row(order, asked, read_at_ms, is_past=terms in past)
        if asked_for is None and (terms in past or report.ticket == order.ticket):
            return order
    else:
        asked_for = asked[0] if asked else None
    earlier = order.requests[: order.requests.index(asked_for)] if asked_for else ()
    # A modify with a lost reply may yet arrive, so only accepted ones are overtaken.
    settled = [each for each in earlier if _is_accepted_modify(each)]
    if asked_for and asked_for.stage != "open" and asked_for.at_ms < read_at_ms:
        settled.append(asked_for)
    replaced = (*past, order.ticket.terms, *(each.ticket.terms for each in earlier if each.ticket))
    return replace(
        order,
        ticket=_ticket_in(report, order),
        worst_price=asked[-1].worst_price if asked else worst_price_of(report.ticket, last_price),
        requests=tuple(each for each in order.requests if each not in settled),
        updated_at=report.updated_at,
        superseded=tuple(each for each in dict.fromkeys(replaced) if each != terms),
    )


def _confirmed_by_familiar_row(
    order: Order, asked: list[Request], read_at_ms: int, *, is_past: bool
) -> Request | None:
    """The order has had these terms before, so the row may be a stale one."""
    old_enough = [each for each in asked if each.at_ms + STALE_ROW_MS < read_at_ms]
    if accepted := [each for each in old_enough if each.stage == "accepted"]:
        return accepted[-1]
    if is_past or any(map(_is_accepted_modify, order.requests)):
        return None
    return next((each for each in reversed(old_enough) if each.stage == "unknown"), None)


def _is_accepted_modify(request: Request) -> bool:
    return request.op == "MODIFY_ORDER" and request.stage == "accepted"


def _in_flight(order: Order) -> tuple[Request, ...]:
    return tuple(request for request in order.requests if request.stage == "open")


def _swapped(order: Order, request: Request, *successor: Request) -> Order:
    place = order.requests.index(request)
    return replace(order, requests=(*order.requests[:place], *successor, *order.requests[place + 1 :]))
