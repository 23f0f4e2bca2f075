"""One connection to Redis. Commands made at the same moment share one round trip."""

import asyncio
from collections.abc import Sequence
from typing import TypeAlias

import hiredis
from redis.asyncio import ConnectionPool
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ResponseError

from gateway.errors import CannotStart, Unavailable
from gateway.live.replies import Replies

TIMEOUT_SECONDS = 1.5
READ_BYTES = 1 << 18

Word: TypeAlias = bytes | str | int
_Pending: TypeAlias = list[tuple[bytes, asyncio.Future[object]]]


class Link:
    """A command is sent once. If its reply is lost it may have run, and the caller has to allow for that."""

    def __init__(self, url: str) -> None:
        self.problem: str | None = None
        try:
            # The default retries, which has run a script twice without a word.
            pool = ConnectionPool.from_url(url, retry=Retry(NoBackoff(), 0), socket_timeout=None, protocol=2)
        except ValueError:
            raise CannotStart("PEHRA_REDIS_URL should start with redis://, rediss:// or unix://.") from None
        self._connection = pool.make_connection()  # type: ignore[no-untyped-call]
        self._parser = hiredis.Reader()
        self.replies = Replies()
        self._queue: _Pending = []
        self._work = asyncio.Event()
        self._is_out_of_step = False

    def call(self, command: Sequence[Word]) -> asyncio.Future[object]:
        """The reply, or a `ResponseError` as a value. While Redis is known to be down it fails at once."""
        if self.problem:
            raise Unavailable("redis", self.problem)
        return self.probe(command)

    def probe(self, command: Sequence[Word], *, urgent: bool = False) -> asyncio.Future[object]:
        reply: asyncio.Future[object] = asyncio.get_running_loop().create_future()
        if urgent:
            self.replies.expect_urgently(reply)
        self._queue.append((hiredis.pack_command(tuple(command)), reply))  # type: ignore[arg-type]
        self._work.set()
        return reply

    def start_afresh(self) -> None:
        """Replies are matched by position alone, so after a stray one only a new connection is in step."""
        self._is_out_of_step = True

    async def run(self) -> None:
        try:
            while True:
                if not self.replies.are_waiting:
                    await self._work.wait()
                self._work.clear()
                batch, self._queue = self._queue, []
                try:
                    async with asyncio.timeout(TIMEOUT_SECONDS):
                        await self._exchange(batch)
                except Exception as error:  # noqa: BLE001 - Nonsense can make the parser raise anything.
                    self._fail(batch, error)
                    await self._connection.disconnect(nowait=True)
                await self.replies.hand_out()
        finally:
            await self._connection.disconnect(nowait=True)

    async def _exchange(self, batch: _Pending) -> None:
        if not batch:
            return
        if self._is_out_of_step:
            self._is_out_of_step = False
            await self._connection.disconnect(nowait=True)
        if not self._connection.is_connected:
            await self._connection.connect()
            self._parser = hiredis.Reader(replyError=ResponseError)
        # The driver connects. Its own reading costs several calls for each reply, which is too slow here.
        reader, writer, parser = self._connection._reader, self._connection._writer, self._parser
        writer.write(b"".join([packed for packed, _ in batch]))
        for _, reply in batch:
            while (value := parser.gets()) is False:
                if not (received := await reader.read(READ_BYTES)):
                    raise ConnectionError
                parser.feed(received)
            self.replies.add(reply, value)
        self.problem = None

    def _fail(self, batch: _Pending, error: Exception) -> None:
        slow = isinstance(error, TimeoutError)
        self.problem = f"no answer within {TIMEOUT_SECONDS:g} seconds" if slow else type(error).__name__
        waiting, self._queue = self._queue, []
        for _, reply in (*batch, *waiting):
            if not reply.done():
                reply.set_exception(Unavailable("redis", self.problem))
