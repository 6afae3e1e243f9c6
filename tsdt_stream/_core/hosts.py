"""Which hosts are this machine. No name is looked up, since its owner could point it anywhere."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address


def is_loopback(host: str) -> bool:
    """`host` has no port and no brackets."""
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host)).is_loopback  # The system reads 127.1 too.
    with suppress(ValueError):
        address = IPv6Address(host)
        return (address.ipv4_mapped or address).is_loopback
    return f".{host}".lower().removesuffix(".").endswith(".localhost")
