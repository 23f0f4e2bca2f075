"""The few calls that Pehra makes to an OPA server. No error raised here quotes the URL or a reply."""

from urllib.parse import quote, unquote, urlsplit

import aiohttp
import msgspec
from opa_client.opa_async import AsyncOpaClient

from gateway.errors import CannotStart, Unavailable

_TIMEOUT_S = 1.0
_DEFAULT_PORTS = {"http": 80, "https": 443}
_URL_FORMS = "The OPA URL must be unix:///path/to.sock or http(s)://[:token@]host:port."


class NoAnswer(Unavailable):
    """It says nothing of what the server holds."""


class _Term(msgspec.Struct):
    value: str


class _Package(msgspec.Struct):
    path: list[_Term]


class _Syntax(msgspec.Struct):
    package: _Package


class Module(msgspec.Struct):
    id: str
    raw: str
    ast: _Syntax

    def is_under(self, root: str) -> bool:
        return [term.value for term in self.ast.package.path[:2]] == ["data", root]


class _Listing(msgspec.Struct):
    result: list[Module]


class OpaApi(AsyncOpaClient):  # type: ignore[misc]
    """Adds Unix sockets, and passes JSON through as bytes so that it is encoded once and read strictly."""

    _session: aiohttp.ClientSession | None

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or _DEFAULT_PORTS.get(parts.scheme, 80)
        except ValueError:
            raise CannotStart(_URL_FORMS) from None
        if parts.scheme == "unix" and parts.path and not parts.netloc:
            self._socket_path, host = parts.path, "localhost"
        elif parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.path in ("", "/"):
            self._socket_path, host = "", f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        else:
            raise CannotStart(_URL_FORMS)
        token = unquote(parts.password or "")
        if not token.isprintable() or (parts.username and not token):
            raise CannotStart(_URL_FORMS)
        super().__init__(host, port, ssl=parts.scheme == "https", token=token, retries=0, timeout=_TIMEOUT_S)

    async def evaluate(self, path: str, facts: bytes) -> bytes:
        return _accepted(*await self._call("POST", f"data/{path}", b'{"input":%b}' % facts))

    async def modules(self) -> list[Module]:
        try:
            return msgspec.json.decode(_accepted(*await self._call("GET", "policies")), type=_Listing).result
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Unavailable("policy", "the server's list of policies is malformed") from None

    async def set_module(self, module_id: str, source: str | None) -> bool:
        """Uploads a module, or deletes it if `source` is None. False if the result would not compile."""
        path = f"policies/{quote(module_id)}"
        if source is None:
            status, body = await self._call("DELETE", path)
        else:
            status, body = await self._call("PUT", path, source.encode())
        if status == 400:
            return False
        already_deleted = source is None and status == 404
        if not already_deleted:
            _accepted(status, body)
        return True

    async def _init_session(self) -> None:
        if not self._socket_path:
            await super()._init_session()
            return
        self._session = aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(self._socket_path),
            timeout=aiohttp.ClientTimeout(total=self.timeout),
        )

    async def _call(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        if self._session is None:
            await self._init_session()
        url = f"{self.root_url}/{path}"
        try:
            async with self._request(method, url, data=body, allow_redirects=False) as response:
                return response.status, await response.read()
        except TimeoutError:
            failure: Unavailable = NoAnswer("policy", f"the server did not answer within {_TIMEOUT_S:g} s")
        except (aiohttp.ClientError, OSError) as error:
            failure = Unavailable("policy", f"the server cannot be reached ({type(error).__name__})")
        # Raised out here so that aiohttp's error, which can hold the request's headers, is not attached.
        raise failure


def _accepted(status: int, body: bytes) -> bytes:
    if status != 200:
        raise Unavailable("policy", f"the server answered with HTTP {status}")
    return body
