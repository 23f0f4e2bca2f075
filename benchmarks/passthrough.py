"""The yardstick: a FastAPI proxy that turns SIR into a Kite request, with no check and no record.

`python -m benchmarks.passthrough PORT BROKER_URL`. The caller's Authorization header goes to the broker.
"""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response

_METHODS = {"PLACE_ORDER": "POST", "MODIFY_ORDER": "PUT", "CANCEL_ORDER": "DELETE"}
_KITE_NAMES = {"symbol": "tradingsymbol", "side": "transaction_type", "limit_price": "price"}


def build_app(broker_url: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session:
            app.state.session = session
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/v1/orders")
    async def forward(request: Request) -> Response:
        sir = msgspec.json.decode(await request.body())
        form = {_KITE_NAMES.get(name, name): value for name, value in sir["args"].items()}
        url = f"{broker_url}/orders/regular/{form.pop('order_id', '')}".rstrip("/")
        headers = {"Authorization": request.headers["authorization"], "X-Kite-Version": "3"}
        async with app.state.session.request(
            _METHODS[sir["op"]], url, data=form or None, headers=headers
        ) as reply:
            answer = msgspec.json.decode(await reply.read())
        return Response(
            msgspec.json.encode(answer.get("data") or answer), 201 if reply.status == 200 else 424
        )

    return app


if __name__ == "__main__":
    uvicorn.run(
        build_app(sys.argv[2]), port=int(sys.argv[1]), loop="uvloop", http="httptools", log_level="warning"
    )
