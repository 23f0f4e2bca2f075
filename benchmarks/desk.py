"""A person at the console, who follows its links to every page."""

import html
import re
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import aiohttp
from fastapi.routing import iter_route_contexts

from benchmarks.past import RARE
from gateway.console import cookies
from gateway.console.app import build_console
from gateway.console.words import link
from gateway.drill.calls import Calls, place
from gateway.wiring import Gateway

_SEARCHES = {"client_id": RARE, "symbol": RARE, "code": "NO_SUCH_CODE", "verdict": "deny"}
_LINK = re.compile(r'<a(?![^>]* download)[^>]* href="(/console/[^"#]*)')


class Visit(NamedTuple):
    path: str
    seconds: float
    http: int
    # Empty for a download or a redirect.
    page: str

    @property
    def is_live(self) -> bool:
        return " data-live" in self.page.partition("<main")[2]


@dataclass(frozen=True)
class Desk:
    session: aiohttp.ClientSession
    url: str
    token: str

    async def visit(self, path: str, **headers: str) -> Visit:
        headers["Cookie"], started = f"{cookies.SESSION}={self.token}", time.perf_counter()
        async with self.session.get(self.url + path, headers=headers, allow_redirects=False) as reply:
            is_page = reply.content_type == "text/html" and "content-disposition" not in reply.headers
            page = await reply.text() if is_page else ""
        return Visit(path, time.perf_counter() - started, reply.status, page)

    async def explore(self, first: dict[str, str]) -> dict[str, Visit]:
        """The first visit to one address of each route. `first` names more addresses to visit."""
        routes = _page_routes()
        waiting, visits = deque(first.items()), {}
        while waiting:
            name, path = waiting.popleft()
            matching = (route for route, pattern in routes.items() if pattern.match(urlsplit(path).path))
            name = name or next(matching, path)
            if name not in visits and "export" not in name:
                visits[name] = await self.visit(path)
                waiting += (("", html.unescape(each)) for each in _LINK.findall(visits[name].page))
        return visits


def _page_routes() -> dict[str, re.Pattern[str]]:
    routes = iter_route_contexts(build_console(cast(Gateway, None)).routes)
    return {str(each.path_format): each.path_regex for each in routes if "GET" in (each.methods or ())}


def first_pages(sample: dict[str, str]) -> dict[str, str]:
    return {
        link("today"): link("today"),
        link("pulse"): link("pulse"),
        link("kills", "preview"): link("kills", "preview", scope="global"),
        link("decisions", "find"): link("decisions", "find", id=sample["broker_order_id"]),
        "/orders/OLD": link("orders", sample["order_id"]),
        **{f"/decisions?{name}": link("decisions", **{name: value}) for name, value in _SEARCHES.items()},
    }


async def give_the_desk_work(calls: Calls) -> dict[str, str]:
    """So that each page of the queues has a subject. It takes the last three clients."""
    (lost_agent, lost), (agent, held), (_, killed) = list(calls.facts["clients"].items())[-3:]
    await calls.sim("faults", {"next_write": "lost", "client": lost})
    unknown = (await calls.order(place(), who=lost_agent)).body["order_id"]
    line = {"exchange": "NSE", "symbol": "M&M", "product": "MIS"}
    await calls.sim("positions", {"client": lost, **line, "quantity": 7, "overnight": False})
    limits = {"limits": {"approval_value": "1000"}, "reason": "A benchmark"}
    await calls.call("risk", "PATCH", f"/v1/limits/client/{held}", limits)
    await calls.order(place(), who=agent)
    await calls.call(
        "risk", "POST", "/v1/kill-switches", {"scope": "client", "target": killed, "reason": "A benchmark"}
    )
    await calls.call("admin", "PUT", "/v1/single-user", {"single_user": False, "reason": "A benchmark"})
    looser = {"limits": {"exposure": "2000000"}, "reason": "A benchmark"}
    await calls.call("risk", "PATCH", f"/v1/limits/client/{killed}", looser)
    return {
        link("queues", "unknowns") + "/{order_id}": link("queues", "unknowns", unknown),
        link("queues", "mismatches") + "/{client_id}": link("queues", "mismatches", lost, **line),
    }
