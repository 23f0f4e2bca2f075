"""Transactions on PostgreSQL, each on a thread and within a time limit."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sqlalchemy import Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from gateway.errors import CannotStart, Unavailable

TIMEOUT_SECONDS = 2.0
CONNECTIONS = 4

Value = TypeVar("Value")


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            address = None
        if address is None or not address.drivername.startswith("postgres"):
            raise CannotStart("PEHRA_POSTGRES_URL should look like postgresql://user:password@host/database.")
        self._engine = create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            # Without these, a host that vanished would hold a thread for hours.
            connect_args={
                "connect_timeout": 2,
                "keepalives_idle": 2,
                "keepalives_interval": 1,
                "keepalives_count": 3,
                "tcp_user_timeout": 5_000,
            },
        )
        self._held: Connection | None = None
        self._threads = ThreadPoolExecutor(CONNECTIONS, "postgres")

    async def run(self, work: Callable[[Connection], Value], timeout: float = TIMEOUT_SECONDS) -> Value:
        running = self._threads.submit(self._transact, work, time.monotonic() + timeout)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(running), timeout)
        except TimeoutError:
            raise Unavailable("postgres", f"no answer within {timeout:g} seconds") from None

    async def hold(self, work: Callable[[Connection], Value]) -> Value:
        """Run `work` on a connection that then stays open until `close`, for a lock of the session's length."""

        def on_own_connection(connection: Connection) -> Value:
            self._held = connection.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._held.detach()
            return work(self._held)

        return await self.run(on_own_connection)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()
        if self._held:
            self._held.invalidate()

    def _transact(self, work: Callable[[Connection], Value], deadline: float) -> Value:
        try:
            with self._engine.begin() as connection:
                value = work(connection)
                # The caller has been told that this failed, so it must not commit once a frozen server wakes.
                if time.monotonic() > deadline:
                    raise TimeoutError
                return value
        except SQLAlchemyError as error:
            # The driver's own text can quote a row or the server's address.
            cause = type(getattr(error, "orig", None) or error).__name__
            raise Unavailable("postgres", f"the database failed ({cause})") from None
