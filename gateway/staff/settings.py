"""The settings of sign-in, TLS and proxies."""

import re
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, IPvAnyNetwork, SecretStr
from pydantic_settings import NoDecode


def is_private_channel(url: str) -> bool:
    """Whether a secret may be sent there."""
    try:
        address = urlsplit(url)
    except ValueError:
        return False
    is_local = address.scheme == "http" and address.hostname in ("127.0.0.1", "::1", "localhost")
    return is_local or (address.scheme == "https" and bool(address.hostname))


def _private(url: str) -> str:
    if not is_private_channel(url):
        raise ValueError("it should be an https:// URL")
    return url


def _not_everyone(network: IPv4Network | IPv6Network) -> IPv4Network | IPv6Network:
    if network.prefixlen == 0:
        raise ValueError("name the proxies' own addresses, since this would believe anyone")
    return network


# With commas between them, or as a JSON list.
_LISTED = BeforeValidator(
    lambda given: re.findall(r'[^\s,\[\]"]+', given) if isinstance(given, str) else given
)

PrivateUrl = Annotated[str, AfterValidator(_private)]
Proxy = Annotated[IPvAnyNetwork, AfterValidator(_not_everyone)]
HostName = Annotated[str, Field(pattern=r"^[A-Za-z0-9.:-]{1,253}$")]


class StaffSettings(BaseModel):
    session_seconds: Annotated[int, Field(ge=1, le=7 * 86_400)] = 43_200

    oidc_issuer: PrivateUrl | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_redirect_urls: Annotated[list[PrivateUrl], NoDecode, _LISTED] = []

    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tls_self_signed: bool = False
    tls_names: Annotated[list[HostName], NoDecode, _LISTED] = []
    trusted_proxies: Annotated[list[Proxy], NoDecode, _LISTED] = []
