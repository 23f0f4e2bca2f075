"""A short tour, played over HTTP as any agent would play it."""

import asyncio
import shlex
import sys
from collections import Counter
from typing import Any

import aiohttp
from rich.console import Console
from rich.text import Text

from gateway.demo.sample import BANNED_FUTURE
from gateway.demo.stage import DemoStage
from gateway.ids import new_id
from gateway.staff.files import trusting_only

KILL_REASON = "Part of the demo's story"

_COLOURS = {"submitted": "green", "denied": "red"}
_INFY = {"exchange": "NSE", "symbol": "INFY", "side": "BUY", "order_type": "LIMIT", "product": "MIS"}


class Story:
    def __init__(self, stage: DemoStage, session: aiohttp.ClientSession) -> None:
        self._stage = stage
        self._session = session
        self._console = Console(highlight=False, markup=False, soft_wrap=True)

    async def play(self) -> None:
        # A story that was stopped half-way leaves its kill engaged.
        for kill in (await self._call("risk", "GET", "/v1/kill-switches"))["items"]:
            if kill["reason"] == KILL_REASON:
                await self._lift(kill["id"])

        self._heading("1. The user asks for 100 Infosys at 1,495, and the agent orders just that.")
        allowed = await self._order(quantity=100, user_message="Buy 100 Infosys at 1495")
        self._show(allowed)

        self._heading("2. The same wish, but the agent hallucinates a zero: 1,000 shares.")
        tenfold = await self._order(quantity=1_000, user_message="Buy 100 Infosys at 1495")
        self._show(tenfold)

        self._heading("3. A future on a stock that is in the exchange's ban period.")
        self._show(
            await self._order(exchange="NFO", symbol=BANNED_FUTURE, quantity=4_700, limit_price="100.00")
        )

        self._heading(
            "4. A burst of 25 orders at once. The exchange allows an unregistered algo 10 a second."
        )
        await asyncio.sleep(1.1)
        burst = await asyncio.gather(*(self._order(quantity=1) for _ in range(25)))
        outcomes = Counter(
            answer["reasons"][0]["code"] if answer["reasons"] else answer["status"] for answer in burst
        )
        self._say(
            ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items(), reverse=True))
        )

        self._heading("5. The risk desk kills the client. New orders stop, and resting ones are cancelled.")
        await self._kill_and_lift()

        self._heading("6. Compliance looks up the hallucinated order.")
        decision = await self._call("compliance", "GET", f"/v1/decisions/{tenfold['decision_id']}")
        self._say(
            f'The user said "{decision["provenance"]["user_message"]}"; the agent sent {decision["args"]["quantity"]}.'
        )
        self._say(
            f"{decision['verdict']}: {', '.join(decision['codes'])}, under policy {decision['policy_revision'][:12]}"
        )
        link = await self._call("risk", "POST", "/v1/console-links")
        self._invite(link["path"])

    async def _kill_and_lift(self) -> None:
        kill = await self._call(
            "risk", "POST", "/v1/kill-switches", {"scope": "client", "target": "DEMO1", "reason": KILL_REASON}
        )
        try:
            async with asyncio.timeout(20):
                while not (status := await self._call("risk", "GET", f"/v1/kill-switches/{kill['id']}"))[
                    "progress"
                ]["done"]:
                    await asyncio.sleep(0.2)
            await asyncio.sleep(1.1)
            self._show(await self._order(quantity=1))
            self._say(
                f"The broker confirmed {len(status['progress']['confirmed'])} cancels. The desk lifts the kill."
            )
        finally:
            await self._lift(kill["id"])

    async def _lift(self, kill_id: str) -> None:
        await self._call("risk", "DELETE", f"/v1/kill-switches/{kill_id}?reason=Demo+over")

    async def _order(self, user_message: str | None = None, **args: object) -> dict[str, Any]:
        order = {"op": "PLACE_ORDER", "args": _INFY | {"limit_price": "1495.00"} | args}
        return await self._call(
            "agent", "POST", "/v1/orders", order | {"provenance": {"user_message": user_message}}
        )

    async def _call(self, who: str, method: str, path: str, body: object = None) -> dict[str, Any]:
        facts = self._stage.facts
        headers = {"Authorization": f"Bearer {facts['tokens'][who]}", "Idempotency-Key": new_id()}
        async with self._session.request(method, facts["url"] + path, json=body, headers=headers) as reply:
            return dict(await reply.json())

    def _heading(self, text: str) -> None:
        self._console.print(f"\n{text}", style="bold")

    def _say(self, *parts: str | tuple[str, str]) -> None:
        self._console.print(Text.assemble("   ", *parts))

    def _show(self, answer: dict[str, Any]) -> None:
        status = answer["status"], _COLOURS.get(answer["status"], "yellow")
        if answer["broker_order_id"]:
            self._say(
                status, f" as broker order {answer['broker_order_id']}, with algo ID {answer['algo_id']}"
            )
        for reason in answer["reasons"]:
            self._say(status, f" {reason['code']}: {reason['message']}")

    def _invite(self, link_path: str) -> None:
        url, file = self._stage.facts["url"], self._stage.file
        self._heading(f"Pehra is serving at {url}. Stop it with Ctrl-C. From another shell:")
        pehra, folder = shlex.quote(sys.argv[0]), f"--data-dir {shlex.quote(str(file.parent))}"
        command = f"{pehra} token agent {folder}"
        self._console.print(
            f'\ncurl {url}/v1/orders -H "Authorization: Bearer $({command})" \\\n'
            "  -H 'Idempotency-Key: my-first-order' \\\n"
            """  -d '{"op": "PLACE_ORDER", "args": {"exchange": "NSE", "symbol": "INFY", "side": "BUY", """
            """"quantity": 10, "order_type": "LIMIT", "limit_price": "1495.00", "product": "MIS"}}'\n"""
            f"\nTokens are in {file}, and the log is in {file.parent / 'logs' / 'gateway.log'}."
            f"\nTo keep sample orders coming: {pehra} traffic {folder}"
            f"\nFor another link to the console: {pehra} console {folder}"
        )
        self._heading("Open the console as the risk desk. This link works once, within an hour:")
        self._console.print(f"\n{url}{link_path}\n")


async def tell_story(stage: DemoStage, certificate: str | None) -> None:
    connector = aiohttp.TCPConnector(ssl=trusting_only(certificate) if certificate else True)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(20)) as session:
        await Story(stage, session).play()
