"""What the tests of an agent's ways in share."""

from contextlib import asynccontextmanager

from aiohttp import web

from gateway.drill.calls import place
from gateway.services.supervisor import free_port
from tests.language.writing import PRICE, compare, constant, strategy

BUY = place()["args"]


WAITING = strategy(compare(PRICE, "GT", constant("9000")), timeframe=None)


def codes(answer):
    return [reason["code"] for reason in answer["reasons"]]


def token_of(account):
    return account.calls.facts["tokens"][account.agent]


@asynccontextmanager
async def spoiling(calls, *faults):
    """A proxy to the gateway. For each fault in turn it loses the reply, or answers by itself."""
    left = list(faults)

    async def relay(request):
        fault = left.pop(0) if left else None
        if isinstance(fault, dict):
            return web.json_response(fault, status=503)
        url = calls.facts["url"] + request.path
        async with calls.session.post(url, data=await request.read(), headers=request.headers) as reply:
            body = await reply.read()
        if fault == "lose":
            request.transport.close()
        return web.Response(body=body, status=reply.status)

    runner = web.ServerRunner(web.Server(relay))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        await runner.cleanup()
