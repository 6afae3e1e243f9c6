"""The choice of a branch's next split, from its histogram."""

from tsdt_stream._core.bits import EMPTY, ONE, Word, bit, uniform
from tsdt_stream._core.instructions import count_bits
from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import charge_feature, gain_per_nat
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.candidates import MAX_BINS_FOR_ALL_SUBSETS, list_candidates, sum_bins
from tsdt_stream._search.description import describe_split
from tsdt_stream._search.graph import MULTIWAY, NONE, Graph, Scratch
from tsdt_stream._search.histograms import fill_histogram
from tsdt_stream._search.restriction import count_rows_by_bin, demote_wrong_way, drop_forbidden

_NEIGHBOURHOOD = 8  # in bins. A threshold this near to an open one is drawn less often.


@kernel
def choose_split(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch,
    branch_id: int, histogram: Floats, ranking: int, is_of_sides: bool,
) -> tuple[int, Word, int]:  # fmt: skip
    """A split's feature (NONE if none is left), its mask, and its id if it is open already.

    A branch's first choice is its greedy split. Later ones are drawn from those not yet open,
    with odds that grow with the gain, and favour features that have had few turns. From a
    histogram of sides, the choice is the best that is not open.
    """
    tally, branch, n_features = graph.tally[0], graph.branches[branch_id], len(table.categorical)
    nat = _take_totals(table, objective, scratch, histogram, ranking) if n_features else 0.0
    is_drawn, limits_rows = branch.expanded and not is_of_sides, objective.min_leaf_rows > 1
    if limits_rows:
        tally.work += count_rows_by_bin(table, scratch) * (3 + n_features)
    best_score, best_feature, best_mask, best_occupied = -1.0, NONE, EMPTY, EMPTY
    for feature in range(n_features):
        if branch.depth < scratch.first_depths[feature]:
            continue
        turns, cuts = _open_on(graph, branch_id, feature) if branch.expanded else (0, EMPTY)
        first, stop = table.offsets[feature], table.offsets[feature + 1]
        part, categorical = histogram[first:stop], table.categorical[feature]
        # The likely subsets may all have too few rows, so then every subset is listed.
        lists_all = turns > 0 or (limits_rows and branch.expanded)
        n_listed, occupied = list_candidates(ranking, table, feature, part, lists_all, scratch)
        tally.work += 30 + (n_listed + len(part) // 4) * (4 + histogram.shape[1])
        tally.dropped |= categorical and count_bits(occupied) > MAX_BINS_FOR_ALL_SUBSETS
        if limits_rows or (categorical and graph.is_sized):
            least, most = objective.min_leaf_rows, objective.max_leaves
            bin_rows = scratch.bin_rows[first:stop]
            n_listed = drop_forbidden(least, most, bin_rows, occupied, n_listed, scratch)
        if len(objective.directions) and objective.directions[feature] and not is_of_sides:
            demote_wrong_way(objective.directions[feature], part, n_listed, scratch)
        boost = 1.0 / (uniform(graph.random) * (1 + turns)) ** 2 if is_drawn else 1.0
        feature_score, feature_mask = -1.0, EMPTY
        for candidate in range(n_listed):
            score, mask = scratch.gains[candidate], scratch.masks[candidate]
            if categorical and score > feature_score:
                description = describe_split(table.bin_sizes[feature], mask, occupied)
                score = max(score - nat * description, 0.0)
            if turns > 0 and is_drawn:
                score = (score + 0.5) * uniform(graph.random)
                score *= _novelty(mask, cuts) if tally.is_thorough and not categorical else 1.0
            if score > feature_score and (
                turns == 0 or find_split(graph, branch_id, feature, mask, occupied) == NONE
            ):
                feature_score, feature_mask = score, mask
        score = (max(feature_score - scratch.feature_charges[feature], 0.0) + 0.5) * boost
        if feature_score >= 0.0 and score > best_score:
            best_score, best_feature = score, feature
            best_mask, best_occupied = feature_mask, occupied
    split_id = find_split(graph, branch_id, best_feature, best_mask, best_occupied)
    return best_feature, best_mask, split_id


@kernel
def set_feature_charges(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch
) -> None:
    """Charge the features whose best split of all the rows could be chance."""
    histogram = scratch.histograms[0]
    fill_histogram(graph, table, objective, scratch, table.everything, histogram)
    nat = _take_totals(table, objective, scratch, histogram, objective.loss)
    for feature in range(len(table.categorical)):
        part = histogram[table.offsets[feature] : table.offsets[feature + 1]]
        n_listed, occupied = list_candidates(objective.loss, table, feature, part, False, scratch)
        best = 0.0
        for candidate in range(n_listed):
            gain, mask = scratch.gains[candidate], scratch.masks[candidate]
            if table.categorical[feature]:
                gain -= nat * describe_split(table.bin_sizes[feature], mask, occupied)
            best = max(best, gain)
        scratch.feature_charges[feature] = charge_feature(objective, best)


@kernel
def find_split(graph: Graph, branch_id: int, feature: int, mask: Word, occupied: Word) -> int:
    """The branch's open split that parts the occupied bins as `mask` does, or NONE."""
    split_id: int = graph.branches[branch_id].last_split
    while split_id != NONE:
        split = graph.splits[split_id]
        if split.feature == feature and (split.mask == MULTIWAY) == (mask == MULTIWAY):
            difference = (split.mask ^ mask) & occupied
            if difference in (EMPTY, occupied):
                break
        split_id = split.previous
    return split_id


@kernel
def _take_totals(
    table: BinnedRows, objective: Objective, scratch: Scratch, histogram: Floats, ranking: int
) -> float:
    """Sum a histogram for `list_candidates`, and return the gain that one nat costs."""
    sum_bins(histogram[: table.offsets[1]], scratch)
    return objective.caution * gain_per_nat(ranking, scratch.class_weights[1, : histogram.shape[1]])


@kernel
def _open_on(graph: Graph, branch_id: int, feature: int) -> tuple[int, Word]:
    """The number of a branch's splits on a feature and, if it is numeric, where they cut."""
    turns, cuts, split_id = 0, EMPTY, graph.branches[branch_id].last_split
    while split_id != NONE:
        split = graph.splits[split_id]
        if split.feature == feature:
            turns, cuts = turns + 1, cuts | bit(count_bits(split.mask >> ONE))
        split_id = split.previous
    return turns, cuts


@kernel
def _novelty(mask: Word, cuts: Word) -> float:
    near, distance = bit(count_bits(mask >> ONE)), 0
    while not near & cuts and distance < _NEIGHBOURHOOD:
        near, distance = near | near << ONE | near >> ONE, distance + 1
    return max(distance, 1) / _NEIGHBOURHOOD
