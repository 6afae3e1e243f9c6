"""A table as features and labels, with notes on whatever a person should know about them."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from reprlib import repr as show
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.faults import RowsError
from tsdt_cli.files.kinds import CellKind, spoiler_in
from tsdt_cli.files.table import Table
from tsdt_cli.files.time_choice import earliest, has_clock, has_dates, own_clock
from tsdt_stream._core.jit import Longs
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.columns import take
from tsdt_stream._diagnostics import columns as advice


class NoLabelError(ValueError):
    pass


class Roles(NamedTuple):
    """Columns, as the user has typed them."""

    label: str
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    id: str | None = None
    weight: str | None = None
    is_regression: bool = False
    time: str | None = None  # when each row came
    known_at: str | None = None  # when its label was known
    times: Sequence[str] = ()  # further times that are features
    reads_times: bool = True  # Otherwise times are left out, and ordered categories are plain text.
    may_add_time: bool = False  # to a model that has had none


class LabelledRows(NamedTuple):
    X: pa.Table
    y: Any
    w: Any  # an array, or 1.0 for all
    ids: pa.Array  # None unless asked for
    at: pa.Array = None  # the `time` column, or else the earliest with dates, if there is one
    known_at: pa.Array = None
    places: Any = None  # in the file, with `ids`

    def take(self, positions: Longs) -> "LabelledRows":
        return LabelledRows._make(
            part if part is None or np.isscalar(part) else _taken(part, positions) for part in self
        )


def _taken(part: Any, positions: Longs) -> Any:
    return take(part, positions) if isinstance(part, list) else part.take(positions)


class Examples:
    def __init__(
        self,
        table: Table,
        roles: Roles,
        warn: Callable[[str], None],
        known: Mapping[str, CellKind] | None = None,
    ) -> None:
        """`known` has the kinds of a model's features, and under the label's name its classes'."""
        self._table, self._warn, self._has_warned = table, warn, False
        self._label, self._id = table.find(roles.label), roles.id and table.find(roles.id)
        self._weight = [table.find(roles.weight)] if roles.weight else []
        if self._label in self._weight:
            raise ValueError(f"{show(self._label)} cannot be both the label and the weight")
        declared = table.source.declared
        if declared.weight and declared.weight not in self._weight:
            self._weight.append(declared.weight)
        self._at, self._known_at = (n and table.find(n) for n in (roles.time, roles.known_at))
        moments = [name for name in (self._at, self._known_at) if name]
        if self._label in moments:
            raise ValueError(f"{show(self._label)} cannot be both the label and a row's time")
        times, categorical = (
            [*map(table.find, names)] for names in (roles.times, roles.categorical)
        )
        if self._known_at in times:
            raise ValueError(f"{show(self._known_at)} comes with the label, so it is no feature")
        learnt = self._match(known or {}, roles.label)
        features = self._find_features(roles, {*learnt, *times, *categorical, self._at})
        outcomes = [self._label, *self._weight]
        self._sample = table.sample(dict.fromkeys([*features, *outcomes, *moments]), outcomes)
        in_use = {*features, *outcomes}
        self._categorical = {name for name in (*categorical, *declared.nominal) if name in in_use}
        self._names = {name: learnt.get(name, name) for name in (*features, self._label)}
        kinds: dict[str, CellKind] = {
            name: "time" for name in (*times, *moments) if name not in self._categorical
        }
        kinds |= {name: (known or {})[learnt[name]] for name in learnt if name in in_use}
        self._is_regression = roles.is_regression
        kinds |= dict.fromkeys(self._weight + [self._label] * roles.is_regression, "number")
        self._kinds = table.kinds(self._sample, kinds, self._categorical)
        found = [name for name in features if self._kinds[name] == "time"]
        has_features = any(name != roles.label for name in known or ())
        has_features &= not roles.may_add_time or "time" in (known or {}).values()
        saved = [n for n in found if n in learnt or n in times] if has_features else None
        left_out = set(found).difference(self._choose_times(found, times, saved, roles.reads_times))
        self._features = [name for name in features if name not in left_out]
        self._ordered = set(declared.levels).difference(categorical) if roles.reads_times else set()
        numbers = (name for name in features if self._kinds[name] == "number")
        self.numbers_as_categories = {self._names[n] for n in numbers if n in self._categorical}
        if not self._features:
            raise ValueError("no column is left to learn from")

    def batches(
        self, shuffle_seed: int | None, *, with_ids: bool = False
    ) -> Iterator[LabelledRows]:
        """Rows with no label are left out. With no column of ids, an id is the row's place."""
        names, kinds = [self._names[name] for name in self._features], self._kinds
        columns = [(name, kinds[name]) for name in (*self._features, self._label, *self._weight)]
        columns += [(name, "time") for name in (self._at, self._known_at) if name]
        columns += [(self._id, "text")] if with_ids and self._id else []
        columns = list(dict.fromkeys(columns))
        n_rows = n_kept = 0
        for read in self._table.batches(columns, shuffle_seed, is_numbered=with_ids):
            has_label = pc.invert(pc.is_null(read[len(names)], nan_is_null=True))
            n_rows, n_kept = n_rows + len(has_label), n_kept + has_label.true_count
            kept = [column.filter(has_label) for column in read] if has_label.false_count else read
            if has_label.true_count:
                cells: dict[Any, pa.Array] = dict(zip(columns, kept, strict=False))
                X = [
                    self._table.in_order(name, column) if name in self._ordered else column
                    for name, column in zip(self._features, kept, strict=False)
                ]
                y = kept[len(names)]
                places = kept[-1].to_numpy() if with_ids else None
                weights = (read_weights(n, cells[n, "number"], places) for n in self._weight)
                w = math.prod(weights, start=1.0)
                ids = cells.get((self._id, "text"), kept[-1]) if with_ids else None
                if ids is not None and ids.null_count:
                    raise _of_rows(f"a row has no id in {show(self._id)}", ids.is_null(), places)
                labels = read_targets(self._label, y) if self._is_regression else read_classes(y)
                at, known_at = (cells.get((name, "time")) for name in (self._at, self._known_at))
                yield LabelledRows(pa.table(X, names), labels, w, ids, at, known_at, places)
        if not n_kept:
            raise NoLabelError(f"no row has a value in {show(self._label)}")
        if n_kept < n_rows and not self._has_warned:
            self._warn(f"left out {n_rows - n_kept:,} row(s) with no value in {show(self._label)}")
            self._has_warned = True

    @property
    def shown_kinds(self) -> dict[str, CellKind]:
        """The kinds of the features and the label, where the sample has values."""
        names = (*self._features, self._label)
        return {n: self._kinds[n] for n in names if self._sample[n].null_count < len(self._sample)}

    def check_ids(self) -> None:
        if self._id and (repeated := self._table.queries.repeated_id(self._id)):
            raise ValueError(f"different rows have the id {show(repeated)} in {show(self._id)}")

    def advice_on_label(self) -> list[str]:
        name = self._label
        return [*advice.on_label(name, self._sample[name], self._kinds[name])]

    def advise(self, *, is_regression: bool = False) -> None:
        sample, kinds = self._sample, self._kinds
        notes = [] if is_regression else self.advice_on_label()
        for name in self._features:
            if not (name in self._categorical or name in self._ordered or kinds[name] == "time"):
                notes += advice.on_feature(name, sample[name], kinds[name], spoiler_in)
        for note in notes:
            self._warn(note)

    def _match(self, known: Collection[str], label: str) -> dict[str, str]:
        """A model's names, by the file's. An exact name wins."""
        in_file = self._table.source.types
        names = sorted(known, key=lambda name: (name == label, name in in_file))
        return {column: name for name in names if (column := self._table.match(name))}

    def _find_features(self, roles: Roles, named: Collection[str | None]) -> list[str]:
        table = self._table
        unused = {self._label, self._id, self._known_at, *self._weight}
        unused.update(*map(table.find_all, roles.ignore))
        for name in table.source.declared.frame_index:
            if not (name in named or name in unused or name.startswith("__")):
                self._warn(
                    f"column {show(name)} is the saved frame's index, and so no feature; to make "
                    "it one, save it as a named column, as reset_index() does"
                )
            if name not in named:
                unused.add(name)
        features = [name for name in table.names if name not in unused]
        if not 0 < len(features) <= MAX_FEATURES:
            raise ValueError(f"the file has {len(features):,} features; 1 to {MAX_FEATURES:,} fit")
        return features

    def _choose_times(
        self, found: list[str], named: list[str], saved: list[str] | None, reads_times: bool
    ) -> list[str]:
        """The times that are features, among those `found`. `saved` has a saved model's."""
        moments = [name for name in (self._at, self._known_at) if name]
        times = self._table.times.settle(self._sample, [*found * reads_times, *moments])
        if clocks := [name for name in moments if not has_dates(times[name])]:
            raise ValueError(f"column {show(clocks[0])} has only times of day, and needs dates")
        if len({bool(getattr(times[name].type, "tz", None)) for name in moments}) > 1:
            raise ValueError(
                f"only one of {' and '.join(map(show, moments))} has a zone or an offset, so they "
                "cannot be compared; write both in the same way"
            )
        if not reads_times:
            for name in found:
                self._warn(f"column {show(name)} holds dates or times: left out by this learner")
            return []
        dated = {name: column for name, column in times.items() if has_dates(column)}
        times = {name: times[name] for name in found}
        self._at = self._at or earliest(times)
        if saved is None:
            clock = None if self._at and has_clock(dated[self._at]) else own_clock(times, dated)
            used = [name for name in found if name in (self._at, clock, *named)]
            cause = "a second time may be known only with the label"
            cure = "; if it is known when you predict, --set time_attributes=NAME uses it"
        else:
            used, cause, cure = saved, "the model has no such time", ""
        if left_out := [name for name in found if name not in used]:
            self._warn(f"left out {', '.join(map(show, left_out))}, since {cause}{cure}")
        return used


