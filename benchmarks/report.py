"""Tables in Markdown, ready for the docs, and progress beside them."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

_Item = TypeVar("_Item")


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)


def figure(number: float, form: str) -> str:
    return "?" if math.isnan(number) else format(number, form)


def with_progress(items: Sequence[_Item], description: str) -> Iterable[_Item]:
    # Redrawing from a thread would take time from whatever is being timed.
    return track(items, description, console=Console(stderr=True), auto_refresh=False)
