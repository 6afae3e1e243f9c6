"""`fixed_splits`: the tests that every tree begins with.

The search sees them as one more feature, with a category for each of their leaves, on which its
root must split.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Records
from tsdt_stream._data.binning import FIRST_NAMED_BIN, MAX_CUTS, Bins
from tsdt_stream._data.bitsets import BinnedRows, with_feature
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ANY_SIZE, Objective
from tsdt_stream._online.written import in_schema
from tsdt_stream._search.extraction import BinnedNode, Extractor
from tsdt_stream._search.graph import MULTIWAY, NONE
from tsdt_stream._search.rebinning import Origins, to_warm_start
from tsdt_stream._tree.document import read_tests, write_tests
from tsdt_stream._tree.exports.conditions import conditions_of
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import CategoricalSplit, Nodes, Split, Structure, joined
from tsdt_stream._tree.tree import Tree

FixedSplits = Mapping[str, Any] | Tree | None


def check_fixed_splits(name: str, given: Any) -> dict[str, Any] | None:
    """The tests alone, as JSON; or None if there is none."""
    try:
        tests = given._flat.structure if isinstance(given, Tree) else read_tests(given)
    except ValueError as error:
        raise ValueError(f"{name} must be a Tree, or a node of a tree's JSON; {error}") from None
    if len(tests.leaves) > MAX_CUTS:
        raise ValueError(f"{name} has {len(tests.leaves):,} leaves, and the limit is {MAX_CUTS}")
    return write_tests(tests) if tests.splits else None


class Top:
    def __init__(self, tests: Structure, schema: Schema) -> None:
        self._written, self._schema = tests, schema
        self._depths = np.array([len(tests.path_to(leaf)) - 1 for leaf in tests.leaves], np.int32)

    @property
    def structure(self) -> Structure:
        """It is made anew, since the schema learns of times and orders as rows come."""
        return in_schema(self._written, self._schema)

    def _places(self, rows: Rows) -> Any:
        """Each row's leaf, by its place among the leaves."""
        leaf_ids = route(make_predictor(self.structure, self._schema), rows.values)
        return np.searchsorted(self._written.leaves, leaf_ids)

    def with_table(self, table: BinnedRows, rows: Rows) -> BinnedRows:
        return with_feature(table, FIRST_NAMED_BIN + self._places(rows), len(self._depths))

    def with_objective(self, objective: Objective, table: BinnedRows) -> Objective:
        """The leaves that have no rows are not in the search, but they count."""
        bins = np.flatnonzero(np.bincount(table.binned[:, -1]))
        n_empty, most = len(self._depths) - len(bins), objective.max_leaves
        if most < ANY_SIZE:
            objective = objective._replace(max_leaves=max(most - n_empty, len(bins)))
        if len(bins) == 1:
            depth = self._depths.item(bins[0] - FIRST_NAMED_BIN)
            return objective._replace(max_depth=objective.max_depth - depth)
        return objective._replace(top_depths=np.pad(self._depths, (FIRST_NAMED_BIN, 0)))

    def _twins(self, nodes: Nodes) -> list[tuple[int, int]]:
        """The top's nodes, each with that in its place in a tree, as far as their shapes agree."""
        pairs = [(0, 0)]
        for own, node in pairs:
            split, other = self._written.nodes[own], nodes[node]
            if split and other and split.n_children == other.n_children:
                pairs += zip(self._written.children(own), count(other.first_child))
        return pairs

    def begins(self, structure: Structure) -> bool:
        is_whole = len(self._twins(structure.nodes)) == len(self._written.nodes)
        return is_whole and _meanings(self.restored(structure.nodes)) == _meanings(structure.nodes)

    def warm_start(self, structures: Sequence[Structure], bins: Bins) -> Records:
        """The root's split, and under it the subtrees that these trees have below the top."""
        edges = {leaf: 1 << bin_ for bin_, leaf in enumerate(self._written.leaves, FIRST_NAMED_BIN)}

        def starts_in(structure: Structure) -> Origins:
            return {at: (edges[own], 0) for own, at in self._twins(structure.nodes) if own in edges}

        root = 0, int(MULTIWAY), NONE, len(bins.cuts)
        return to_warm_start(structures, bins, self._schema, starts_in, [root])

    def above(
        self, found: Sequence[BinnedNode], extractor: Extractor, rows: Rows
    ) -> tuple[Split | None, ...]:
        """The top, with a search's subtrees at its leaves."""
        top, root = self.structure, found[0]
        if root.feature == extractor.n_features:
            children = range(root.first_child, root.first_child + root.n_children)
            places = {at: found[at].bins.bit_length() - 1 - FIRST_NAMED_BIN for at in children}
        else:  # All the rows are in one leaf.
            places = {0: self._places(rows.part(0, 1)).item()}
        below = {top.leaves[place]: extractor.to_nodes(found, at) for at, place in places.items()}
        return joined(top.nodes, {leaf: (nodes, 0) for leaf, nodes in below.items()})

    def restored(self, nodes: Nodes) -> tuple[Split | None, ...]:
        """A tree of its shape, whose tests at the top are as they were given."""
        top, restored = self.structure, list(nodes)
        for own, node in self._twins(nodes):
            if (split := top.nodes[own]) and (other := nodes[node]):
                restored[node] = split._replace(first_child=other.first_child)
        return tuple(restored)

    def shortfall(self, rows: Rows, least: int) -> str | None:
        """A sentence on the first leaf that has under so many rows, if any has."""
        sizes = np.bincount(self._places(rows), rows.sizes, len(self._depths))
        for leaf, n_rows in zip(self._written.leaves, sizes.tolist(), strict=True):
            if n_rows < least:
                cause = f"min_leaf_rows is {least:,}" if least > 1 else "a name may be misspelt"
                where = " and ".join(conditions_of(self.structure.written, leaf))
                return f"fixed_splits leaves {n_rows:,.0f} row(s) where {where}, and {cause}"
        return None


def _meanings(nodes: Nodes) -> list[Any]:
    """The order in which a child's categories are listed means nothing."""
    return [
        (*split[:1], [*map(set, split.categories)], *split[2:4])
        if isinstance(split, CategoricalSplit)
        else split
        for split in nodes
    ]
