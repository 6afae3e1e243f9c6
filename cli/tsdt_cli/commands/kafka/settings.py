"""A topic's address, and the settings of its consumer."""

import re
from pathlib import Path

_DEFAULTS = {
    "auto.offset.reset": "earliest",
    "client.id": "tsdt",
    "fetch.queue.backoff.ms": "10",  # The usual second would leave a full queue to run dry.
    "log_level": "0",  # Errors come by a callback.
}
_FIXED = {"enable.auto.commit": "false", "enable.partition.eof": "true"}


def read_address(address: Path) -> tuple[str, str]:
    """The brokers and the topic. No message quotes the address, which may hold a password."""
    found = re.fullmatch(r"kafka:/([^/@]+)/([A-Za-z0-9._-]+)", address.as_posix())
    if not found:
        raise ValueError(
            "write a topic as kafka://HOST:PORT/TOPIC; a user, a password and other settings go in "
            "--kafka-config"
        )
    return found[1], found[2]


def consumer_settings(brokers: str, model: str, file: Path | None) -> dict[str, str]:
    given = {}
    for number, line in enumerate(file.read_text("utf-8-sig").splitlines() if file else (), 1):
        name, equals, value = map(str.strip, line.partition("="))
        if line.strip() and not name.startswith(("#", "!")):
            if not (name and equals):
                raise ValueError(f"line {number} of {file} is not NAME=VALUE")
            given[name] = value
    given.pop("metadata.broker.list", None)  # another name for the brokers
    if given.get("group.protocol") != "consumer":  # With that one, the broker sets it.
        given.setdefault("session.timeout.ms", "10000")  # A killed consumer holds on this long.
    return (
        _DEFAULTS | {"group.id": f"tsdt-{model}"} | given | _FIXED | {"bootstrap.servers": brokers}
    )
