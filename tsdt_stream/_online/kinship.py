"""Whether one learner is an earlier or a later state of another, as their rows tell."""

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name
from tsdt_stream._online.learner import OnlineLearner


def count_shared_events(one: OnlineLearner, other: OnlineLearner) -> int:
    """The last event that is the same row in both, if most before it are too; or else 0."""
    events, ours, theirs = np.intersect1d(
        one.window.events(), other.window.events(), return_indices=True
    )
    names = one.schema.columns.keys() & other.schema.columns.keys()
    is_same = np.full(len(events), bool(names))
    for name in names if len(events) else ():
        left, right = _column(one, name)[ours], _column(other, name)[theirs]
        is_same &= (left == right) | (np.isnan(left) & np.isnan(right))
    n_shared = int(events[is_same].max(initial=0))
    return n_shared if 2 * is_same.sum() > np.count_nonzero(events <= n_shared) else 0


def _column(learner: OnlineLearner, name: Name) -> Floats:
    """A feature's values, with each category's hash in place of its code."""
    values = learner.window.rows(0).values.column(learner.schema.columns[name])
    if (categories := learner.schema.vocabularies.get(name)) is None:
        return values
    hashes = np.array([np.nan, *map(hash, categories)], np.float64)
    return hashes[np.nan_to_num(values).astype(np.intp)]
