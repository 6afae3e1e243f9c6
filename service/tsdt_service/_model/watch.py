"""The latest rows that a model was asked about, as far as its served tree reads them."""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsdt_service._api.items import Query
from tsdt_service._api.messages import Prediction
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._data.nesting import find_value
from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.inputs.profile import Profile, token_of
from tsdt_stream._tree.inputs.shifts import Shift, find_shifts
from tsdt_stream._tree.structure import NumericSplit, Split, Structure, value_for

WATCHED_ROWS = 1000
_VALUE_BYTES = 32
_REST = 100  # After a look, predictions wait so many times its length before they bring on another.
_NUMBERS, _SCALARS = {int, float, bool}, {int, float, bool, str}


class InputWatch:
    """It is only in memory. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._structure = Structure()
        self._columns: dict[tuple[Name, bool], tuple[Split, deque[float]]] = {}
        self._rules = deque[int](maxlen=WATCHED_ROWS)
        self._shifts: list[Shift] = []
        self._judged_by: Profile | None = None  # None if rows have come since the last look
        self._next_look = 0.0

    @property
    def n_bytes(self) -> int:
        return _VALUE_BYTES * len(self._rules) * (1 + len(self._columns))

    def note(
        self, tree: Tree, profile: Profile, queries: Sequence[Query], answers: Sequence[Prediction]
    ) -> list[Shift]:
        """Take in a batch, or an even sample of it. Return the shifts as of a moment ago."""
        if len(queries) > WATCHED_ROWS:
            places = np.linspace(0, len(queries) - 1, WATCHED_ROWS).astype(int).tolist()
            queries, answers = [queries[at] for at in places], [answers[at] for at in places]
        xs = [query.x for query in queries]
        with self._lock:
            self._follow(tree._flat.structure)
            self._rules.extend([answer["rule"] for answer in answers])
            for split, values in self._columns.values():
                values.extend(_read(split, xs))
            self._judged_by = None
            if time.perf_counter() >= self._next_look:
                self._look(tree, profile)
            return self._shifts

    def shifts(self, tree: Tree, profile: Profile) -> list[Shift]:
        with self._lock:
            self._follow(tree._flat.structure)
            if self._judged_by is not profile:
                self._look(tree, profile)
            return self._shifts

    def _follow(self, structure: Structure) -> None:
        """Another tree has other rules, but goes on with the values of the features in common."""
        if structure is not self._structure and structure.nodes != self._structure.nodes:
            splits = {
                (s.feature, isinstance(s, NumericSplit)): s for s in structure.splits.values()
            }
            self._columns = {
                key: (split, self._columns[key][1] if key in self._columns else _new_column())
                for key, split in splits.items()
            }
            self._rules.clear()
            self._shifts, self._judged_by, self._next_look = [], None, 0.0
        self._structure = structure

    def _look(self, tree: Tree, profile: Profile) -> None:
        start = time.perf_counter()
        latest = {name: np.fromiter(own, float) for (name, _), (_, own) in self._columns.items()}
        self._shifts = find_shifts(tree._flat, profile, latest, np.fromiter(self._rules, int))
        self._judged_by, self._next_look = profile, start + _REST * (time.perf_counter() - start)


def _new_column() -> deque[float]:
    return deque(maxlen=WATCHED_ROWS)


def _read(split: Split, xs: list[dict[str, Any]]) -> list[float]:
    """A feature's numbers, or its categories' tokens, with NaN for the missing."""
    name: Any = split.feature
    if split.time:
        values = [_part(split, x) for x in xs]
    else:
        values = (
            [find_value(x, name) for x in xs] if "." in str(name) else [x.get(name) for x in xs]
        )
    if isinstance(split, NumericSplit):
        return [value if type(value) in _NUMBERS else math.nan for value in values]
    return [token_of(value) if type(value) in _SCALARS else math.nan for value in values]


def _part(split: Split, x: dict[str, Any]) -> Any:
    try:
        return value_for(split, x)
    except InvalidRowError:  # The row's own rule did not read its time.
        return None
