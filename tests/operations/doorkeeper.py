"""Stands before the drill's ClickHouse, which has no users, and refuses what the gateways' grants would."""

import re
from base64 import b64encode
from xml.etree import ElementTree

from aiohttp import web

from gateway.drill.rig.clickhouse_front import USER
from tests.operations.compose import ROOT

_USER = ElementTree.parse(ROOT / "deploy/clickhouse/gateway.xml")
GRANTS = [each.text for each in _USER.iter("query")]
# ClickHouse shows these to every user.
_OPEN = ("system.one", "system.settings", "system.tables")


def is_granted(statement):
    if writing := re.match(r"(INSERT|SYSTEM SYNC REPLICA)(?: INTO)? `?(\w+)", statement):
        return f"GRANT {writing[1]} ON pehra.{writing[2]}" in GRANTS
    is_read = re.match(r"(SELECT|WITH|EXISTS)\b", statement) and "GRANT SELECT ON pehra.*" in GRANTS
    others = re.findall(r"FROM (\w+\.\w+|\w+\()", statement)
    return is_read and all(each in _OPEN or f"GRANT SELECT ON {each}" in GRANTS for each in others)


class Doorkeeper:
    def __init__(self, session, front_port, password):
        self.refused = []
        self.last_settings = {}
        # By database and first word: the error that answers a statement once it has been carried out.
        self.spoiled = {}
        self._session = session
        self._front = f"http://127.0.0.1:{front_port}/"
        self._credentials = "Basic " + b64encode(f"{USER}:{password}".encode()).decode()

    async def handle(self, request):
        options, body = dict(request.query), b""
        if request.content_type == "multipart/form-data":
            options |= dict(await request.post())
        else:
            body = await request.read()
        statement = (options.get("query") or body[:100_000].decode(errors="replace")).strip()
        self.last_settings[options.get("database")] = options
        if not is_granted(statement):
            self.refused.append(statement[:100])
            return _error(497, "ACCESS_DENIED")
        headers = {"Authorization": self._credentials}
        async with self._session.post(self._front, params=options, data=body, headers=headers) as reply:
            content = await reply.read()
        if error := self.spoiled.get((options.get("database"), statement.split()[0])):
            return _error(*error)
        kept = {name: value for name, value in reply.headers.items() if name.startswith("X-ClickHouse")}
        return web.Response(status=reply.status, body=content, headers=kept)


def _error(code, name):
    headers = {"X-ClickHouse-Exception-Code": str(code)}
    return web.Response(status=500, text=f"Code: {code}. DB::Exception: No. ({name})", headers=headers)
