"""The watch on a model's inputs: what it names, what it leaves alone, and what it costs."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks.report import print_table, with_progress
from benchmarks.streams import Row, Stream, noisy_frame
from tsdt_service._api.items import Query
from tsdt_service._api.parameters import DEFAULT_PARAMETERS
from tsdt_service._model.model import HostedModel
from tsdt_service._model.view import View
from tsdt_service._model.watch import WATCHED_ROWS, InputWatch

_STEP, _LEAST_TRAFFIC = 50, 0.1
_Fault = Callable[[Any], Any]
_OF_NUMBERS: dict[str, _Fault] = {
    "goes missing": lambda _: None,
    "×100": lambda value: value * 100,
    "÷1,000": lambda value: value / 1000,
    "×2.2": lambda value: value * 2.2,
}
_OF_CATEGORIES: dict[str, _Fault] = {"goes missing": lambda _: None, "renamed": "new {}".format}


def _taught(rows: Sequence[Row]) -> HostedModel:
    model = HostedModel.new("m", DEFAULT_PARAMETERS)
    for x, y in rows:
        model.engine.learn_one(x, y, 1.0)
    return model


def _named(view: View, xs: Sequence[dict[Any, Any]]) -> list[Any]:
    view.predict([Query(x) for x in xs], is_watched=True)
    return [shift.feature for shift in view.shifts]


def _count_false_alarms(rows: Sequence[Row]) -> int:
    """Each row is predicted and then learnt, and the watch is read after every few."""
    model, n_alarms = _taught([]), 0
    for start in range(0, len(rows), _STEP):
        part = rows[start : start + _STEP]
        n_alarms += bool(_named(model.view(), [x for x, _ in part]))
        for x, y in part:
            model.engine.learn_one(x, y, 1.0)
    return n_alarms


def _delays(view: View, xs: list[dict[Any, Any]]) -> Iterator[tuple[str, int | None, bool]]:
    """Each fault; the predictions until its feature is named, if it is; and whether alone."""
    flat, traffic = view.tree._flat, view.tree._flat.row_counts.sum(axis=1)
    splits = flat.structure.splits.items()
    for name in {
        s.feature: 0 for node, s in splits if traffic[node] >= _LEAST_TRAFFIC * traffic[0]
    }:
        faults = _OF_NUMBERS if flat.structure.features[name] is None else _OF_CATEGORIES
        for kind, fault in faults.items():
            _named(own := replace(view, watch=InputWatch()), xs)
            broken = [x | {name: fault(x[name])} if x.get(name) is not None else x for x in xs]
            steps = range(0, WATCHED_ROWS, _STEP)
            named = [_named(own, broken[at : at + _STEP]) for at in steps]
            found = (at + _STEP for at, names in zip(steps, named, strict=True) if name in names)
            yield kind, next(found, None), named[-1] == [name]


def break_features(streams: list[Stream]) -> None:
    n_looks = n_alarms = 0
    by_kind: dict[str, list[tuple[int | None, bool]]] = {}
    for stream in with_progress(streams, "Breaking"):
        rows = random.Random(0).sample(stream.rows, len(stream.rows))
        rows = [({str(name): value for name, value in x.items()}, y) for x, y in rows]
        n_looks, n_alarms = n_looks + len(rows) // _STEP, n_alarms + _count_false_alarms(rows)
        earlier, later = rows[: len(rows) // 2], [x for x, _ in rows[len(rows) // 2 :]]
        xs = (later * (1 + WATCHED_ROWS // len(later)))[:WATCHED_ROWS]
        for kind, *outcome in _delays(_taught(earlier).view(), xs):
            by_kind.setdefault(kind, []).append(tuple(outcome))  # type: ignore[arg-type]
    table = []
    for kind, outcomes in by_kind.items():
        delays = [delay for delay, _ in outcomes if delay]
        n_alone = sum(is_alone for _, is_alone in outcomes)
        table.append([kind, len(outcomes), len(delays), n_alone, f"{median(delays):.0f}"])
    print_table(["fault", "cases", "named within 1,000", "named alone", "median delay"], table)
    print(
        f"With no fault, {n_alarms} of {n_looks:,} looks at {len(streams)} streams had a warning."
    )


def time_watch() -> None:
    X, y = noisy_frame(60_000)
    view = _taught(list(zip(X.to_dict("records"), y.tolist(), strict=True))).view()
    xs: Any = X[:20_000].to_dict("records")
    queries, table = list(map(Query, xs)), []

    def seconds(size: int, is_watched: bool) -> float:
        start = time.process_time()
        for at in range(0, len(queries), size):
            view.predict(queries[at : at + size], is_watched=is_watched)
        return (time.process_time() - start) / len(queries)

    for size in (1, 100, 1000):
        turns = [(seconds(size, False), seconds(size, True)) for _ in range(9)]
        plain, added = median(a for a, _ in turns), median(b - a for a, b in turns)
        table.append([f"{size:,}", f"{1e6 * plain:.1f}", f"{1e6 * added:.1f}"])
    print_table(["rows in a request", "µs to answer a row, without HTTP", "µs to watch it"], table)
