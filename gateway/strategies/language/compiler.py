"""From a request to a plan. Every fault raises `Refused` with its path, and nothing is repaired."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TypeAlias

from msgspec.structs import replace

from brokers.model import Exchange
from gateway.market.instruments import Instrument
from gateway.strategies.language.conditions import compile_condition
from gateway.strategies.language.faults import refuse
from gateway.strategies.language.orders import compile_algorithm, compile_exits, compile_leg
from gateway.strategies.language.plan import Leg, Plan, Trigger
from gateway.strategies.language.request import ExecutionRequest, SpreadRequest, StrategyRequest

LIFE_DAYS_MAX = 30
_INSTANT = re.compile(r"2\d{3}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_EXECUTION = "execution_logic"

Find: TypeAlias = Callable[[Exchange, str], Instrument | None]


def compile_plan(request: StrategyRequest, find: Find) -> Plan:
    trigger = _trigger(request, find)
    if request.execution_logic is not None and request.spread is None:
        orders = _single(request.execution_logic, _own_instrument(request, find))
    elif request.spread is not None and request.execution_logic is None:
        orders = _spread(request, request.spread, find)
    else:
        refuse(_EXECUTION, "or `spread` is required, and not both")
    if trigger is None and orders.algorithm is None and not orders.is_spread:
        refuse(
            "trigger_condition", "is required without an algorithm or a spread; send a plain order instead"
        )
    return replace(
        orders,
        trigger=trigger,
        max_fires=request.max_fires,
        expires_ms=None if request.expires_at is None else _expiry_ms(request.expires_at),
        algo_id=request.algo_id,
    )


def check_expiry(plan: Plan, now_ms: int) -> None:
    if plan.expires_ms is not None and not 0 < plan.expires_ms - now_ms <= LIFE_DAYS_MAX * 86_400_000:
        refuse("expires_at", f"should be in the future, by at most {LIFE_DAYS_MAX} days", LIFE_DAYS_MAX)


def _trigger(request: StrategyRequest, find: Find) -> Trigger | None:
    if request.trigger_condition is not None:
        condition = compile_condition(request.trigger_condition, request.timeframe)
        watched = _own_instrument(request, find)
        return Trigger(watched.exchange, watched.symbol, condition, request.timeframe)
    if request.timeframe is not None or request.max_fires > 1:
        refuse("trigger_condition", "is required with a `timeframe`, or with `max_fires` above 1")
    return None


def _single(written: ExecutionRequest, instrument: Instrument) -> Plan:
    algorithm = None
    leg = compile_leg(written, instrument, _EXECUTION)
    if written.algorithm is not None:
        _check_goes_at_once(leg, _EXECUTION, "an algorithm")
        algorithm = compile_algorithm(written.algorithm, leg, instrument, f"{_EXECUTION}.algorithm")
    stop_loss, target = compile_exits(written, leg, instrument, _EXECUTION)
    return Plan(format=1, legs=(leg,), algorithm=algorithm, stop_loss=stop_loss, target=target)


def _spread(request: StrategyRequest, spread: SpreadRequest, find: Find) -> Plan:
    legs: dict[Instrument, Leg] = {}
    for place, written in enumerate(spread.legs):
        path = f"spread.legs.{place}"
        instrument = _known(find, written.exchange or request.exchange, written.symbol, f"{path}.symbol")
        first = next(iter(legs), instrument)
        if instrument in legs:
            refuse(f"{path}.symbol", "is already another leg")
        if (instrument.exchange, instrument.underlying) != (first.exchange, first.underlying):
            refuse(
                f"{path}.symbol", f"should be on {first.underlying} at {first.exchange}, as the first leg is"
            )
        if written.product != spread.legs[0].product:
            refuse(f"{path}.product", "should be the same for every leg")
        legs[instrument] = compile_leg(written, instrument, path)
        _check_goes_at_once(legs[instrument], path, "a spread")
    if request.trigger_condition is None and request.symbol not in (None, first.underlying):
        refuse("symbol", f"should be the legs' underlying, {first.underlying}, or be left out")
    return Plan(format=1, legs=tuple(sorted(legs.values(), key=lambda leg: (leg.side, leg.symbol))))


def _check_goes_at_once(leg: Leg, path: str, what: str) -> None:
    if leg.trigger_price is not None:
        refuse(f"{path}.order_type", f"should be LIMIT or MARKET in {what}")


def _own_instrument(request: StrategyRequest, find: Find) -> Instrument:
    if request.symbol is None:
        refuse("symbol", "is required")
    return _known(find, request.exchange, request.symbol, "symbol")


def _known(find: Find, exchange: Exchange, symbol: str, path: str) -> Instrument:
    return find(exchange, symbol) or refuse(path, f"is not an instrument that Pehra knows on {exchange}")


def _expiry_ms(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text if _INSTANT.fullmatch(text) else "")
    except ValueError:
        refuse("expires_at", 'should be a time with its offset, such as "2027-01-04T15:00:00+05:30"')
    return round(moment.timestamp() * 1000)
