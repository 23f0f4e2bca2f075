"""One spelling for each IP address."""

from ipaddress import IPv6Address, ip_address


def normalised(text: str) -> str | None:
    """None unless it is the address of one machine."""
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        if address.scope_id:
            return None
        address = address.ipv4_mapped or address
    return None if address.is_unspecified or address.is_multicast else str(address)
