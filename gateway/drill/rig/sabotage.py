"""Drops one guard at a time, to show that the drill notices."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from gateway.background import Background
from gateway.drill.rig.refit import refit
from gateway.drill.rig.switches import Switches
from gateway.ids import new_id
from gateway.kills import sweeper
from gateway.pipeline.book_facts import Prospect
from gateway.pipeline.gate import Gate, Overtaken
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import Proposal
from gateway.pipeline.recorder import Recorder
from gateway.strategies import children, courier, course, guard
from gateway.strategies.execution import spread
from gateway.strategies.life import Life
from gateway.strategies.machine import Child
from killswitch.switch import Kill
from ratelimit import window

RECORD_DELAY_SECONDS = 0.1


def fit_sabotage(switches: Switches) -> None:
    submit, allow, admit, totals = OrderPath.submit, Recorder.allow, Gate.admit, Prospect.totals
    background = Background()

    async def forget_key(path: OrderPath, proposal: Proposal) -> Any:
        return await submit(path, replace(proposal, key_digest=new_id()))

    async def record_later(*arguments: Any) -> None:
        async def record() -> None:
            await asyncio.sleep(RECORD_DELAY_SECONDS)
            await allow(*arguments)

        background.spawn(record())

    async def ignore_new_kills(*arguments: Any) -> None:
        with suppress(Overtaken):
            await admit(*arguments)

    swap = partial(_swap, switches)
    swap("idempotency-key", OrderPath.submit, forget_key)
    swap("record-before-send", Recorder.allow, record_later)
    swap("rate-slot", window.count_taken, lambda *_, **__: 0)
    swap("rate-slot", window.count_all, lambda *_, **__: 0)
    swap("exposure-check", Prospect.totals, lambda prospect: totals(prospect) | {"exposure_after": 0})
    swap("kill-gate", Gate.admit, ignore_new_kills)
    _fit_strategy_sabotage(switches)


def _fit_strategy_sabotage(switches: Switches) -> None:
    """Where the order's path would catch the mistake, that second guard goes too."""
    submit, swap = OrderPath.submit, partial(_swap, switches)

    async def assume_unsent(*_: Any) -> children.Fate:
        return children.Fate("delayed")

    def assume_cancelled(life: Life, child: Child, now_ms: int) -> None:
        life.put(replace(child, state="cancelled", is_recalled=True))

    async def submit_unbound(path: OrderPath, proposal: Proposal) -> Any:
        return await submit(path, replace(proposal, part=None, closes_only=False))

    swap("fate-by-key", courier.Courier.fate_of, assume_unsent)
    swap("hedge-first", spread.stage_of, lambda *_: 0)
    swap("kill-stops-strategies", course.halting, lambda _, life, kills, __: _if_running(life, kills))
    swap("exits-pass", guard._Watch._obstacle, lambda watch: "A kill." if watch.sight.kills else "")
    swap("one-exit", guard._Watch._size, lambda watch: watch.life.owed)
    swap("kill-cancels-gtts", sweeper._awaits_list, lambda order, _: order.is_gtt)
    for name in ("final-cancel", "one-exit"):
        swap(name, children.recall, assume_cancelled)
    for name in ("final-cancel", "one-exit", "hedge-first"):
        swap(name, OrderPath.submit, submit_unbound)


def _if_running(life: Life, kills: Sequence[Kill]) -> Kill | None:
    return kills[0] if kills and life.phase == "running" else None


def _swap(switches: Switches, switch: str, sound: Callable[..., Any], broken: Callable[..., Any]) -> None:
    refit(sound, broken, when=partial(switches.is_set, switch))
