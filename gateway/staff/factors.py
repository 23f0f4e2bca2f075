"""The two factors: passwords under Argon2id, and one-time codes."""

import asyncio
import hmac
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pyotp
from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from gateway.refusals import MALFORMED, Refused

PASSWORD_LENGTH_MIN = 12
PASSWORD_LENGTH_MAX = 256
DIFFERENT_CHARACTERS_MIN = 5
STEP_MS = 30_000

_HASHER = PasswordHasher(time_cost=2, memory_cost=46 * 1024, parallelism=1)


class Passwords:
    """One thread does all the hashing, so that sign-ins can take no more than one core from orders."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "passwords")

    async def hash_new(self, password: str, name: str) -> str:
        if fault := weakness_of(password, name):
            raise Refused(MALFORMED.because(fault, "password"))
        return await asyncio.wrap_future(self._thread.submit(_HASHER.hash, _as_bytes(password)))

    async def matches(self, password: str, stored: str | None) -> bool:
        return await asyncio.wrap_future(self._thread.submit(_matches, _as_bytes(password), stored))


def weakness_of(password: str, name: str) -> str | None:
    if not PASSWORD_LENGTH_MIN <= len(password) <= PASSWORD_LENGTH_MAX:
        return f"A password has {PASSWORD_LENGTH_MIN} to {PASSWORD_LENGTH_MAX} characters."
    if len(set(password)) < DIFFERENT_CHARACTERS_MIN or password.lower() == name:
        return f"A password needs {DIFFERENT_CHARACTERS_MIN} different characters, and cannot be the name."
    return None


def step_of(code: str, seed: str, now_ms: int) -> int | None:
    """The step whose code this is, allowing one step either way for a slow hand or clock."""
    codes, now, given = pyotp.TOTP(seed), now_ms // STEP_MS, _as_bytes(code.replace(" ", ""))
    steps = (now - 1, now, now + 1)
    return max(
        (each for each in steps if hmac.compare_digest(codes.generate_otp(each).encode(), given)),
        default=None,
    )


def _as_bytes(text: str) -> bytes:
    """Keyboards differ in how they spell one letter."""
    return unicodedata.normalize("NFKC", text).encode(errors="surrogatepass")


def _matches(password: bytes, stored: str | None) -> bool:
    if stored is None:
        # The same work, so that the time does not tell which names exist.
        _HASHER.hash(password)
        return False
    try:
        return _HASHER.verify(stored, password)
    except (VerificationError, InvalidHashError):
        return False
