"""A reviewer's edit of one node: another place for its threshold, or a leaf in its stead."""

import datetime as dt
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.spelling import spell
from tsdt_stream._data.times import DAY_SECONDS, HOUR, HOUR_SECONDS, MONTHS, first_second_above
from tsdt_stream._tree.document import write_tests
from tsdt_stream._tree.exports.wording import subject
from tsdt_stream._tree.structure import NumericSplit, Split, Structure, joined


def handle_of(split: Split) -> dict[str, Any] | None:
    """The control that moves a test, if anything does: its label, its kind and its value."""
    name = subject(split)
    if not isinstance(split, NumericSplit):
        if not (split.is_ordered and split.n_children == 2):
            return None
        levels, last = [*map(spell, chain(*split.categories))], len(split.categories[0]) - 1
        return {"label": f"{name} ≤", "options": levels[:-1], "value": str(last)}
    if split.time and split.time.part == HOUR:
        second = min(max(first_second_above(split.threshold), 0), DAY_SECONDS - 1)
        clock = str(dt.timedelta(seconds=second)).zfill(8)
        return {"label": f"{name} before", "type": "time", "value": clock}
    if split.time:
        last = math.floor(split.threshold) - 1
        return {"label": f"{name} up to", "options": MONTHS[:-1], "value": str(last)}
    if split.threshold == -LARGEST:
        return None
    return {"label": f"{name} ≤", "type": "text", "value": spell(split.threshold)}


def edited(structure: Structure, path: Sequence[int], value: str | None) -> dict[str, Any]:
    """The tests, once the node at the end of `path` has this value or, with None, is a leaf."""
    node = 0
    for child in path:
        if child not in range(len(structure.children(node))):
            raise ValueError("the tree has no such node")
        node = structure.children(node)[child]
    if not (split := structure.nodes[node]):
        raise ValueError("a leaf has no test to change")
    if value is None:
        return write_tests(Structure(joined(structure.nodes, {node: ([None], 0)})))
    nodes = list(structure.nodes)
    nodes[node] = _moved(split, value.strip())
    return write_tests(Structure(nodes))


def _moved(split: Split, text: str) -> Split:
    if not (handle := handle_of(split)):
        raise ValueError("this test has no threshold")
    if options := handle.get("options"):
        n_low = [*map(str, range(len(options)))].index(text) + 1
        if isinstance(split, NumericSplit):
            return split._replace(threshold=float(n_low))
        levels = tuple(chain(*split.categories))
        return split._replace(categories=(levels[:n_low], levels[n_low:]))
    assert isinstance(split, NumericSplit)
    if split.time:
        time = dt.time.fromisoformat(text)
        second = HOUR_SECONDS * time.hour + 60 * time.minute + time.second
        return split._replace(threshold=(second - 0.5) / HOUR_SECONDS)
    return split._replace(threshold=typed_number("a threshold", text))


def typed_number(name: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text.replace("_", " "))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} takes a number, such as 1234.5")
