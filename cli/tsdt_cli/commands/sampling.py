"""A file's rows in memory: all of them or, past a limit, a sample that keeps the rare classes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.examples import LabelledRows
from tsdt_cli.files.labels import LabelCoder
from tsdt_stream._core.jit import Ints, Longs
from tsdt_stream._data.columns import Coded, RawColumn

MOST_CELLS = 50_000_000
_LEAST_WIDTH = 10  # A row's label, weight and place in the search cost about as much.


class Gathered(NamedTuple):
    rows: pa.Table  # `x` is a struct; `y` has targets or codes; `w`; and `at` and `known_at` if any
    classes: list[Any]
    sizes: Ints  # the file's rows that each stands for

    @property
    def X(self) -> pa.Table:  # noqa: N802 (as in scikit-learn)
        return pa.Table.from_struct_array(self.rows["x"])

    @property
    def y(self) -> RawColumn:
        y = self.rows["y"].to_numpy()
        return Coded(self.classes, y) if self.classes else y

    def days(self) -> Longs:
        """Each row's date, on its own clock."""
        at = self.rows["at"]
        local = pc.local_timestamp(at) if getattr(at.type, "tz", None) else at
        return np.asarray(local.to_numpy().astype("datetime64[D]").view(np.int64))


def most_rows(n_features: int) -> int:
    return MOST_CELLS // max(n_features, _LEAST_WIDTH)


def gather(batches: Iterable[LabelledRows], seed: int, *, is_regression: bool) -> Gathered:
    coder, random = LabelCoder(), np.random.default_rng(seed)
    parts: list[pa.Table] = []
    totals, shares = np.zeros(1, np.int64), np.ones(1)  # by class: its rows, and the share kept
    n_held = limit = 0
    for X, y, w, _, at, known_at, _ in batches:
        strata = np.zeros(len(X), np.int64) if is_regression else coder.encode(y)
        n_new = max(len(coder.classes) - len(totals), 0)
        shares = np.pad(shares, (0, n_new), constant_values=1.0)
        totals = np.pad(totals, (0, n_new)) + np.bincount(strata, minlength=len(shares))
        columns = {"x": X.to_struct_array(), "y": y if is_regression else strata, "at": at}
        columns |= {"known_at": known_at, "w": w * np.ones(len(X)), "stratum": strata}
        present = {name: column for name, column in columns.items() if column is not None}
        parts.append(_kept(pa.table(present | {"key": random.random(len(X))}), shares))
        limit, n_held = most_rows(X.num_columns), n_held + len(parts[-1])
        if n_held > limit * 5 // 4:
            shares = np.minimum(shares, _shares_within(totals, limit))
            parts = [_kept(part, shares) for part in parts]
            n_held = sum(map(len, parts))
    shares = np.minimum(shares, _shares_within(totals, limit))
    rows = pa.concat_tables([_kept(part, shares) for part in parts], promote_options="permissive")
    return Gathered(rows, coder.classes, _sizes(rows["stratum"].to_numpy(), totals))


def _kept(rows: pa.Table, shares: Any) -> pa.Table:
    if shares.min() == 1:
        return rows
    return rows.filter(rows["key"].to_numpy() < shares[rows["stratum"].to_numpy()])


def _shares_within(totals: Longs, limit: int) -> Any:
    """The smaller classes stay whole, and the others share the room that is left."""
    ordered = np.sort(totals)
    fair = (limit - (ordered.cumsum() - ordered)) / np.arange(len(ordered), 0, -1)
    return np.minimum(fair.max() / totals.clip(1), 1.0)


def _sizes(strata: Longs, totals: Longs) -> Ints:
    """Whole numbers whose sum in each class is its rows in the file."""
    sizes, n_kept = np.ones(len(strata), np.int32), np.bincount(strata, minlength=len(totals))
    for stratum in np.flatnonzero(n_kept < totals):
        steps = np.arange(n_kept[stratum] + 1) * totals[stratum] // n_kept[stratum]
        sizes[strata == stratum] = np.diff(steps)
    return sizes
