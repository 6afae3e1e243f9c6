"""How a server is set up. This module imports little, so `tsdt --help` can show the defaults."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path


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


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
