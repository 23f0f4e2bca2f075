"""Kite's credentials and replies, the broken ones included."""

import msgspec
from aiohttp import web

encode = msgspec.json.Encoder(decimal_format="number").encode


def credentials(request: web.Request) -> tuple[str, str]:
    """The client and token that a request claims, each empty if it is missing."""
    scheme, _, pair = request.headers.get("Authorization", "").partition(" ")
    if scheme != "token":
        return "", ""
    # A header may hold bytes that are not UTF-8, which the ledger could not store.
    client, _, token = pair.encode(errors="replace").decode().partition(":")
    return client, token


def json_reply(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")


def success(data: object) -> web.Response:
    return json_reply(encode({"status": "success", "data": data}))


def success_from_rows(rows: bytes) -> web.Response:
    return json_reply(b'{"status":"success","data":[%b]}' % rows)


def failure(status: int, error_type: str, message: str) -> web.Response:
    body = {"status": "error", "message": message, "data": None, "error_type": error_type}
    return json_reply(encode(body), status)


def bad_token() -> web.Response:
    return failure(403, "TokenException", "Incorrect `api_key` or `access_token`.")


def bad_gateway() -> web.Response:
    page = "<html><body><h1>502 Bad Gateway</h1></body></html>"
    return web.Response(text=page, status=502, content_type="text/html")
