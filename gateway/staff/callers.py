"""Whose a bearer token is, be it a key's or a person's."""

import asyncio
from contextlib import suppress

from gateway.directory.directory import Directory
from gateway.directory.people import Caller
from gateway.errors import Unavailable
from gateway.keys.keyring import Keyring
from gateway.staff.sessions import TOKEN_PREFIX, Sessions

# However many unknown tokens come, they cause one read of the database in this time.
GATHER_SECONDS = 0.05


class Callers:
    def __init__(self, keyring: Keyring, sessions: Sessions, directory: Directory) -> None:
        self._keyring = keyring
        self._sessions = sessions
        self._directory = directory
        self._next_read: asyncio.Task[None] | None = None

    def caller_for(self, token: bytes) -> Caller | None:
        """As this process last read it."""
        return self._keyring.caller_for(token) or self._sessions.caller_for(token)

    async def find(self, token: bytes) -> Caller | None:
        """Also finds a session that another process opened a moment ago."""
        if (caller := self.caller_for(token)) or not token.startswith(TOKEN_PREFIX):
            return caller
        self._directory.require_fresh()
        self._next_read = self._next_read or asyncio.create_task(self._read_again())
        await asyncio.shield(self._next_read)
        return self.caller_for(token)

    async def _read_again(self) -> None:
        await asyncio.sleep(GATHER_SECONDS)
        self._next_read = None
        with suppress(Unavailable):
            await self._directory.refresh_promptly()
