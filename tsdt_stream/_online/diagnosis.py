"""What the rows and the served tree show to be wrong: a class never predicted, an id, a leak."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.evidence import is_free_text, value_essence
from tsdt_stream._data.scalars import Scalar, find_label, show
from tsdt_stream._data.schema import FOR_AMOUNTS, Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._online.costs import Costs
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._stream.contract import Finding
from tsdt_stream._stream.warnings import NOT_YET
from tsdt_stream._tree.structure import NumericSplit, Structure

_FEWEST_ROWS = 100  # Before this many, any tree may be poor and any feature may look odd.
_FEWEST_OF_A_CLASS = 10
_SAMPLE_ROWS = 1024
_MOST_NAMED = 3
_SPARSE_SHARE = 0.1  # of rows that lack a feature
_MOST_GRADES, _MOST_CODES = 11, 50  # as in 0 to 5 stars by halves, or a list of departments
_DISTINCT_SHARE = 0.95  # of an id's values
_LEAK_ERRORS = 0.02  # as a share of those that a lone leaf would make
_LEAK_GAP = 0.1  # between the classes, as a share of the feature's range


def doubtful_classes(
    served: CountedTree, schema: Schema, costs: Costs, loss: int
) -> Iterator[Finding]:
    leaves, labels, places = served.leaves, schema.labels, served.structure.leaves
    sizes = leaves.row_counts[places].sum(axis=0).tolist()
    if schema.is_regression or sum(sizes) < _FEWEST_ROWS:
        return
    if max(sizes) == sum(sizes):
        yield (
            (NOT_YET, "varied"),
            f"the rows held all have the label {show(labels[sizes.index(max(sizes))])}; give rows "
            "of the others or, in a stream, mix the classes in time or raise window_size",
        )
    answers = set(leaves.answers[places].tolist())
    left_out = [
        show(label)
        for code, label in enumerate(labels)
        if sizes[code] >= _FEWEST_OF_A_CLASS and code not in answers
    ]
    if left_out:
        named = " or ".join(left_out[:_MOST_NAMED]) + " or others" * (len(left_out) > _MOST_NAMED)
        cure = _cure(costs, loss, has_splits=len(places) > 1)
        yield (NOT_YET, "predicted"), f"the tree never predicts {named}; {cure}"
    for label in () if costs is None or isinstance(costs, str) else costs:
        if find_label(label, labels) is None:
            yield (
                (NOT_YET, "seen", label),
                f"class_costs has {show(label)}, which no row has had as its label; check how it "
                "is spelt",
            )


def _cure(costs: Costs, loss: int, *, has_splits: bool) -> str:
    """For a class that is never predicted."""
    cost = "say what a miss costs (class_costs, --cost)" if costs is None else "check the costs"
    if loss == ACCURACY:
        return f"{cost}, or set objective to log_loss for leaves of different risks"
    if has_splits:
        return f"rank rows by their probabilities, or {cost}"
    return (
        "it has found no split that is more than chance, so it needs more rows or better features"
    )


def doubtful_labels(labels: list[Scalar]) -> Iterator[Finding]:
    if _are_like_amounts(labels):
        yield (
            "amounts",
            f"the labels look like amounts, but each is learnt as a class. {FOR_AMOUNTS}",
        )
    spellings: dict[object, Scalar] = {}
    for label in labels:
        if (first := spellings.setdefault(value_essence(label), label)) is not label:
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


def doubtful_weights(rows: Rows) -> Iterator[Finding]:
    n_rows, rows = len(rows), replace(rows, weights=rows.weights / rows.sizes)
    if n_rows >= _FEWEST_ROWS and (n_effective := rows.effective_weights().sum()) < min(
        n_rows / 50, _FEWEST_ROWS
    ):
        yield (
            (NOT_YET, "even weights"),
            f"the weights are so uneven that the {n_rows:,} rows held count as {n_effective:.0f}, "
            "which is too few for a good tree; cap the largest",
        )


def doubtful_features(rows: Rows, served: CountedTree, schema: Schema) -> Iterator[Finding]:
    n_rows = len(rows.labels)
    if n_rows < _FEWEST_ROWS:
        return
    latest = np.arange(max(n_rows - _SAMPLE_ROWS, 0), n_rows)
    values = rows.values.take(latest)[:, : len(schema.columns)]
    for name, column in zip(schema.columns, values.T, strict=True):
        is_category, place = name in schema.vocabularies, schema.columns[name]
        if is_category and is_free_text(schema.vocabularies[name], column):
            yield (
                ("id", name),
                f"feature {show(name)} looks like free text, which seldom comes twice; leave it "
                "out, or give its words as features",
            )
        elif _is_like_an_id(column, is_category=is_category) and not (
            is_category and _has_repeats(rows.values.column(place))
        ):
            yield (
                ("id", name),
                f"feature {show(name)} looks like an id or a time, as nearly every row has a value "
                "of its own; leave it out",
            )
    if not schema.is_regression and len(served.structure.features) == 1 < len(schema.columns):
        (name,) = served.structure.features
        column = rows.values.column(schema.columns[name])
        if _is_like_a_label(
            column,
            rows.labels,
            served.leaves.answers[served.route(rows)],
            is_category=name in schema.vocabularies,
        ):
            yield (
                ("leak", name),
                f"feature {show(name)} gives the label away, so it may be a leak; leave it out if "
                "it is known only once the label is",
            )


def doubtful_zeros(
    frame: nw.DataFrame[Any], rows: Rows, structure: Structure, schema: Schema
) -> Iterator[str]:
    numeric = (split for split in structure.splits.values() if isinstance(split, NumericSplit))
    names = dict.fromkeys(split.feature for split in numeric if split.child_for(0) != split.missing)
    latest = rows.values.part(max(len(rows.values) - _SAMPLE_ROWS, 0), len(rows.values))
    for name in filter(set(frame.columns).__contains__, names):
        learnt = latest.column(schema.columns[name])
        if np.isnan(learnt).mean() > _SPARSE_SHARE and learnt.all():
            given = as_list(frame.get_column(name)[:_SAMPLE_ROWS])  # type: ignore[arg-type]
            if any(type(value) in (int, float) and value == 0 for value in given):
                yield (
                    f"feature {show(name)} is 0 in this frame, but the rows that were learnt left "
                    "it out instead, and the tree tells the two apart; give NaN for 0, or learn "
                    "from frames too"
                )
                return


def _is_like_an_id(values: Floats, *, is_category: bool) -> bool:
    values = values[values == values]
    if len(values) < _FEWEST_ROWS:
        return False
    if is_category:  # Code 0 is that of all the categories that found no room.
        n_distinct = len(np.unique(values)) + np.count_nonzero(values == 0)
        return bool(n_distinct >= _DISTINCT_SHARE * len(values))
    is_whole = np.all(np.isfinite(values) & (values == np.rint(values)))
    if not is_whole or len(np.unique(values)) < len(values):
        return False
    # Whole numbers that were drawn from so small a range would almost surely have had repeats.
    is_dense = len(values) ** 2 > 40 * (values.max() / 2 - values.min() / 2)
    return bool(is_dense or len({*(values[1:] > values[:-1])}) == 1)


def _has_repeats(codes: Floats) -> bool:
    """Whether the categories that have codes come back, as those of customers do."""
    named = codes[codes > 0]
    return len(np.unique(named)) < _DISTINCT_SHARE * len(named)


def _is_like_a_label(values: Floats, labels: Ints, answers: Ints, *, is_category: bool) -> bool:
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
