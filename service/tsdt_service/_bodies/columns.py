"""A batch of events by column, which a learner takes far faster than rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from tsdt_service._api.items import Event
from tsdt_service._api.messages import EventId
from tsdt_stream._engine import Coded, Column, Columns, pause

Nested = Mapping[str, Union[Column, "Nested"]]


@dataclass(frozen=True)
class EventColumns:
    x: Nested
    y: Column
    ids: list[EventId | None]
    weights: NDArray[np.float64]

    def columns(self) -> Columns | None:
        """None if two features have one name, which only single rows can sort out."""
        features = list(_flattened(self.x))
        by_name: dict[Any, Column] = dict(features)
        return Columns(by_name, self.y, self.weights) if len(by_name) == len(features) else None

    def events(self) -> list[Event]:
        xs = _as_list(self.x, len(self.ids))
        return list(map(Event, xs, _as_list(self.y, len(xs)), self.ids, self.weights.tolist()))


def _flattened(struct: Nested, prefix: str = "") -> Iterator[tuple[str, Column]]:
    for name, own in struct.items():
        if isinstance(own, Mapping):
            yield from _flattened(own, f"{prefix}{name}.")
        else:
            yield prefix + name, own


def _as_list(column: Column | Nested, n_rows: int) -> list[Any]:
    pause()
    if isinstance(column, Coded):
        return list(map(column.values.__getitem__, column.codes.tolist()))
    if not isinstance(column, Mapping):
        return column.tolist()  # type: ignore[no-any-return]
    rows = zip(*(_as_list(own, n_rows) for own in column.values()), strict=True)
    return [dict(zip(column, row, strict=True)) for row in (rows if column else repeat((), n_rows))]
