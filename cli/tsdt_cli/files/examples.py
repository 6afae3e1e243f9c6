"""A table as features and labels, with notes on whatever a person should know about them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from reprlib import repr as show
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.kinds import CellKind, spoiler_in
from tsdt_cli.files.table import Table
from tsdt_stream._core.limits import MAX_FEATURES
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


class LabelledRows(NamedTuple):
    X: pa.Table
    y: Any
    w: Any  # an array, or 1.0 for all
    ids: pa.Array  # None unless asked for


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
        unused = {self._label, self._id, *self._weight, *chain(*map(table.find_all, roles.ignore))}
        features = [name for name in table.names if name not in unused]
        if not 0 < len(features) <= MAX_FEATURES:
            raise ValueError(f"the file has {len(features):,} features; 1 to {MAX_FEATURES:,} fit")
        outcomes = [self._label, *self._weight]
        self._sample = table.sample([*features, *outcomes], outcomes)
        in_use = set(self._sample.column_names)
        categorical = [*map(table.find, roles.categorical), *table.source.nominal]
        categorical = [name for name in categorical if name in in_use]
        spelled = {name.casefold(): name for name in self._sample.column_names}
        self._names = {name: name for name in features}  # the model's names, by the file's
        kinds: dict[str, CellKind] = {}
        for name, kind in (known or {}).items():
            if column := name if name in in_use else spelled.get(name.casefold()):
                kinds[column], self._names[column] = kind, name
        self._is_regression = roles.is_regression
        kinds |= dict.fromkeys(self._weight + [self._label] * roles.is_regression, "number")
        self._kinds = table.kinds(self._sample, kinds, categorical)
        self._features = [name for name in features if self._kinds[name] != "date"]
        numbers = (name for name in categorical if self._kinds[name] == "number")
        self.numbers_as_categories = {self._names[name] for name in numbers if name != self._label}
        self._categorical = categorical
        for name in features:
            if self._kinds[name] == "date":
                warn(f"column {show(name)} holds dates or times: left out, unless --categorical")
        if not self._features:
            raise ValueError("no column is left to learn from")

    def batches(
        self, shuffle_seed: int | None, *, with_ids: bool = False
    ) -> Iterator[LabelledRows]:
        """Rows with no label are left out. With no column of ids, an id is the row's place."""
        names = [self._names[name] for name in self._features]
        columns = [
            (name, self._kinds[name]) for name in (*self._features, self._label, *self._weight)
        ]
        if with_ids and self._id:
            columns.append((self._id, "text"))
        n_rows = n_kept = 0
        for read in self._table.batches(columns, shuffle_seed, is_numbered=with_ids):
            has_label = pc.invert(pc.is_null(read[len(names)], nan_is_null=True))
            n_rows, n_kept = n_rows + len(has_label), n_kept + has_label.true_count
            kept = [column.filter(has_label) for column in read] if has_label.false_count else read
            if has_label.true_count:
                X, (y, *ids) = pa.table(kept[: len(names)], names), kept[len(names) :]
                w = _weights(self._weight[0], ids.pop(0)) if self._weight else 1.0
                if self._id and ids and ids[0].null_count:
                    raise ValueError(f"a row has no id in {show(self._id)}")
                labels = _targets(self._label, y) if self._is_regression else _classes(y)
                yield LabelledRows(X, labels, w, ids[0] if ids else None)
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
        for name in (name for name in self._features if name not in self._categorical):
            notes += advice.on_feature(name, sample[name], kinds[name], spoiler_in)
        for note in notes:
            self._warn(note)


def _weights(name: str, column: pa.Array) -> Any:
    weights = column.to_numpy(zero_copy_only=False)
    if len(bad := weights[~(np.isfinite(weights) & (weights >= 0))]):
        found = "an empty cell" if np.isnan(bad[0]) else f"{bad[0]:g}"
        raise ValueError(f"each row needs a weight of 0 or more, but {show(name)} has {found}")
    return weights


def _targets(name: str, column: pa.Array) -> Any:
    targets = column.to_numpy(zero_copy_only=False)
    if len(bad := targets[np.isinf(targets)]):
        raise ValueError(f"a target must be finite, but {show(name)} has {bad[0]:g}")
    return targets


def _classes(labels: pa.Array) -> Any:
    """Whole numbers as integers, so that a class reads 1 and not 1.0."""
    if pa.types.is_floating(labels.type):
        numbers = labels.to_numpy()
        is_whole = (abs(numbers) < 2**53) & (numbers == numbers.round())
        if is_whole.all():
            return numbers.astype(int)
        return [int(n) if whole else n for n, whole in zip(numbers.tolist(), is_whole, strict=True)]
    return labels.to_numpy(zero_copy_only=False)
