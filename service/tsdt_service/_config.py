"""How a server is set up. This module imports little, so `tsdt --help` can show the defaults."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

_HOST_NAME = re.compile(r"[a-z0-9_.:-]{1,253}")


class Site(NamedTuple):
    name: str
    port: int | None = None

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port is None else f"{name}:{self.port}"


def site_of(text: str) -> Site | None:
    """Reads a name or an address, with or without a port, or a URL. None if it is none of those."""
    with suppress(ValueError):
        is_bare_ipv6 = text.count(":") > 1 and not {"[", "/"} & set(text)
        url = urlsplit(text if "://" in text else f"//[{text}]" if is_bare_ipv6 else f"//{text}")
        name = (url.hostname or "").removesuffix(".").encode("idna").decode()
        if _HOST_NAME.fullmatch(name) and url.username is None:
            return Site(name, url.port or {"http": 80, "https": 443}.get(url.scheme))
    return None


@dataclass(frozen=True)
class Config:
    host: str = "127.0.0.1"
    port: int = 8000
    data_dir: Path = Path("tsdt-data")
    read_token: str | None = field(default=None, repr=False)
    write_token: str | None = field(default=None, repr=False)
    allow_no_token: bool = False
    max_models: int = 10_000
    memory_budget: float = 512  # MiB
    prefix: str = ""  # of every path, where a proxy passes it on
    allowed_hosts: tuple[str, ...] = ()  # beside loopback, when there is no token

    def __post_init__(self) -> None:
        if self.read_token and self.read_token == self.write_token:
            raise ValueError("the read token must differ from the write token")
        if self.read_token and not self.write_token:
            raise ValueError("--read-token needs --write-token too, or anyone could write")
        if not (self.write_token or self.allow_no_token or _is_loopback(self.host)):
            raise ValueError(
                f"on {self.host!r}, other machines could read and change every model; "
                "set --write-token, or pass --allow-no-token"
            )
        for text in self.allowed_hosts:
            if not site_of(text):
                raise ValueError(
                    f"--allow-host takes one name, such as trees.example.com, not {text!r}; "
                    "to answer to any name, set --write-token"
                )

    @property
    def allowed_sites(self) -> frozenset[Site]:
        return frozenset(filter(None, map(site_of, self.allowed_hosts)))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
