"""The served tree in the user's own values, with the counts of the cells behind it."""

import math

import numpy as np

from tsdt_stream._classic.serving import read_scores
from tsdt_stream._classic.space import NONE, ORIGIN, ROOT_CELL, ROOT_STATE, SPARE_CELL, Space
from tsdt_stream._core.jit import Floats, uncompiled
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.binning import FIRST_NAMED_BIN, MAX_BINS, MISSING_BIN
from tsdt_stream._data.schema import Schema
from tsdt_stream._stream.contract import Rival
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure

_Place = tuple[int, int]  # a node of the space, and one of its cells


class Served:
    """One version of the served tree, without the splits that all rows took the same way."""

    def __init__(self, space: Space, schema: Schema) -> None:
        self.version = int(space.tally["version"][0])
        entrances: list[_Place] = [(ORIGIN, ROOT_CELL)]
        self.places: list[_Place] = []  # as the entrances, but below any splits left out
        nodes: list[Split | None] = []
        for entrance in entrances:
            place, children = entrance, _children(space, entrance)
            while len(children) == 1:
                [place] = children.values()
                children = _children(space, place)
            self.places.append(place)
            if children:
                test = space.nodes[["served", "fallback"]][space.child[place]].item()
                nodes.append(_split(space, schema, test, list(children), len(entrances)))
            else:
                nodes.append(None)
            entrances += children.values()
        self.structure = Structure(nodes)
        self._entrances, self._places = (tuple(np.transpose(p)) for p in (entrances, self.places))

    def leaves(self, space: Space, n_classes: int) -> tuple[Floats, Floats, tuple[float, float]]:
        """The counts, scaled up to all rows seen; the scores; and the accuracy's posterior."""
        weights = space.counts[self._entrances].sum(axis=1)
        for node in self.structure.splits:
            children = weights[self.structure.children(node)]
            weights[self.structure.children(node)] = children * (weights[node] / children.sum())
        total, is_leaf = weights[0], np.array([split is None for split in self.structure.nodes])
        scores = np.zeros((len(is_leaf), 2))
        read_scores(space, np.array(self.places, np.int32), scores)
        scores *= is_leaf[:, None]
        counts = space.counts[self._places][:, :n_classes]
        if not total:
            return counts, scores, (0.5, math.sqrt(1 / 12))
        counts *= (weights * is_leaf / counts.sum(axis=1))[:, None]
        # Rounding must not hand a narrow majority to a class that comes before it.
        majority = space.majority[self._places]
        for leaf in np.flatnonzero((counts.argmax(axis=1) != majority) & is_leaf):
            counts[leaf, majority[leaf]] = np.nextafter(counts[leaf].max(), np.inf)
        means, variances = uncompiled(beta_moments)(*scores[is_leaf].T)
        shares = weights[is_leaf] / total
        return counts, scores, (math.fsum(shares * means), math.fsum(shares**2 * variances) ** 0.5)


def root_rivals(space: Space, schema: Schema) -> list[Rival]:
    """The root state's children, apart from splits that all rows take the same way."""
    rivals, state_id = [], space.states["last_child"][ROOT_STATE]
    while state_id != NONE:
        state, state_id = space.states[state_id], space.states["previous"][state_id]
        node, attribute, mean, std = state[["node", "attribute", "value", "value_std"]].item()
        if node == NONE:
            rivals.append(Rival(None, mean, std))
            continue
        cells = space.cell_of[attribute]
        taken = np.flatnonzero(
            (cells > SPARE_CELL) & space.counts[node, cells].any(axis=1)
        ).tolist()
        if len(taken) > 1:
            rivals.append(Rival(_split(space, schema, (attribute, taken[0]), taken, 1), mean, std))
    return rivals


def _children(space: Space, place: _Place) -> dict[int, _Place]:
    """A served node's children, by outcome. A leaf has none."""
    node = int(space.child[place])
    if node == NONE or space.nodes["served"][node] == NONE:
        return {}
    attribute, taken = space.nodes[["served", "served_outcomes"]][node].item()
    cells = space.cell_of[attribute].tolist()
    return {outcome: (node, cells[outcome]) for outcome in range(MAX_BINS) if taken >> outcome & 1}


def _split(
    space: Space, schema: Schema, test: tuple[int, int], outcomes: list[int], first: int
) -> Split:
    attribute, fallback = test
    threshold, column, missing, _ = space.attributes[attribute].item()
    name = list(schema.columns)[column]
    if not math.isnan(threshold):
        return NumericSplit(name, threshold, missing, first)
    known, other = list(schema.vocabularies[name]), outcomes.index(fallback)
    groups = tuple((known[b - FIRST_NAMED_BIN],) if b >= FIRST_NAMED_BIN else () for b in outcomes)
    return CategoricalSplit(name, groups, 0 if MISSING_BIN in outcomes else other, other, first)
