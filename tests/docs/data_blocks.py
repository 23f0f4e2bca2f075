"""A JSON block is sent to the demo if it is a request, and compared with the real thing if it is a reply."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec

from gateway.candles.bars import Batch
from gateway.drill.calls import place
from tests.docs.scenes import WHY, an_order
from tests.docs.test_names import unknown_in


def check_json(reader, text):
    shown = json.loads(text)
    checks = [check for keys, check in BY_KEYS.items() if set(keys.split()) <= set(shown)]
    assert checks, "This JSON is of no known kind. Add it to BY_KEYS, or exempt it."
    checks[0](reader, shown)


def check_csv(reader, text):
    (reader.folder / "shown.csv").write_text(text)
    reader.enter(f"pehra {'clients import' if text.startswith('client_id') else 'load'} shown.csv --check")


def assert_alike(shown, real, path="$"):
    """Each field that is shown is real, and of its real type."""
    if shown is None or real is None:
        return
    assert type(shown) is type(real), path
    if isinstance(shown, dict):
        assert set(shown) <= set(real), path
        for name, value in shown.items():
            assert_alike(value, real[name], f"{path}.{name}")
    elif isinstance(shown, list) and shown:
        assert real, f"{path} is empty, so there is nothing to compare with"
        assert_alike(shown[0], real[0], f"{path}[0]")


def like(real):
    return lambda reader, shown: assert_alike(shown, real(reader))


def _order(reader, shown):
    assert reader.call("agent", "POST", "/v1/orders", shown)["status"] == "submitted"


def _strategy(reader, shown):
    made = reader.call("agent", "POST", "/v1/strategies", shown)
    reader.call("agent", "DELETE", f"/v1/strategies/{made['id']}?exits=cancel")


def _fault(reader, shown):
    reader.sim("faults", shown)
    reader.sim("faults", {"clear": True})


def _mcp_host(_, shown):
    assert [unknown_in(server["args"]) for server in shown["mcpServers"].values()] == [[]]


def _batch(_, shown):
    assert json.loads(msgspec.json.encode(msgspec.convert(shown, Batch))) == shown


def _candles(reader):
    reader.sim(
        "history", {"exchange": "NSE", "symbol": "M&M", "closes": ["3000", "3001"], "minutes": 5, "volume": 9}
    )
    return reader.call("agent", "GET", "/v1/candles?instrument=NSE:M%26M&timeframe=5m&limit=2")


def _ledger_entry(reader):
    an_order(reader)
    return reader.sim("ledger?client=DEMO1")[-1]


def _feeds(reader):
    real = reader.call("risk", "GET", "/v1/feeds")
    real["items"][0]["counts"]["dropped"].setdefault("untimed", 0)
    return real


def _webhook(reader):
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            target = {
                "kind": "webhook",
                "url": f"http://127.0.0.1:{server.server_port}/",
                "secret": "whsec_" + "a" * 44,
            }
            reader.call("admin", "PUT", "/v1/alert-destinations/desk", {"target": target, **WHY})
            reader.enter("pehra alerts test desk")
            reader.enter("pehra alerts remove desk --reason Over")
        finally:
            server.shutdown()
    return bodies[0]


BY_KEYS = {
    "op args": _order,
    "execution_logic": _strategy,
    "spread": _strategy,
    "next_write": _fault,
    "reads": _fault,
    "stream": _fault,
    "mcpServers": _mcp_host,
    "bars": _batch,
    "verdict": like(lambda reader: reader.call("agent", "POST", "/v1/orders/check", place(quantity=400))),
    "status order_id": like(an_order),
    "instrument items": like(_candles),
    "op terms": like(_ledger_entry),
    "type data": like(_webhook),
    "items": like(_feeds),
}
