"""The scheduled refresh, from a server on this machine."""

import json

from aiohttp import web
from aiohttp.test_utils import TestServer

from gateway.drill.scratch import ScratchGateway
from tests.account import eventually
from tests.gate.inside import journal_rows
from tests.reference import files
from tests.rules.desk import Desk

KEY = "s3cr3tk3y"


async def test_a_refresh_loads_dated_files_keeps_them_through_errors_and_never_shows_a_key(http, tmp_path):
    pages = {
        "/ban_04012027.csv": files.ban_list("04-JAN-2027", "ACME"),
        "/closes_20270101.csv": files.bhavcopy("2027-01-01", ACME="100"),
        f"/feed/{KEY}": f"The key {KEY} is not valid\n",
    }

    async def serve(request):
        return web.Response(text=pages.get(request.path), status=200 if request.path in pages else 404)

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app, host="127.0.0.1") as server:
        paths = f"ban_{{date:%d%m%Y}}.csv?key={KEY}", "closes_{previous:%Y%m%d}.csv", f"feed/{KEY}"
        urls = [f"http://127.0.0.1:{server.port}/{path}" for path in paths]
        gateway = ScratchGateway(tmp_path, {"refresh_urls": json.dumps(urls), "refresh_seconds": 1})
        desk = Desk(gateway, http, tmp_path)

        async def warns(text, *, wanted=True):
            async def look():
                return (text in await desk.warnings()) == wanted

            await eventually(look, 40)
            assert KEY not in await desk.warnings()

        async with gateway:
            await warns("Refresh URL 3 (download) failed: line 1")
            loaded = await desk.loaded()
            scopes = {(each["kind"], each["scope"]) for each in loaded}
            assert {("ban_list", "2027-01-04"), ("bhavcopy", "NSE")} <= scopes

            pages["/ban_04012027.csv"] = "<html>Access Denied</html>"
            del pages["/closes_20270101.csv"]
            await warns("Refresh URL 1 (ban_04012027.csv) failed: line 1: this is an HTML")
            await warns("HTTP 404")
            assert await desk.loaded() == loaded

            pages["/ban_04012027.csv"] = files.ban_list("04-JAN-2027", "ACME", "SAIL")
            await warns("Refresh URL 1", wanted=False)
            assert (await desk.instrument("NFO", "SAIL27JANFUT"))["banned"] is True
    rows = journal_rows(gateway)
    assert sum(row["kind"] == "reference_loaded" for row in rows) == 3
    assert KEY not in json.dumps(rows) + gateway.log_file.read_text()
