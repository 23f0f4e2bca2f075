"""Gathers the facts that policy judges. It compares nothing with a limit."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from brokers.model import InstrumentKey
from brokers.money import RUPEE
from gateway.book.exits import is_in_doubt
from gateway.book.rows import Order, Request
from gateway.book.worth import Marks
from gateway.brokerage.terms import BrokerTerms, Terms
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.gtt.facts import gtt_facts
from gateway.ids import new_id
from gateway.live.books import Books, LiveBook, Reading
from gateway.mandates.facts import mandate_facts
from gateway.mandates.register import Mandates
from gateway.market.quotes import VIX, Quotes
from gateway.pipeline.book_facts import Prospect
from gateway.pipeline.broker_facts import ability_facts, may_queue, quota_facts
from gateway.pipeline.draft import draft_order
from gateway.pipeline.market_facts import (
    Facts,
    has_left_queue,
    market_facts,
    next_session_date,
    trade_date,
)
from gateway.pipeline.proposal import Grant, Plan, Proposal
from gateway.pipeline.request_facts import order_facts, recent_twin, target_facts
from gateway.pipeline.strategy_facts import part_facts, whole_facts
from gateway.reference.catalogue import SEGMENTS
from gateway.risk.margin_question import BrokerMargin
from gateway.risk.portfolio import PortfolioRisk
from gateway.settings import Settings
from gateway.sir.types import PlaceArgs
from killswitch.board import Board
from killswitch.switch import Scope, scopes_of
from ratelimit.window import count_all, count_taken, venue_of

# From the read of the book to the wire.
ALLOW_LIFE_MS = 2_500
VIX_AGE_MS_MAX = 60_000

_ABOUT_THE_MARKET = ("instrument", "market", "quote", "band", "freeze", "surveillance", "ban")
_ABOUT_THE_BOOK = ("order", "book", "delivery", "self_trade", "position", "firm", "margin", "risk")
_UNKNOWN: Facts = dict.fromkeys((*_ABOUT_THE_MARKET, *_ABOUT_THE_BOOK))
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Planner:
    directory: Directory
    books: Books
    quotes: Quotes
    marks: Marks
    risk: PortfolioRisk
    board: Board
    settings: Settings
    clock: Clock
    mandates: Mandates
    terms: BrokerTerms

    def underlying_of(self, proposal: Proposal, book: LiveBook) -> str:
        key = None if proposal.is_cancel else instrument_of(proposal, book)
        instrument = self.marks.instrument(key) if key else None
        return instrument.underlying if instrument else ""

    def plan(self, proposal: Proposal, book: LiveBook, reading: Reading, margin: BrokerMargin | None) -> Plan:
        now_ms = self.clock.now_ms()
        client = self.directory.clients.get(proposal.client_id)
        if client is None:
            raise Unavailable("postgres", "the client's record is missing")
        args = proposal.sir.args
        target = None if isinstance(args, PlaceArgs) else book.orders.get(args.order_id)
        session = self.directory.session_of(client.id, now_ms)
        login = session.login if session and session.id != book.account.dead_login else None
        plan, terms = Plan(new_id(), login), self.terms.of(client.id)
        algo, plan.algo_name = self._algo_facts(proposal, target)
        flow = algo["id"] if algo["entry"] and algo["entry"]["permitted"] and algo["entry"]["valid"] else ""
        deadline_ms = reading.now_ms + ALLOW_LIFE_MS
        request = Request(
            plan.decision_id, proposal.sir.op, proposal.key_digest, now_ms, deadline_ms, flow=flow
        )
        plan.algo_id = algo["id"] or ""
        edition = book.generation, reading.version + 1
        order = plan.order = draft_order(
            proposal, request, target, plan.algo_id, edition, self.directory, self.quotes
        )
        kills = self.board.covering(scopes_for(proposal, order, plan.algo_id)) if order else []
        plan.kill_ids = [kill.id for kill in kills]
        is_cancel = proposal.is_cancel
        facts = {
            "op": request.op,
            "client": {
                "status": client.status,
                "segments": client.segments,
                "broker_session": login is not None,
            },
            "target": target_facts(target) if target else None,
            **_UNKNOWN,
            "rate": {
                "count": count_taken(reading.slots, order.ticket.exchange, flow, for_cancel=is_cancel)
                if order
                else 0,
                "all": count_all(reading.slots, for_cancel=is_cancel),
                "minute": reading.minute,
                "day": book.requests_sent,
            },
            "broker": {"name": terms.broker, "per_second": terms.per_second},
            "algo": algo,
            "kills": {
                "freeze": sum(kill.mode == "freeze" for kill in kills),
                "exits_only": sum(kill.mode == "exits_only" for kill in kills),
                "ids": plan.kill_ids,
            },
            "limits": self.directory.in_force(client.id).facts,
            "mandate": None,
            "approval": proposal.grant and self._approved_terms(proposal.grant),
            "part": part_facts(proposal, order, book) if proposal.part and order else None,
        }
        if not is_cancel:
            facts["book"] = self._book_health(book, order, now_ms)
            facts["broker"] |= quota_facts(terms, book, reading)
        if order and not is_cancel:
            self._add_order_facts(facts, plan, proposal, order, book, reading, margin)
            self._add_broker_facts(facts, plan, terms, order)
            self._add_key_facts(facts, proposal, plan.order or order, book, reading)
            if proposal.as_leg:
                facts["whole"] = whole_facts(proposal.as_leg, plan.order or order)
        plan.facts = _encode(facts)
        return plan

    def _approved_terms(self, grant: Grant) -> Facts:
        quantity, price, trigger_price = grant.hold.ticket.terms
        drift_bps = self.settings.approval_drift_bps if grant.hold.at_market else 0
        return {"quantity": quantity, "price": price, "trigger_price": trigger_price, "drift_bps": drift_bps}

    def _add_broker_facts(self, facts: Facts, plan: Plan, terms: Terms, order: Order) -> None:
        request = order.requests[-1]
        ticket = request.ticket or order.ticket
        facts["broker"] |= ability_facts(terms, ticket)
        if is_gtt := ticket.is_gtt:
            facts["gtt"] = gtt_facts(order, terms.abilities)
            plan.last_price = facts["quote"]["last"] if facts["quote"] else 0
        key = ticket.exchange, ticket.symbol
        if (instrument := self.marks.instrument(key)) is None:
            return
        standing = self.directory.instruments.standing_at(terms.broker, key)
        delay_ms = ALLOW_LIFE_MS + round(self.settings.broker_timeout_seconds * 1000)
        facts["broker"]["lists"] = standing != "absent"
        facts["broker"]["may_queue"] = not is_gtt and may_queue(
            terms, self.directory, instrument, request.at_ms, delay_ms
        )
        facts["instrument"]["listed"] &= standing != "stale"
        if facts["broker"]["may_queue"] and request.op == "PLACE_ORDER" and ticket.variety == "regular":
            plan.order = replace(plan.order or order, may_queue=True)

    def _add_key_facts(
        self, facts: Facts, proposal: Proposal, order: Order, book: LiveBook, reading: Reading
    ) -> None:
        caller, now_ms = proposal.origin.caller, order.requests[-1].at_ms
        terms = self.mandates.of(caller)
        if terms:
            market_ms = self.directory.market_ms(now_ms)
            lot = (facts["instrument"] and facts["instrument"]["lot"]) or 1
            facts["mandate"] = mandate_facts(terms, caller.key_id, order, book, market_ms, lot)
        is_guarded = proposal.over_mcp or (terms and terms.mandate and terms.mandate.refuse_duplicates)
        # An approved order was checked for twins when it was held.
        if is_guarded and proposal.sir.op == "PLACE_ORDER" and not proposal.grant:
            facts["book"]["recent_twin"] = recent_twin(order, book, reading)

    def _book_health(self, book: LiveBook, order: Order | None, now_ms: int) -> Facts:
        is_todays = book.account.day == self.directory.instruments.today
        return {
            "version": book.version,
            "age_ms": now_ms - book.synced_at_ms if is_todays and book.synced_at_ms else None,
            "mismatches": len(book.account.mismatches)
            + len(book.account.unmapped)
            + len(book.account.unread),
            "doubtful_twins": book.doubtful_twins(order.ticket, now_ms, at_market=order.at_market)
            if order
            else 0,
            "recent_twin": None,
        }

    def _add_order_facts(
        self,
        facts: Facts,
        plan: Plan,
        proposal: Proposal,
        order: Order,
        book: LiveBook,
        reading: Reading,
        margin: BrokerMargin | None,
    ) -> None:
        directory, request = self.directory, order.requests[-1]
        ticket, now_ms = request.ticket or order.ticket, request.at_ms
        key = ticket.exchange, ticket.symbol
        instrument, tick = self.marks.instrument(key), self.quotes.ticks.get(key)
        if request.ticket and instrument and has_left_queue(directory, instrument, ticket, now_ms):
            ticket = replace(ticket, variety="regular")
        facts["order"] = order_facts(proposal, ticket, request.worst_price or order.worst_price)
        if tick:
            facts["quote"] = {
                "last": tick.last,
                "age_ms": now_ms - tick.received_ms,
                "exchange_age_ms": now_ms - tick.exchange_ms,
            }
        plan.adds_risk = True
        if instrument is None:
            return
        prospect = Prospect.of(book, order, instrument, self.marks)
        if proposal.as_leg or proposal.part:
            self._add_leg_facts(facts, plan, proposal, prospect)
        # Yesterday's book proves nothing about today's positions. A square-off sees to its own hedges.
        is_todays = book.account.day == directory.instruments.today
        is_exit = is_todays and prospect.closes and (proposal.square_off or not prospect.strips_hedge)
        is_exit = is_exit and not (book.account.unread and self._is_in_doubt(proposal, prospect))
        facts["order"]["exit"] = is_exit
        if is_exit and request.op == "PLACE_ORDER":
            plan.order = replace(order, is_exit=True)
        restricted = directory.limits_of(book.client_id).restricted or []
        facts |= market_facts(directory, instrument, ticket, tick, restricted, now_ms)
        facts["book"] |= prospect.totals()
        siblings = [self.books.of(name) for name in directory.siblings.get(book.client_id, ())]
        opposite = prospect.opposite_price(siblings, is_exit=is_exit)
        facts["self_trade"] = {
            "opposite_price": opposite,
            "checked": all(self._is_known(each, now_ms) for each in siblings),
        }
        facts["delivery"], facts["firm"] = prospect.delivery(), prospect.firm(reading)
        if instrument.kind != "equity":
            banned = directory.instruments.banned_on(trade_date(directory, instrument, ticket, now_ms))
            facts |= prospect.derivatives(
                None if banned is None else instrument.underlying in banned, self.marks
            )
        if not is_exit:
            facts["margin"] = prospect.margin(margin, now_ms)
            facts["risk"] = prospect.risk(self.risk, directory.returns) | {"vix": self._vix(now_ms)}
            plan.order = replace(
                order, margin=order.margin + (facts["margin"]["required"] or 0), is_exit=False
            )
            if facts["margin"]["source"] != "broker":
                plan.margin_question = prospect.margin_question()
        plan.adds_risk, plan.share = not is_exit, (instrument.underlying, prospect.after.exposure)
        plan.siblings = {each.client_id: each.version for each in siblings}
        if opposite and tick:
            plan.awaits_fill = opposite >= tick.last if ticket.side == "SELL" else opposite <= tick.last

    def _is_in_doubt(self, proposal: Proposal, prospect: Prospect) -> bool:
        what = prospect.book.account, prospect.instrument, prospect.ticket.side
        return is_in_doubt(*what, self.directory.instruments, minds_hedges=not proposal.square_off)

    def _add_leg_facts(self, facts: Facts, plan: Plan, proposal: Proposal, prospect: Prospect) -> None:
        if proposal.as_leg:
            prospect.take_as_leg(proposal.as_leg, self.marks)
            plan.is_hedged = prospect.is_hedged_leg
        else:
            facts["part"]["lost_hedge"] = prospect.lost_its_hedge

    def _is_known(self, sibling: LiveBook, now_ms: int) -> bool:
        """An account with no session cannot be read, and must not shut its owner's other accounts for that."""
        session = self.directory.session_of(sibling.client_id, now_ms)
        is_logged_out = session is None or session.id == sibling.account.dead_login
        return is_logged_out or now_ms - sibling.synced_at_ms <= self.settings.book_age_ms

    def _vix(self, now_ms: int) -> int | None:
        tick = self.quotes.ticks.get(VIX)
        return tick.last * 100 // RUPEE if tick and now_ms - tick.received_ms <= VIX_AGE_MS_MAX else None

    def _algo_facts(self, proposal: Proposal, target: Order | None) -> tuple[Facts, str]:
        """With the registered algo's name, if it has one."""
        args = proposal.sir.args
        exchange = (
            args.exchange if isinstance(args, PlaceArgs) else target.ticket.exchange if target else None
        )
        if exchange is None:
            return {"id": proposal.sir.algo_id, "generic_id": None, "entry": None}, ""
        generic_id = self.settings.generic_algo_ids.get(venue_of(exchange))
        algo_id = proposal.sir.algo_id or (target.algo_id if target else None) or generic_id
        algo = (
            self.directory.algos.get((venue_of(exchange), algo_id))
            if algo_id and algo_id != generic_id
            else None
        )
        entry = algo and {
            "permitted": proposal.client_id in algo.clients,
            "valid": algo.is_valid_on(self._day_at_exchange(args)),
            "orders_per_second": algo.orders_per_second,
            "named": bool(algo.name),
        }
        return {"id": algo_id, "generic_id": generic_id, "entry": entry}, (algo and algo.name) or ""

    def _day_at_exchange(self, args: object) -> str:
        if isinstance(args, PlaceArgs) and args.after_market:
            return next_session_date(self.directory, SEGMENTS[args.exchange], self.clock.now_ms())
        return self.directory.instruments.today


def instrument_of(proposal: Proposal, book: LiveBook) -> InstrumentKey | None:
    args = proposal.sir.args
    if isinstance(args, PlaceArgs):
        return args.exchange, args.symbol
    target = book.orders.get(args.order_id)
    return (target.ticket.exchange, target.ticket.symbol) if target else None


def scopes_for(proposal: Proposal, order: Order, algo_id: str) -> list[Scope]:
    """A modify falls under a kill on its own key, and under one on the key that placed the order."""
    key_id, ticket = proposal.origin.caller.key_id, order.ticket
    scopes = scopes_of(order.client_id, key_id, algo_id, ticket.exchange, ticket.symbol)
    return scopes if order.key_id in (key_id, "") else [*scopes, ("api_key", order.key_id)]
