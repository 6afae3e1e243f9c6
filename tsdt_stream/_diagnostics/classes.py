"""What the labels and the answers show to be wrong: a class never predicted, amounts, a leak."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.scalars import Name, Scalar, find_label, show
from tsdt_stream._data.schema import FOR_AMOUNTS, Schema
from tsdt_stream._data.spelling import normalised_value
from tsdt_stream._data.window import Rows
from tsdt_stream._diagnostics.findings import FEWEST_ROWS, NOT_YET, Finding

_FEWEST_OF_A_CLASS, _MOST_NAMED = 10, 3
_MOST_GRADES, _MOST_CODES = 11, 50  # as in 0 to 5 stars by halves, or a list of departments
_LEAK_ERRORS = 0.02  # as a share of those that a lone leaf would make
_LEAK_GAP = 0.1  # between the classes, as a share of the feature's range


def on_answers(
    labels: list[Scalar], sizes: list[float], answers: list[int], costs: Any, *, ranks: bool
) -> Iterator[Finding]:
    """`sizes` is by class, and `answers` by leaf. A tree `ranks` if log loss chose it."""
    if sum(sizes) < FEWEST_ROWS:
        return
    if max(sizes) == sum(sizes):
        yield (
            (NOT_YET, "varied"),
            f"the rows held all have the label {show(labels[sizes.index(max(sizes))])}; give rows "
            "of the others or, in a stream, mix the classes in time or raise window_size",
        )
    left_out = [
        show(label)
        for code, label in enumerate(labels)
        if sizes[code] >= _FEWEST_OF_A_CLASS and code not in answers
    ]
    if left_out:
        named = " or ".join(left_out[:_MOST_NAMED]) + " or others" * (len(left_out) > _MOST_NAMED)
        cure = _cure(costs, ranks=ranks, has_splits=len(answers) > 1)
        yield (NOT_YET, "predicted"), f"the tree never predicts {named}; {cure}"
    for label in costs if isinstance(costs, Mapping) else ():
        if find_label(label, labels) is None:
            yield (
                (NOT_YET, "seen", label),
                f"class_costs has {show(label)}, which no row has had as its label; check how it "
                "is spelt",
            )


def _cure(costs: object, *, ranks: bool, has_splits: bool) -> str:
    """For a class that is never predicted."""
    cost = "say what a miss costs (class_costs, --cost)" if costs is None else "check the costs"
    if not ranks:
        return f"{cost}, or set objective to log_loss for leaves of different risks"
    if has_splits:
        return f"rank rows by their probabilities, or {cost}"
    return (
        "it has found no split that is more than chance, so it needs more rows or better features"
    )


def on_labels(labels: list[Scalar]) -> Iterator[Finding]:
    if _are_like_amounts(labels):
        yield (
            "amounts",
            f"the labels look like amounts, but each is learnt as a class. {FOR_AMOUNTS}",
        )
    spellings: dict[object, Scalar] = {}
    for label in labels:
        if (first := spellings.setdefault(normalised_value(label), label)) is not label:
            yield (
                "spelling",
                f"the labels {show(first)} and {show(label)} are learnt as two classes; if they "
                "mean the same, spell them alike",
            )
            return


def _are_like_amounts(labels: list[Scalar]) -> bool:
    """Many numbers that have fractions, or that are too scattered to be the codes of classes."""
    if len(labels) <= _MOST_GRADES or any(isinstance(label, str) for label in labels):
        return False
    numbers = np.array(labels, object).clip(-1e300, 1e300).astype(float)
    return bool(
        np.any(numbers % 1) or (len(labels) > _MOST_CODES and np.ptp(numbers) >= len(labels))
    )


def on_leak(name: Name, rows: Rows, answers: Ints, schema: Schema) -> Iterator[Finding]:
    """For a tree that tests this feature alone, and gives the rows these answers."""
    column, is_category = rows.values.column(schema.columns[name]), name in schema.vocabularies
    if len(rows) >= FEWEST_ROWS and _is_like_a_label(column, rows.labels, answers, is_category):
        yield (
            ("leak", name),
            f"feature {show(name)} gives the label away, so it may be a leak; leave it out if it "
            "is known only once the label is",
        )


def _is_like_a_label(values: Floats, labels: Ints, answers: Ints, is_category: bool) -> bool:
    """A clean rule is no leak. A feature that has a value or a cluster for each class may be."""
    n_others = len(labels) - np.bincount(labels).max()
    if (
        n_others < _FEWEST_OF_A_CLASS
        or np.count_nonzero(answers != labels) > _LEAK_ERRORS * n_others
    ):
        return False
    groups = [np.unique(values[answers == answer]) for answer in np.unique(answers)[:_MOST_NAMED]]
    if is_category or any(len(group) == 1 for group in groups):
        return any(len(group) == 1 for group in groups)
    if (
        len(groups) != 2
        or min(map(len, groups)) < _FEWEST_OF_A_CLASS
        or not np.isfinite(values).all()
    ):
        return False
    low, high = sorted((group / 2 for group in groups), key=lambda group: group[0])
    return bool(high[0] - low[-1] > _LEAK_GAP * (high[-1] - low[0]))
