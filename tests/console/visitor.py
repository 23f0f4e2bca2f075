"""The console over plain HTTP, for what needs no browser."""

from typing import NamedTuple

from gateway.console import cookies
from gateway.ids import new_id


class Seen(NamedTuple):
    http: int
    text: str
    headers: dict


class Visitor:
    def __init__(self, calls, who, token=""):
        self._calls = calls
        self._token = calls.facts["tokens"][who] if who else token

    async def get(self, path):
        return await self.send("GET", path)

    async def post(self, path, headers=None, **fields):
        guards = {"form_token": cookies.form_token(self._token), "form_id": new_id()}
        return await self.send("POST", path, guards | fields, headers)

    async def send(self, method, path, body=None, headers=None):
        headers = {"Cookie": f"{cookies.SESSION}={self._token}", **(headers or {})}
        url = self._calls.facts["url"] + path
        async with self._calls.session.request(
            method, url, data=body, headers=headers, allow_redirects=False
        ) as reply:
            return Seen(reply.status, (await reply.read()).decode(errors="replace"), reply.headers)
