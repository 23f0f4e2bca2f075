"""Drops one guard at a time, to show that the drill notices."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from gateway.background import Background
from gateway.drill.rig.switches import Switches
from gateway.ids import new_id
from gateway.pipeline import planner
from gateway.pipeline.book_facts import Prospect
from gateway.pipeline.gate import Gate, Overtaken
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import Proposal
from gateway.pipeline.recorder import Recorder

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

    def swap(guard: str, owner: object, name: str, broken: Callable[..., Any]) -> None:
        sound = getattr(owner, name)
        setattr(owner, name, lambda *a, **k: (broken if switches.is_set(guard) else sound)(*a, **k))

    swap("idempotency-key", OrderPath, "submit", forget_key)
    swap("record-before-send", Recorder, "allow", record_later)
    swap("rate-slot", planner, "count_taken", lambda *_, **__: 0)
    swap("rate-slot", planner, "count_all", lambda *_, **__: 0)
    swap("exposure-check", Prospect, "totals", lambda prospect: totals(prospect) | {"exposure_after": 0})
    swap("kill-gate", Gate, "admit", ignore_new_kills)
