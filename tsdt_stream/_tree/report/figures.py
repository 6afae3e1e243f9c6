"""A report's figures, as JSON: scores, rules then and now, calibration, review, and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import chdtri

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._data.columns import Coded, RawColumn, as_coded
from tsdt_stream._data.scalars import Name, Scalar, as_category, clean_value, show
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION
from tsdt_stream._tree.exports.conditions import conditions_of
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.report.outcomes import Outcome, deviance, gap
from tsdt_stream._tree.report.tallies import Tally, tally
from tsdt_stream._tree.sample import Sample

MOST_GROUPS = 200
REVIEWED = (0.01, 0.05, 0.1)
_N_BANDS = 10
_FALSE_MARKS = 0.05  # the chance that any of a tree's sound rules is marked

Figures = dict[str, Any]


def figures_of(tree: FlatTree, sample: Sample, by: tuple[Name, RawColumn] | None) -> Figures:
    groups, values = _groups(*by, sample.places) if by else (None, [None])
    whole = tally(tree, sample, groups, len(values))
    reader = _Reader(tree, sample, whole)
    figures = {
        "task": CLASSIFICATION if sample.classes else REGRESSION,
        **({"classes": list(sample.classes)} if sample.classes else {}),
        "is_weighted": reader.is_weighted,
        **reader.figures(whole.of_groups(np.ones(len(values), np.bool_))),
    }
    if not by:
        return figures | {"groups": {}}
    by_value = {}
    for code, value in enumerate(values):
        is_own = np.arange(len(values)) == code
        own = reader.figures(whole.of_groups(is_own))
        gaps = _gaps(own, whole.of_groups(~is_own).scores()) if len(values) > 1 else {}
        by_value[value] = own | {"gaps": gaps}
    return figures | {"by": by[0], "groups": by_value}


def _groups(name: Name, column: RawColumn, places: Longs | slice) -> tuple[Longs, list[Any]]:
    """Each row's group; and the groups' values in order, with None for the missing."""
    if not isinstance(column, np.ndarray | list | Coded):
        raise ValueError(
            f"{show(name)} holds times or nested values; group by a column of categories"
        )
    coded = as_coded(column)
    codes = coded.codes[places]
    present = np.flatnonzero(np.bincount(codes)).tolist()
    if len(present) > MOST_GROUPS:
        raise ValueError(
            f"{show(name)} has {len(present):,} distinct values, and a report takes {MOST_GROUPS} "
            "groups; put them in bands"
        )
    try:
        cleaned = [clean_value(name, coded.values[code]) for code in present]
    except InvalidRowError as error:
        raise ValueError(f"rows cannot be grouped by this column: {error.cause}") from None
    cleaned = [value if value is None else as_category(value) for value in cleaned]
    values = sorted(
        {*cleaned}, key=lambda v: (v is None, isinstance(v, str), 0 if v is None else v)
    )
    groups = np.zeros(len(coded.values), np.int64)
    groups[present] = list(map(values.index, cleaned))
    return groups.take(codes), values


def _gaps(own: Figures, others: Figures) -> Figures:
    def of(*sides: Any) -> Any:
        if isinstance(sides[0], list):
            return list(map(of, *sides))
        return None if None in sides else gap(*sides)

    return {
        name: of(own[name], own["intervals"][name], others[name], interval)
        for name, interval in others["intervals"].items()
    }


class _Reader:
    """Gives the figures of all the rows, or of a group's, each about the same classes."""

    def __init__(self, tree: FlatTree, sample: Sample, whole: Tally) -> None:
        self._tree, self._classes = tree, sample.classes
        self._leaves = sorted(tree.structure.leaves, key=tree.structure.rules.__getitem__)
        self._conditions = [list(conditions_of(tree.structure, leaf)) for leaf in self._leaves]
        self.is_weighted = bool(sample.weights.min() != sample.weights.max())
        self._rare = self._rarest(whole)
        # By node, the class whose rate is a rule's outcome.
        is_binary = self._rare is not None and len(tree.classes) == 2
        self._codes = np.full(len(tree.codes), self._rare) if is_binary else tree.codes

    def _rarest(self, whole: Tally) -> int | None:
        """The rarer of two classes, or the rarest beside one that is dominant."""
        tree, leaves = self._tree, self._leaves
        if len(tree.classes) != 2 and tree.usual_class is None:
            return None
        sizes = tree.row_counts[0].tolist()
        if not tree.has_figures:
            sizes = [whole.outcome(leaves, [code] * len(leaves)).mean for code in range(2)]
        return min(range(len(sizes)), key=lambda code: (not sizes[code], sizes[code], -code))

    def figures(self, part: Tally) -> Figures:
        figures = {"n_rows": part.n_rows, **part.scores(), "n": part.n_rows}
        figures |= {"rules": self._rules(part), "calibration": self._calibration(part)}
        return (
            figures if self._rare is None else figures | {"review": self._review(part, self._rare)}
        )

    def _rules(self, part: Tally) -> list[Figures]:
        tree, rules, weights = self._tree, [], part.leaf_weights()
        least = chdtri(1, _FALSE_MARKS / len(self._leaves))
        for leaf, conditions in zip(self._leaves, self._conditions, strict=True):
            code, then = int(self._codes[leaf]), self._then(leaf)
            now, holds = part.outcome([leaf], [code]), None
            if then and now.n_rows:
                # A search chose these rows for their outcome, so only half of them are evidence.
                fair = then._replace(n_effective=then.n_effective / (1 + (leaf > 0)))
                holds = bool(deviance(fair, now) < least)
            rules.append(
                {
                    "rule": tree.structure.rules.item(leaf),
                    "conditions": conditions,
                    "prediction": tree.prediction(leaf),
                    **({"class": self._classes[code]} if self._classes else {}),
                    **now.to_dict(),
                    "share": float(weights[leaf] / weights.sum()),
                    "then": then
                    and then.to_dict(is_chosen=leaf > 0) | {"share": self._share(leaf)},
                    "holds": holds,
                }
            )
        return rules

    @property
    def _counts(self) -> Floats:
        """Rows that have no weights are compared with the tree's rows, and not its weights."""
        return self._tree.counts if self.is_weighted else self._tree.row_counts

    def _share(self, leaf: int) -> float:
        return float(self._counts[leaf].sum() / self._counts[0].sum())

    def _then(self, leaf: int) -> Outcome | None:
        tree, counts = self._tree, self._counts[leaf]
        if not (n_rows := float(tree.row_counts[leaf].sum())):
            return None
        if tree.estimates:
            return Outcome(n_rows, n_rows, *(each.item(leaf) for each in tree.estimates[1:]))
        return Outcome(n_rows, n_rows, float(counts[self._codes[leaf]] / counts.sum()), None)

    def _calibration(self, part: Tally) -> list[Figures]:
        """Leaves in the order of what they predict, in bands of about a tenth of the rows."""
        tree, weights = self._tree, part.leaf_weights()
        leaves = np.flatnonzero(weights)
        if tree.estimates:
            predicted = tree.estimates.predictions
        else:
            predicted = tree.probabilities[np.arange(len(weights)), self._codes]
        leaves = leaves[np.argsort(predicted[leaves], kind="stable")]
        middles = (weights[leaves].cumsum() - weights[leaves] / 2) / weights.sum()
        bands = (middles * _N_BANDS).astype(int) if len(leaves) > _N_BANDS else leaves
        return [
            {
                "predicted": float(np.average(predicted[band], weights=weights[band])),
                **part.outcome(band.tolist(), self._codes[band].tolist()).to_dict(),
                "rules": tree.structure.rules[band].tolist(),
            }
            for band in np.split(leaves, np.flatnonzero(np.diff(bands)) + 1)
        ]

    def _review(self, part: Tally, code: int) -> Figures:
        """What the riskiest rows hold of a class. Of a rule that does not fit, some are drawn."""
        tree, weights = self._tree, part.leaf_weights()
        leaves = np.flatnonzero(weights)
        _, ranks = np.unique(-tree.probabilities[leaves, code], return_inverse=True)
        shares = weights[leaves] / weights.sum()
        hits = shares * [part.outcome([leaf], [code]).mean for leaf in leaves.tolist()]
        by_rank, whole = np.bincount(ranks, shares), part.outcome([*leaves], [code] * len(leaves))
        before, budgets = by_rank.cumsum() - by_rank, []
        for share in REVIEWED:
            taken = ((share - before) / by_rank).clip(0, 1)[ranks]
            caught = min(float(taken @ hits / hits.sum()), 1.0) if hits.any() else None
            of_class = Outcome(1, whole.n_effective * whole.mean, caught or 0.0, None)
            budgets.append(
                {
                    "share": share,
                    "n_rows": round(share * part.n_rows),
                    "recall": caught,
                    "interval": of_class.to_dict()["interval"],
                    "precision": float(taken @ hits / share),
                    "rules": _filling(tree.structure.rules[leaves], ranks, taken),
                }
            )
        curve = np.array([by_rank, np.bincount(ranks, hits) / (hits.sum() or 1)]).cumsum(axis=1)
        return {"class": self._classes[code], "budgets": budgets, "curve": curve.T.tolist()}


def _filling(numbers: Longs, ranks: Longs, taken: Floats) -> Sequence[dict[str, Scalar]]:
    order = np.lexsort((numbers, ranks))
    return [{"rule": numbers.item(at), "taken": taken.item(at)} for at in order if taken[at] > 1e-9]
