"""What the rows and the served tree show to be wrong: a class never predicted, an id, a leak."""

from collections.abc import Iterator

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.scalars import find_label, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._online.costs import Costs
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._stream.contract import Finding
from tsdt_stream._stream.warnings import NOT_YET

_FEWEST_ROWS = 100  # Before this many, any tree may be poor and any feature may look odd.
_FEWEST_OF_A_CLASS = 10
_SAMPLE_ROWS = 1024
_MOST_NAMED = 3
_DISTINCT_SHARE = 0.95  # of an id's values
_LEAK_ERRORS = 0.02  # as a share of those that a lone leaf would make
_LEAK_GAP = 0.1  # between the classes, as a share of the feature's range


def unpredicted_classes(served: CountedTree, schema: Schema, costs: Costs) -> Iterator[Finding]:
    leaves, labels = served.leaves, schema.labels
    sizes = leaves.row_counts[served.structure.leaves].sum(axis=0).tolist()
    if sum(sizes) < _FEWEST_ROWS:
        return
    answers = set(leaves.answers[served.structure.leaves].tolist())
    left_out = [
        show(label)
        for code, label in enumerate(labels)
        if sizes[code] >= _FEWEST_OF_A_CLASS and code not in answers
    ]
    if left_out:
        named = " or ".join(left_out[:_MOST_NAMED]) + " or others" * (len(left_out) > _MOST_NAMED)
        cure = (
            "rank rows by their probabilities, or say what a miss costs (class_costs, --cost)"
            if served.structure.splits
            else "it has found no split that is more than chance, so it needs more rows, features "
            "that tell more, or a cost for a miss (class_costs, --cost)"
        )
        yield (NOT_YET, "predicted"), f"the tree never predicts {named}; {cure}"
    for label in () if costs is None or isinstance(costs, str) else costs:
        if find_label(label, labels) is None:
            yield (
                (NOT_YET, "seen", label),
                f"class_costs has {show(label)}, which no row has had as its label; check how it "
                "is spelt",
            )


def doubtful_features(rows: Rows, served: CountedTree, schema: Schema) -> Iterator[Finding]:
    n_rows = len(rows.labels)
    if n_rows < _FEWEST_ROWS:
        return
    latest = np.arange(max(n_rows - _SAMPLE_ROWS, 0), n_rows)
    values = rows.values.take(latest)[:, : len(schema.columns)]
    for name, column in zip(schema.columns, values.T, strict=True):
        if _is_like_an_id(column, is_category=name in schema.vocabularies):
            yield (
                ("id", name),
                f"feature {show(name)} looks like an id or a time, as nearly every row has a value "
                "of its own; leave it out",
            )
    if len(served.structure.features) == 1 < len(schema.columns):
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


def _is_like_an_id(values: Floats, *, is_category: bool) -> bool:
    values = values[values == values]
    if len(values) < _FEWEST_ROWS:
        return False
    if is_category:  # Code 0 is that of all the categories that found no room.
        n_distinct = len(np.unique(values)) + np.count_nonzero(values == 0)
        return bool(n_distinct >= _DISTINCT_SHARE * len(values))
    if not np.all(np.isfinite(values) & (values == np.rint(values))) or len(
        np.unique(values)
    ) < len(values):
        return False
    # Whole numbers that were drawn from so small a range would almost surely have had repeats.
    is_dense = len(values) ** 2 > 40 * (values.max() / 2 - values.min() / 2)
    return bool(is_dense or np.all(values[1:] > values[:-1]))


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
