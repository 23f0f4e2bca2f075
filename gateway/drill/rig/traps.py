"""Kills the gateway with SIGKILL as a new order completes a chosen step of its path."""

import os
import signal
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from brokers.writer import BrokerWriter
from gateway.drill.rig.refit import refit
from gateway.drill.rig.switches import Switches
from gateway.live.books import Books
from gateway.pipeline.answers import Answer
from gateway.pipeline.freshener import Freshener
from gateway.pipeline.gate import Gate
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import Proposal
from gateway.pipeline.recorder import Recorder
from gateway.pipeline.settler import Settler
from gateway.strategies.courier import Courier
from gateway.strategies.life import Strategy
from gateway.strategies.swaps import Swaps

TRAPPED: dict[str, Callable[..., Awaitable[object]]] = {
    "facts": Freshener.freshen,
    "reserve": Books.reserve,
    "journal": Recorder.allow,
    "gate": Gate.admit,
    "send": BrokerWriter.send,
    "settle": Settler.settle,
}
_is_placing = ContextVar("is_placing", default=False)
_prefix = ContextVar("prefix", default="")


def fit_traps(switches: Switches) -> None:
    submit = OrderPath.submit

    async def submit_marked(self: OrderPath, proposal: Proposal) -> Answer:
        _is_placing.set(proposal.sir.op == "PLACE_ORDER")
        return await submit(self, proposal)

    refit(submit, submit_marked)
    for step, method in TRAPPED.items():
        _fit_trap(switches, step, method)
    _fit_strategy_traps(switches)


def _fit_strategy_traps(switches: Switches) -> None:
    send, swap = Courier.send, Swaps.swap

    async def send_marked(*arguments: Any, **named: Any) -> Any:
        _prefix.set("strategy-")
        return await send(*arguments, **named)

    async def swap_trapped(self: Swaps, after: Strategy) -> bool:
        if (is_stored := await swap(self, after)) and after.life.firings:
            _die_if_set(switches, "strategy-fire")
        return is_stored

    refit(send, send_marked)
    refit(swap, swap_trapped)


def _die_if_set(switches: Switches, step: str) -> None:
    if switches.is_set(step):
        switches.clear(step)
        os.kill(os.getpid(), signal.SIGKILL)


def _fit_trap(switches: Switches, step: str, original: Callable[..., Awaitable[object]]) -> None:
    async def trapped(*arguments: Any, **named: Any) -> Any:
        result = await original(*arguments, **named)
        # A reserve that lost its race answers False, and has completed nothing.
        if result is not False and _is_placing.get():
            _die_if_set(switches, _prefix.get() + step)
        return result

    refit(original, trapped)
