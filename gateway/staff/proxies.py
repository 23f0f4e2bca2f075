"""Who sent a request that came through the firm's own proxies."""

import re
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

HOPS_MAX = 16
# An address, which some proxies write with its port.
_HOP = re.compile(r"([0-9.]{7,15})(?::\d{1,5})?|\[([0-9A-Fa-f:.]{2,45})\](?::\d{1,5})?|([0-9A-Fa-f:.]{2,45})")


class Proxies:
    def __init__(self, networks: Sequence[IPv4Network | IPv6Network]) -> None:
        self._networks = networks

    def include(self, address: str) -> bool:
        found = address_in(address)
        return found is not None and any(found in network for network in self._networks)

    def sender(self, proxy: str, forwarded_for: Sequence[bytes]) -> str:
        """The right-most hop that is no proxy, since all to its left is that sender's own claim.

        Empty if that hop is not an address. The proxy's own would not do, as it may be a registered one.
        """
        if not forwarded_for:
            return proxy
        hops = b",".join(forwarded_for).decode("latin-1").rsplit(",", HOPS_MAX)
        for hop in reversed(hops):
            sender = str(address_in(hop.strip(" \t")) or "")
            if not self.include(sender):
                break
        return sender


def address_in(hop: str) -> IPv4Address | IPv6Address | None:
    match = _HOP.fullmatch(hop)
    return _parsed(match[1] or match[2] or match[3]) if match else None


@lru_cache(maxsize=4_096)
def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
