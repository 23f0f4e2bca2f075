"""Gathers the facts that policy judges. It compares nothing with a limit."""

from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from brokers.model import Ticket
from gateway.book import exits
from gateway.book.line import Line
from gateway.book.rows import Order, Request, worst_price_of
from gateway.book.transitions import requested
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.directory.people import Client
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.live.books import LiveBook, Reading
from gateway.market.calendar import TradingDay
from gateway.market.instruments import Instrument
from gateway.market.quotes import Quotes
from gateway.pipeline.proposal import Plan, Proposal
from gateway.settings import Settings
from gateway.sir.types import ModifyArgs, PlaceArgs
from killswitch.board import Board
from killswitch.switch import Scope, scopes_of
from ratelimit.window import count_taken, venue_of

# From the read of the book to the wire.
ALLOW_LIFE_MS = 2_500
TAG_LENGTH = 18

Facts = dict[str, Any]
_NO_ORDER: Facts = dict.fromkeys(("order", "instrument", "market", "quote", "ban", "book"))
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Planner:
    directory: Directory
    quotes: Quotes
    board: Board
    settings: Settings
    clock: Clock

    def plan(self, proposal: Proposal, book: LiveBook, reading: Reading) -> Plan:
        now_ms = self.clock.now_ms()
        client = self.directory.clients.get(proposal.client_id)
        if client is None:
            raise Unavailable("postgres", "the client's record is missing")
        day = self.directory.calendar.day_at(now_ms)
        args = proposal.sir.args
        target = None if isinstance(args, PlaceArgs) else book.orders.get(args.order_id)
        request = Request(
            new_id(), proposal.sir.op, proposal.key_digest, now_ms, reading.now_ms + ALLOW_LIFE_MS
        )
        order = self._draft(proposal, request, target, day, (book.generation, reading.version + 1))
        algo = self._algo_facts(proposal, order)
        scopes = [] if order is None else scopes_for(proposal, order, algo["id"] or "")
        kills = self.board.covering(scopes)
        session = self.directory.session_of(client.id, now_ms)
        login = session.login if session and session.id != book.account.dead_login else None
        taken = (
            count_taken(reading.slots, order.ticket.exchange, for_cancel=proposal.is_cancel) if order else 0
        )
        facts = {
            "op": request.op,
            "client": {
                "status": client.status,
                "segments": client.segments,
                "broker_session": login is not None,
            },
            "target": _target_facts(target) if target else None,
            **(
                self._order_facts(proposal, book, order, day, now_ms)
                if order and not proposal.is_cancel
                else _NO_ORDER
            ),
            "rate": {"count": taken},
            "algo": algo,
            "kills": {
                "freeze": sum(kill.mode == "freeze" for kill in kills),
                "exits_only": sum(kill.mode == "exits_only" for kill in kills),
                "ids": [kill.id for kill in kills],
            },
            "limits": self._limits(client),
        }
        adds_risk = facts["order"] is not None and not facts["order"]["exit"]
        return Plan(
            request.id, _encode(facts), order, algo["id"] or "", login, adds_risk, facts["kills"]["ids"]
        )

    def _draft(
        self,
        proposal: Proposal,
        request: Request,
        target: Order | None,
        day: TradingDay | None,
        edition: tuple[int, int],
    ) -> Order | None:
        """The order's row as it would stand once reserved."""
        args, (generation, version) = proposal.sir.args, edition
        if isinstance(args, PlaceArgs):
            ticket = _ticket_of(args)
            return Order(
                order_id=new_id(),
                client_id=proposal.client_id,
                day=day.date if day else "",
                ticket=ticket,
                worst_price=worst_price_of(ticket, self.quotes.last((ticket.exchange, ticket.symbol))),
                state="pending",
                created_at_ms=request.at_ms,
                tag=request.id[-TAG_LENGTH:],
                algo_id=proposal.sir.algo_id or self._generic_algo_id(ticket) or "",
                key_id=proposal.origin.caller.key_id,
                origin="square_off" if proposal.square_off else "agent",
                requests=(request,),
                generation=generation,
                version=version,
            )
        if target is None:
            return None
        if isinstance(args, ModifyArgs):
            ticket = _modified(target.latest_ticket, args)
            worst_price = worst_price_of(ticket, self.quotes.last((ticket.exchange, ticket.symbol)))
            request = replace(request, ticket=ticket, worst_price=worst_price)
        swept_by = proposal.kill_id or target.swept_by
        return replace(requested(target, request), swept_by=swept_by, generation=generation, version=version)

    def _order_facts(
        self, proposal: Proposal, book: LiveBook, order: Order, day: TradingDay | None, now_ms: int
    ) -> Facts:
        request = order.requests[-1]
        ticket = request.ticket or order.ticket
        worst_price = request.worst_price or order.worst_price
        key = ticket.exchange, ticket.symbol
        instrument, tick = self.directory.instruments.get(key), self.quotes.ticks.get(key)
        after = book.line(order.line_key).copy()
        if before := book.orders.get(order.order_id):
            after.count(before, -1)
        after.count(order, 1)
        # Yesterday's book proves nothing about today's positions.
        is_todays = day is not None and book.account.day == day.date
        is_exit = is_todays and self._is_exit(proposal, book, after, ticket)
        return {
            "order": {
                "exchange": ticket.exchange,
                "symbol": ticket.symbol,
                "side": ticket.side,
                "product": ticket.product,
                "order_type": ticket.order_type,
                "quantity": ticket.quantity,
                "price": ticket.price,
                "trigger_price": ticket.trigger_price,
                "value": ticket.quantity * worst_price or None,
                "exit": is_exit,
                "square_off": proposal.square_off,
                "intended_duplicate": getattr(proposal.sir, "intended_duplicate", False),
            },
            "instrument": instrument and _instrument_facts(instrument),
            "market": self._market_facts(instrument, day, now_ms),
            "quote": tick
            and {
                "last": tick.last,
                "age_ms": now_ms - tick.received_ms,
                "exchange_age_ms": now_ms - tick.exchange_ms,
            },
            "ban": instrument and self._ban_facts(book, after, instrument, day, is_exit=is_exit),
            "book": {
                "version": book.version,
                "age_ms": now_ms - book.synced_at_ms if is_todays and book.synced_at_ms else None,
                "mismatches": len(book.account.mismatches) + len(book.account.unmapped),
                "doubtful_twins": book.doubtful_twins(ticket, now_ms),
                "exposure": book.exposure(self.quotes),
                "exposure_after": book.exposure_with(after, self.quotes),
            },
        }

    def _is_exit(self, proposal: Proposal, book: LiveBook, after: Line, ticket: Ticket) -> bool:
        # A square-off closes every leg, and sees to their order itself.
        return exits.only_closes(after, ticket.side) and (
            proposal.square_off
            or not exits.strips_hedge(book, after, ticket.side, self.directory.instruments)
        )

    def _market_facts(
        self, instrument: Instrument | None, day: TradingDay | None, now_ms: int
    ) -> Facts | None:
        hours = day.hours.get(instrument.segment) if day and instrument else None
        if hours is None:
            return None
        market_ms = self.directory.calendar.market_time_ms(hours, now_ms)
        return {"now_ms": market_ms, "opens_ms": hours.opens_ms, "closes_ms": hours.closes_ms}

    def _ban_facts(
        self, book: LiveBook, line: Line, instrument: Instrument, day: TradingDay | None, *, is_exit: bool
    ) -> Facts:
        banned = day.banned if day else None
        is_sole = (
            is_exit
            and instrument.kind != "equity"
            and all(
                each.kind == "equity" for each, _ in exits.other_legs(book, line, self.directory.instruments)
            )
        )
        listed = banned is not None and instrument.underlying in banned
        return {"list_current": banned is not None, "listed": listed, "sole_position": is_sole}

    def _algo_facts(self, proposal: Proposal, order: Order | None) -> Facts:
        if order is None:
            return {"id": proposal.sir.algo_id, "generic_id": None, "registered": []}
        generic_id = self._generic_algo_id(order.ticket)
        registered = self.directory.algos.get((order.client_id, venue_of(order.ticket.exchange)), [])
        algo_id = proposal.sir.algo_id or order.algo_id or generic_id
        return {"id": algo_id, "generic_id": generic_id, "registered": registered}

    def _generic_algo_id(self, ticket: Ticket) -> str | None:
        return self.settings.generic_algo_ids.get(venue_of(ticket.exchange))

    def _limits(self, client: Client) -> Facts:
        return {
            "order_value": client.order_value,
            "exposure": client.exposure,
            "collar_bps": client.collar_bps,
            "orders_per_second": client.orders_per_second,
            "quote_age_ms": self.settings.quote_age_ms,
            "exchange_age_ms": self.settings.exchange_age_ms,
            "book_age_ms": self.settings.book_age_ms,
        }


