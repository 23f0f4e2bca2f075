"""Runs the Lua scripts in `lua/` against the generation of state that this process trusts."""

import asyncio
import hashlib
import itertools
from importlib.resources import files
from typing import Generic, TypeVar

import msgspec
from redis.exceptions import ResponseError

from gateway.errors import Unavailable
from gateway.live.link import Link, Word
from ratelimit import window

Reply = TypeVar("Reply")

_LUA = files("gateway.live") / "lua"
_REBUILDING = "its state is being rebuilt"


class Script(Generic[Reply]):
    """Answers with the call's number and then JSON, so that nonsense, or another call's reply, is known."""

    def __init__(self, name: str, reply: type[Reply], *, urgent: bool = False) -> None:
        preamble, body = ((_LUA / f"{each}.lua").read_text() for each in ("preamble", name))
        parts = (window.LUA, preamble, "return call_number .. (function()", body, "end)()")
        self.source = "\n".join(parts).encode()
        self.sha = hashlib.sha1(self.source, usedforsecurity=False).hexdigest()
        self.urgent = urgent
        self.decode = msgspec.json.Decoder(reply).decode


class Store:
    def __init__(self, link: Link, install_id: str) -> None:
        self.link = link
        self.root = f"pehra:{install_id}:"
        self.generation = 0
        # Set when the generation has to be looked at again.
        self.doubted = asyncio.Event()
        self._distrust: str | None = "it has not been checked yet"
        self._calls = itertools.count()

    @property
    def problem(self) -> str | None:
        return self.link.problem or self._distrust

    def trust(self, generation: int) -> None:
        self.generation, self._distrust = generation, None

    def distrust(self, why: str = _REBUILDING) -> None:
        self._distrust = why

    async def run(self, script: Script[Reply], *arguments: Word, untrusted: int | None = None) -> Reply:
        """`untrusted` gives the generation, for the scripts that find out or establish which there is."""
        if untrusted is None and (problem := self.link.problem or self._distrust):
            raise Unavailable("redis", problem)
        generation = self.generation if untrusted is None else untrusted
        number = b"%d " % next(self._calls)
        tail = (b"0", self.root, generation, *arguments, number)
        reply = await self.link.probe((b"EVALSHA", script.sha, *tail), urgent=script.urgent)
        if isinstance(reply, ResponseError) and str(reply).startswith("NOSCRIPT"):
            reply = await self.link.probe((b"EVAL", script.source, *tail), urgent=script.urgent)
        try:
            if isinstance(reply, bytes) and reply.startswith(number):
                decoded = script.decode(reply[len(number) :])
                if untrusted is None and generation != self.generation:
                    raise Unavailable("redis", _REBUILDING)
                return decoded
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
        stale = isinstance(reply, ResponseError) and "STALE" in str(reply)
        if not stale:
            self.link.start_afresh()
        why = _REBUILDING if stale else "it gave an error, or an answer that could not be read"
        if generation in (0, self.generation):
            self.distrust(why)
            self.doubted.set()
        raise Unavailable("redis", why)
