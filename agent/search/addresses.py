"""Where a host name leads, and whether that is the public internet."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Resolver = Callable[[str], Awaitable[list[str]]]

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_NAT64 = ip_network("64:ff9b::/96")
# In the default pool a look-up could wait behind other work until the network seemed to be down.
_LOOK_UPS = ThreadPoolExecutor(128, "look-up")


async def resolve_host(host: str) -> list[str]:
    """Return the host's addresses, IPv4 first since more networks carry it, or raise `socket.gaierror`."""
    look_up = partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    found = await asyncio.get_running_loop().run_in_executor(_LOOK_UPS, look_up)
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda address: ":" in address)


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        # These three kinds of IPv6 address lead to the IPv4 address inside them.
        inner = (
            IPv4Address(parsed.packed[-4:]) if parsed in _NAT64 else parsed.ipv4_mapped or parsed.sixtofour
        )
        if inner:
            parsed = inner
        elif parsed.is_site_local:
            return False
    return parsed.is_global and not parsed.is_multicast and not parsed.is_reserved
