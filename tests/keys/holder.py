"""A program that holds an issued key, and calls from a loopback address of its own."""

import secrets

import aiohttp
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from gateway.drill.calls import Calls
from tests.rules.desk import settled

WHY = {"reason": "A test."}
BACK = "http://127.0.0.1:9/back"


def address_of(account):
    return f"127.0.1.{account.id.removeprefix('DEMO')}"


def owner_of(account):
    return account.agent.replace("agent", "trader")


async def set_ips(account, primary, secondary=None, who=None, **more):
    asked = WHY | {"primary": primary, "secondary": secondary} | more
    path = f"/v1/clients/{account.id}/static-ips"
    return await account.calls.call(who or owner_of(account), "PUT", path, asked)


async def post_form(calls, path, form):
    async with calls.session.post(calls.facts["url"] + path, data=form) as reply:
        return reply.status, await reply.json()


class Holder:
    def __init__(self, account, key):
        self.account, self.calls, self.key = account, account.calls, key
        self.id, self.secret, self.path = key["id"], key["secret"], f"/v1/keys/{key['id']}"
        self.token = self.secret
        self.address = address_of(account)

    @classmethod
    async def issued(cls, account, **asked):
        path = f"/v1/clients/{account.id}/keys"
        reply = await account.calls.call(owner_of(account), "POST", path, WHY | asked)
        assert reply.http == 201, reply.body
        return cls(account, reply.body)

    @classmethod
    async def ready(cls, account, **asked):
        """With its address registered, designated, and logged in."""
        holder = await cls.issued(account, **asked)
        assert (await set_ips(account, holder.address)).http == 200
        await holder.as_owner("PATCH", designated=True)
        await holder.log_in()
        return holder

    async def as_owner(self, method, path="", **body):
        path, body = (f"{path}?reason=Test", None) if method == "DELETE" else (path, WHY | body)
        reply = await self.calls.call(owner_of(self.account), method, self.path + path, body)
        assert reply.http == 200, reply.body
        return reply.body

    async def claim(self, who=None, **consent):
        """The owner consents. Returns the form for the token endpoint."""
        verifier = secrets.token_urlsafe(48)
        asked = {"code_challenge": create_s256_code_challenge(verifier)} | consent
        reply = await self.calls.call(
            who or owner_of(self.account), "POST", f"{self.path}/authorisation", asked
        )
        assert reply.http == 200, reply.body
        proof = {"code": reply.body["code"], "code_verifier": verifier, "client_secret": self.secret}
        return {"grant_type": "authorization_code", "client_id": self.id} | proof | consent

    async def log_in(self):
        status, day = await post_form(self.calls, "/oauth/token", await self.claim())
        assert status == 200, day
        self.token = day["access_token"]
        return day

    async def send(self, sir):
        return await self.call("POST", "/v1/orders", sir, {"Idempotency-Key": secrets.token_hex()})

    async def codes(self, sir):
        """Empty if the request reached the broker."""
        before = len(await self.account.ledger())
        reply = await settled(self, sir)
        assert len(await self.account.ledger()) - before == (not reply.codes), reply.body
        self.order_id = (
            reply.body.get("order_id") if sir["op"] == "PLACE_ORDER" and not reply.codes else self.order_id
        )
        return reply.codes

    order_id = None

    async def call(self, method, path, body=None, headers=None):
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(local_addr=(self.address, 0))
        ) as session:
            calls = Calls(session, self.calls.facts | {"tokens": {"holder": self.token}})
            return await calls.call("holder", method, path, body, headers)

    async def can_read(self):
        return (await self.call("GET", self.path)).http == 200