def _of_rows(message: str, is_bad: Any, places: Longs | None) -> RowsError:
    bad = () if places is None else places[np.asarray(is_bad)].tolist()
    return RowsError(message, dict.fromkeys(bad, message))


def read_weights(name: str, column: pa.Array, places: Longs | None = None) -> Any:
    weights = column.to_numpy(zero_copy_only=False)
    if len(bad := weights[is_bad := ~(np.isfinite(weights) & (weights >= 0))]):
        found = "an empty cell" if np.isnan(bad[0]) else f"{bad[0]:g}"
        message = f"each row needs a weight of 0 or more, but {show(name)} has {found}"
        raise _of_rows(message, is_bad, places)
    return weights


def read_targets(name: str, column: pa.Array) -> Any:
    targets = column.to_numpy(zero_copy_only=False)
    if len(bad := targets[np.isinf(targets)]):
        raise ValueError(f"a target must be finite, but {show(name)} has {bad[0]:g}")
    return targets


def read_classes(labels: pa.Array) -> Any:
    """Whole numbers as integers, so that a class reads 1 and not 1.0."""
    if pa.types.is_floating(labels.type):
        numbers = labels.to_numpy()
        is_whole = (abs(numbers) < 2**53) & (numbers == numbers.round())
        if is_whole.all():
            return numbers.astype(int)
        return [int(n) if whole else n for n, whole in zip(numbers.tolist(), is_whole, strict=True)]
    return labels.to_numpy(zero_copy_only=False)
