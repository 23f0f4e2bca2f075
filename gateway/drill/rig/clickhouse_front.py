"""As much of ClickHouse's HTTP interface as its client needs, over the embedded engine.

It lets several scratch gateways share one journal. `pehra up` never uses it.
"""

import asyncio
import base64
import hmac
import json
import os
import re
import signal
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aiohttp import web

from gateway.services.probes import LOOPBACK, accepts_connections
from gateway.services.service import Service

USER = "drill"
PASSWORD_VARIABLE = "DRILL_CLICKHOUSE_PASSWORD"  # noqa: S105
BODY_BYTES_MAX = 256 * 1024 * 1024

_INSERT = re.compile(rb"\s*(INSERT INTO [^\n]+?)\s+(FORMAT \w+)\n", re.IGNORECASE)
# The embedded engine does not count what it writes, but a client looks for the figure.
_SUMMARY = '{"written_rows":"0"}'
_ERROR_CODE = re.compile(r"Code: (\d+)")
# These steer HTTP itself, and are no settings of the engine's.
_TRANSPORT = frozenset({"query", "query_id", "session_id", "wait_end_of_query", "client_protocol_version"})


def front_service(data: Path, port: int, password: str) -> Service:
    argv = (sys.executable, "-P", "-m", "gateway.drill.rig.clickhouse_front", str(data), str(port))
    environment = {PASSWORD_VARIABLE: password}
    return Service("clickhouse", argv, accepts_connections(port), signal.SIGKILL, environment=environment)


class _Engine:
    """Settings belong to a connection, so idle ones are kept by the statements that prepared them."""

    def __init__(self, data: str) -> None:
        # Only this process may load the engine, and others import this module for `front_service`.
        import chdb

        self._connect: Callable[[], Any] = lambda: chdb.connect(data)  # type: ignore[no-untyped-call]
        self._idle: defaultdict[tuple[str, ...], list[Any]] = defaultdict(list)
        self._idle[()].append(self._connect())

    def run(self, text: bytes, options: Mapping[str, str]) -> bytes:
        preparation = _preparation(options)
        try:
            connection = self._idle[preparation].pop()
        except IndexError:
            connection = self._connect()
            for statement in preparation:
                connection.query(statement)
        try:
            if insert := _INSERT.match(text):
                _insert(connection, insert[1].decode(), insert[2].decode(), text[insert.end() :])
                return b""
            given = {name[6:]: value for name, value in options.items() if name.startswith("param_")}
            return connection.query(text.decode(), "TabSeparated", params=given).bytes() or b""
        finally:
            self._idle[preparation].append(connection)


def _preparation(options: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        f"USE {json.dumps(value)}" if name == "database" else f"SET {json.dumps(name)} = {_literal(value)}"
        for name, value in sorted(options.items())
        if name not in _TRANSPORT and not name.startswith("param_")
    )


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _insert(connection: Any, target: str, form: str, rows: bytes) -> None:
    # Through a file, so that nothing in a row can be read as SQL.
    with tempfile.NamedTemporaryFile() as file:
        file.write(rows)
        file.flush()
        connection.query(f"{target} FROM INFILE {_literal(file.name)} {form}")


class _Front:
    def __init__(self, engine: _Engine, password: str) -> None:
        self._engine = engine
        self._credentials = b"Basic " + base64.b64encode(f"{USER}:{password}".encode())

    async def handle(self, request: web.Request) -> web.Response:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(offered, self._credentials):
            return _failure(403, "Code: 516. Authentication failed. (AUTHENTICATION_FAILED)")
        options, body = dict(request.query), b""
        if request.content_type == "multipart/form-data":
            options |= {name: str(value) for name, value in (await request.post()).items()}
        else:
            # aiohttp has undone any compression by now. Replies go uncompressed, which a client must accept.
            body = await request.read()
        text = b"\n".join(part for part in (options.get("query", "").encode(), body) if part)
        try:
            result = await asyncio.to_thread(self._engine.run, text, options)
        except RuntimeError as error:
            return _failure(500, str(error))
        return web.Response(body=result, headers={"X-ClickHouse-Summary": _SUMMARY})


def _failure(status: int, message: str) -> web.Response:
    code = _ERROR_CODE.search(message)
    headers = {"X-ClickHouse-Exception-Code": code[1] if code else "1000"}
    return web.Response(status=status, text=message, headers=headers)


def main() -> None:
    data, port = sys.argv[1:]
    app = web.Application(client_max_size=BODY_BYTES_MAX)
    app.router.add_route("*", "/", _Front(_Engine(data), os.environ[PASSWORD_VARIABLE]).handle)
    web.run_app(app, host=LOOPBACK, port=int(port), access_log=None, print=None, max_line_size=1 << 20)


if __name__ == "__main__":
    main()
