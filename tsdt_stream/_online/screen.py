"""A cheap look at the latest rows, for any part of a served leaf that it predicts badly.

It costs a tenth of a backtest, and so lets a long, steady stream do without most of them.
"""

import numpy as np

from tsdt_stream._core.jit import Bytes, Floats, Ints, kernel
from tsdt_stream._data.binning import Bins, assign_bins
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import evidence_against
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._online.monitor import Monitor

# In nats. A pattern that a backtest can confirm on 1,024 rows has some 32 on four times as many.
_LEAST_EVIDENCE = 10.0
_MOST_CELLS = 2**20  # Past this, a histogram is no longer cheap.


def shows_a_flaw(rows: Rows, bins: Bins, served: CountedTree, monitor: Monitor) -> bool:
    n_bins, n_classes = int(bins.offsets[-1]), len(monitor.classes)
    if n_bins * n_classes > _MOST_CELLS:
        return True
    binned = np.empty((len(rows.labels), len(bins.cuts)), np.uint8)
    for place, block in rows.values.blocks():
        assign_bins(block, bins, binned[place])
    leaf_ids, leaves = served.route(rows), served.leaves
    order = np.argsort(leaf_ids.astype(np.uint16), kind="stable").astype(np.int32)
    evidence = strongest_evidence(
        binned, rows.labels, rows.weights / rows.weights.mean(), leaf_ids, order, bins,
        monitor.tally["loss"].item(), leaves.proba, leaves.answers, monitor.classes["cost"].copy(),
        np.zeros((n_bins, n_classes)), np.empty((2, n_classes)),
    )  # fmt: skip
    return evidence > _LEAST_EVIDENCE


@kernel
def strongest_evidence(
    binned: Bytes, labels: Ints, weights: Floats, leaf_ids: Ints, order: Ints, bins: Bins,
    loss: int, proba: Floats, answers: Ints, costs: Floats, histogram: Floats, sides: Floats,
) -> float:  # fmt: skip
    """Against any leaf, on any bin or either side of any threshold. `order` groups rows by leaf."""
    strongest = 0.0
    for position in range(len(order)):
        row = np.uint32(order[position])
        leaf, label = leaf_ids[row], np.uint32(labels[row])
        for feature in range(binned.shape[1]):
            histogram[np.uint32(bins.offsets[feature] + binned[row, feature]), label] += weights[
                row
            ]
        if position + 1 == len(order) or leaf_ids[order[position + 1]] != leaf:
            for feature in range(binned.shape[1]):
                part = histogram[bins.offsets[feature] : bins.offsets[feature + 1]]
                found = _empty_out(part, loss, proba[leaf], answers[leaf], costs, sides)
                strongest = max(strongest, found)
    return strongest


@kernel
def _empty_out(
    part: Floats, loss: int, proba: Floats, answer: int, costs: Floats, sides: Floats
) -> float:
    """Move one feature's bins from the high side to the low, and clear them on the way."""
    low, high, strongest = sides[0], sides[1], 0.0
    for label in range(len(costs)):
        low[label] = high[label] = 0.0
        for bin_ in range(len(part)):
            high[label] += part[bin_, label]
    for bin_ in range(len(part)):
        own, total = part[bin_], 0.0
        for label in range(len(costs)):
            total += own[label]
        if total > 0.0:
            strongest = max(strongest, evidence_against(loss, own, proba, answer, costs))
            strongest = max(strongest, evidence_against(loss, high, proba, answer, costs))
            for label in range(len(costs)):
                low[label], high[label] = low[label] + own[label], high[label] - own[label]
                own[label] = 0.0
            strongest = max(strongest, evidence_against(loss, low, proba, answer, costs))
    return strongest
