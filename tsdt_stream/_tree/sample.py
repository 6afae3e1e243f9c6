"""Labelled rows, as far as a frozen tree can tell them apart: by their leaves."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.checker import Checker, check_weights
from tsdt_stream._data.columns import Coded, RawColumn, as_coded, take
from tsdt_stream._data.scalars import Scalar, find_label, show
from tsdt_stream._data.schema import Schema, TargetSchema
from tsdt_stream._tree.flat import FlatTree

_MOST_CODES = 20  # More distinct numbers than this may be amounts as well as classes.


class Sample(NamedTuple):
    """The rows that have any weight."""

    leaf_ids: Ints
    y: NDArray[Any]  # the targets, or positions in `classes`
    weights: Floats
    classes: tuple[Scalar, ...]  # the tree's, and then any others; a regression has none
    places: Longs | slice  # among the rows that were given


def read_sample(tree: FlatTree, leaf_ids: Ints, y: RawColumn, w: RawColumn) -> Sample:
    """A tree that has only tests predicts numbers if some label has a fraction."""
    weights = check_weights(w)
    if not weights.any():
        raise ValueError("every weight is zero" if len(weights) else "there are no rows")
    is_regression = tree.leaf_estimates or (not tree.classes and _has_fractions(y))
    labels = Checker(TargetSchema() if is_regression else Schema()).check_labels(y)
    places = slice(None) if weights.all() else np.flatnonzero(weights)
    labels = labels if isinstance(places, slice) else take(labels, places)
    codes, classes = _coded(labels, tree.classes) if isinstance(labels, Coded) else (labels, ())
    return Sample(leaf_ids[places], codes, weights[places], classes, places)


def _has_fractions(y: RawColumn) -> bool:
    return any(isinstance(label, float) and label % 1 > 0 for label in as_coded(y).values)


def _coded(labels: Coded, known: tuple[Scalar, ...]) -> tuple[Longs, tuple[Scalar, ...]]:
    is_present = np.bincount(labels.codes, minlength=len(labels.values)) > 0
    present = {at: labels.values[at] for at in np.flatnonzero(is_present).tolist()}
    spellings = {label.strip().casefold(): label for label in known if isinstance(label, str)}
    if len(spellings) == len(known):
        present = {at: spellings.get(str(y).strip().casefold(), y) for at, y in present.items()}
    new = {label for label in present.values() if find_label(label, known) is None}
    if known and len(new) == len(present):
        raise ValueError(
            f"no label is one of the tree's classes: the rows have {show(sorted(new, key=repr))}, "
            f"and the tree has {show(list(known))}"
        )
    if not known and len(new) > _MOST_CODES and not any(isinstance(y, str) for y in new):
        raise ValueError(
            f"the labels are {len(new):,} different numbers; to predict them, add "
            '"task": "regression" to the tree or pass --task regression, or else list its `classes`'
        )
    classes = (*known, *sorted(new, key=lambda label: (isinstance(label, str), label)))
    if known and new:
        lacking = show(list(classes[len(known) :]))
        warnings.warn(
            f"the tree has the classes {show(list(known))}, and not {lacking}", stacklevel=5
        )
    codes = np.zeros(len(labels.values), np.int64)
    codes[list(present)] = np.array([find_label(label, classes) for label in present.values()])
    return codes.take(labels.codes), classes