def scopes_for(proposal: Proposal, order: Order, algo_id: str) -> list[Scope]:
    """A modify falls under a kill on its own key, and under one on the key that placed the order."""
    key_id, ticket = proposal.origin.caller.key_id, order.ticket
    scopes = scopes_of(order.client_id, key_id, algo_id, ticket.exchange, ticket.symbol)
    return scopes if order.key_id in (key_id, "") else [*scopes, ("api_key", order.key_id)]


def _ticket_of(args: PlaceArgs) -> Ticket:
    what = args.exchange, args.symbol, args.side, args.product, args.order_type, args.validity
    return Ticket(*what, args.quantity, args.limit_price, args.trigger_price or 0)


def _modified(ticket: Ticket, args: ModifyArgs) -> Ticket:
    # A stop that has fired is a plain limit order, although the broker still shows its trigger.
    trigger_price = 0 if ticket.order_type == "LIMIT" else ticket.trigger_price
    return replace(
        ticket,
        quantity=args.quantity or ticket.quantity,
        price=args.limit_price or ticket.price,
        trigger_price=args.trigger_price or trigger_price,
    )


def _instrument_facts(instrument: Instrument) -> Facts:
    return {
        "kind": instrument.kind,
        "segment": instrument.segment,
        "permitted": instrument.permitted,
        "tick": instrument.tick,
        "lot": instrument.lot,
        "index": instrument.on_index,
    }


def _target_facts(target: Order) -> Facts:
    return {
        "state": target.state,
        "at_broker": bool(target.broker_order_id),
        "filled": target.filled,
        "changes_in_flight": sum(request.stage == "open" for request in target.requests),
        "changes_unconfirmed": sum(request.ticket is not None for request in target.requests),
        "value": target.ticket.quantity * target.worst_price,
        "algo_id": target.algo_id,
    }
