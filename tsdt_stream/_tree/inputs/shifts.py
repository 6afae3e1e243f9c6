"""Tests whether the latest rows differ clearly from those that a tree was chosen on."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._data.scalars import Name, show
from tsdt_stream._tree.exports.wording import edge_label
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.inputs.profile import (
    FIRST_KNOWN,
    MISSING,
    UNLISTED,
    Profile,
    Spread,
    cells_by_token,
    cells_of_numbers,
    cells_of_tokens,
    groups_of,
)
from tsdt_stream._tree.structure import Structure

# A steady stream is looked at again and again, so one look may err only this seldom.
_FALSE_ALARMS = 1e-6
# A person who tries a few rows by hand has changed no pipeline.
FEWEST_ROWS, _FEWEST_MOVED = 100, 20


class Shift(NamedTuple):
    feature: Name
    warning: str
    size: float  # the share of the latest rows that have moved


class _Check(NamedTuple):
    """So many of some of the latest rows have a trait, which a share of the earlier ones had."""

    feature: Name
    trait: Callable[[], str]
    n_hits: float
    n_rows: float
    shares: tuple[float, float]  # the ends of what may be expected
    n_earlier: float
    n_latest: int
    is_cause: bool = False  # Such a trait would explain the feature's other ones.

    @property
    def expected(self) -> float:
        return min(max(self.n_hits / self.n_rows, min(self.shares)), max(self.shares))

    @property
    def n_moved(self) -> float:
        return abs(self.n_hits - self.expected * self.n_rows) if self.n_rows else 0.0

    @property
    def evidence(self) -> float:
        """The log of the likelihood ratio of two shares to one."""
        if self.n_moved < _FEWEST_MOVED:
            return 0.0
        now, then = (self.n_hits, self.n_rows), (self.expected * self.n_earlier, self.n_earlier)
        return _fit(*now) + _fit(*then) - _fit(now[0] + then[0], now[1] + then[1])


def _fit(n_hits: float, n_rows: float) -> float:
    return sum(n * math.log(n / n_rows) for n in (n_hits, n_rows - n_hits) if n > 0)


def find_shifts(
    tree: FlatTree, profile: Profile, latest: Mapping[Name, Floats], rules: Longs
) -> list[Shift]:
    """`latest` has each feature's numbers, or its categories' tokens; `rules` has the rows' rules.

    A shift in one feature sways the traffic at other tests, so that counts only if none has one.
    """
    structure = tree.structure
    by_feature = [
        check
        for name, spread in zip(structure.features, profile, strict=True)
        if len(latest.get(name, ())) >= FEWEST_ROWS and any(spread.rows)
        for check in _of_feature(structure, name, spread, latest[name])
    ]
    by_test = list(_of_traffic(tree, rules)) if len(rules) >= FEWEST_ROWS else []
    bar = math.log(max(len(by_feature) + len(by_test), 1) / _FALSE_ALARMS)
    clear = [check for check in by_feature if check.evidence > bar]
    clear = clear or [check for check in by_test if check.evidence > bar]
    clear.sort(key=lambda check: (check.is_cause, check.evidence))
    shifts = map(_worded, {check.feature: check for check in clear}.values())
    return sorted(shifts, key=lambda shift: -shift.size)


def _worded(check: _Check) -> Shift:
    warning = (
        f"feature {show(check.feature)} has shifted: in the latest {check.n_latest:,} predictions, "
        f"{check.n_hits / check.n_rows:.0%} of {check.trait()}, against "
        f"{check.shares[0]:.0%} when the tree was chosen; check what feeds the model"
    )
    return Shift(check.feature, warning, check.n_moved / check.n_latest)


def _of_feature(
    structure: Structure, name: Name, spread: Spread, values: Floats
) -> Iterator[_Check]:
    is_numeric, groups = structure.features[name] is None, groups_of(structure, name)
    if is_numeric:
        cells = cells_of_numbers(values, spread.cuts)
    else:
        cells = cells_of_tokens(values, cells_by_token(groups))
    now = np.bincount(cells, minlength=len(spread.rows)).tolist()
    time = next(split.time for split in structure.splits.values() if split.feature == name)

    def check(trait: Callable[[], str], hits: slice, among: slice) -> _Check:
        low, high = (sum(by[hits]) / (sum(by[among]) or 1) for by in (spread.rows, spread.weights))
        counts = sum(now[hits]), sum(now[among]), (low, high), sum(spread.rows[among])
        return _Check(time.name if time else name, trait, *counts, len(values))

    gaps = check(lambda: "the rows lack it", slice(MISSING, UNLISTED), slice(None))
    yield gaps._replace(is_cause=True)
    if time:  # The latest rows are all of about one hour and day.
        return
    known = slice(FIRST_KNOWN, None)
    for cell, cut in enumerate(spread.cuts, FIRST_KNOWN + 1):
        yield check(partial("its values are over {:,.12g}".format, cut), slice(cell, None), known)
    if not is_numeric:
        trait = "its values are categories that the tree does not list"
        unlisted = check(lambda: trait, slice(UNLISTED, FIRST_KNOWN), slice(UNLISTED, None))
        most = min(max(unlisted.shares) + spread.n_lone / max(unlisted.n_earlier, 1), 1)
        if unlisted.n_hits > most * unlisted.n_rows:
            yield unlisted._replace(shares=(unlisted.shares[0], most), is_cause=True)
    for cell, group in enumerate(groups, FIRST_KNOWN):
        among = show(group[0]) if len(group) == 1 else f"among {show(group)}"
        yield check(partial("its values are {}".format, among), slice(cell, cell + 1), known)


def _of_traffic(tree: FlatTree, rules: Longs) -> Iterator[_Check]:
    """How each test parts the rows that meet it."""
    structure = tree.structure
    by_rule = np.bincount(rules, minlength=len(structure.leaves) + 1)
    now = (by_rule[structure.rules] * (structure.rules > 0)).tolist()
    for child, parent in reversed(structure.parents.items()):
        now[parent] += now[child]
    rows, weights = (each.sum(axis=1).tolist() for each in (tree.row_counts, tree.counts))
    for child, parent in structure.parents.items():
        split = structure.splits[parent]
        if rows[parent] and weights[parent] and not split.time:
            shares = rows[child] / rows[parent], weights[child] / weights[parent]
            trait = partial(_passing, structure, child)
            counts = now[child], now[parent], shares, rows[parent]
            yield _Check(split.feature, trait, *counts, len(rules))


def _passing(structure: Structure, node: int) -> str:
    numbers = structure.rules[structure.leaves_under(structure.parents[node])]
    test = f"its test for rules {numbers.min()} to {numbers.max()}"
    return f"the rows that meet {test} have {edge_label(*structure.edge_into(node))}"
