"""A tree's structure, in the user's own feature names and values."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._data.kinds import is_marker
from tsdt_stream._data.nesting import find_value
from tsdt_stream._data.scalars import Name, Row, Scalar, as_category, clean_value, not_a_number
from tsdt_stream._data.schema import Features, Schema
from tsdt_stream._data.times import TimePart, Zone, find_part
from tsdt_stream._diagnostics.misspellings import Misspellings


class NumericSplit(NamedTuple):
    feature: Name
    threshold: float
    missing: int
    first_child: int
    takes_text: bool = False  # as missing
    time: TimePart | None = None
    # Where the threshold is on the ranks of ordered categories, those of each child.
    levels: tuple[tuple[Scalar, ...], ...] = ()

    @property
    def n_children(self) -> int:
        return 2

    def child_for(self, value: Scalar) -> int:
        if isinstance(value, str):
            if self.takes_text or is_marker(value):
                return self.missing
            raise not_a_number(self.feature, value)
        return int(value > self.threshold)


class CategoricalSplit(NamedTuple):
    feature: Name
    categories: tuple[tuple[Scalar, ...], ...]  # for each child
    missing: int
    other: int
    first_child: int
    time: TimePart | None = None
    is_ordered: bool = False  # The children's categories, one after another, are in their order.

    @property
    def n_children(self) -> int:
        return len(self.categories)

    def child_for(self, value: Scalar) -> int:
        groups, spellings = self.categories, (value, as_category(value))
        found = (child for v in spellings for child, group in enumerate(groups) if v in group)
        return next(found, self.other)


Split = NumericSplit | CategoricalSplit
Nodes = Sequence[Split | None]


def in_context(split: Split, schema: Schema) -> Split:
    """A split, with what the schema knows of its feature's time or order."""
    if time := find_part(split.feature, schema.zones):
        return split._replace(time=time)
    if isinstance(split, NumericSplit) and (order := schema.orders.get(split.feature)):
        categories, n_low = tuple(order), sum(rank <= split.threshold for rank in order.values())
        return split._replace(levels=(categories[:n_low], categories[n_low:]))
    return split


def as_written(split: Split) -> Split:
    """Users see ordered categories, and never their ranks. An unknown one is missing."""
    if not (isinstance(split, NumericSplit) and split.levels):
        return split
    routes = split.missing, split.missing, split.first_child
    return CategoricalSplit(split.feature, split.levels, *routes, is_ordered=True)


def value_for(split: Split, x: Row) -> Scalar | None:
    """The clean value that a split tests."""
    if split.time and (part := split.time.of(find_value(x, split.time.name))) is not None:
        return part
    return clean_value(split.feature, find_value(x, split.feature))


class Structure:
    """An immutable list of nodes: None for a leaf. Children are adjacent and follow parents."""

    def __init__(self, nodes: Sequence[Split | None] = (None,)) -> None:
        self.nodes = tuple(nodes)
        self.splits = {node: split for node, split in enumerate(nodes) if split is not None}
        self._written = {node: as_written(split) for node, split in self.splits.items()}
        self._steps = self._nest()

    @cached_property
    def written(self) -> "Structure":
        if self._written == self.splits:
            return self
        return Structure([self._written.get(node) for node in range(len(self.nodes))])

    @cached_property
    def zones(self) -> dict[Name, Zone]:
        """Those of the times whose parts are tested."""
        return {split.time.name: split.time.zone for split in self.splits.values() if split.time}

    @cached_property
    def as_given(self) -> Features:
        """`features`, with each time whole."""
        own: Features = {n: c for n, c in self.features.items() if not find_part(n, self.zones)}
        return own | dict.fromkeys(self.zones, "time")

    @cached_property
    def leaves(self) -> list[int]:
        return [node for node, split in enumerate(self.nodes) if split is None]

    @cached_property
    def rules(self) -> NDArray[np.int64]:
        """By node: a leaf's number, from 1 in the order in which the tree is read; 0 in a split."""
        numbers = np.zeros(len(self.nodes), np.int64)
        numbers[sorted(self.leaves, key=self.path_to)] = range(1, len(self.leaves) + 1)
        return numbers

    @cached_property
    def leaf_mask(self) -> NDArray[np.bool_]:
        """Whether each node is a leaf, with the shape (n_nodes, 1)."""
        return np.array([[split is None] for split in self.nodes])

    @cached_property
    def most_thresholds(self) -> int:
        """The largest number of distinct thresholds on one feature."""
        tests = {split[:2] for split in self.splits.values() if isinstance(split, NumericSplit)}
        return max(Counter(feature for feature, _ in tests).values(), default=0)

    @cached_property
    def parents(self) -> dict[int, int]:
        return dict(enumerate(self.parent_ids[1:].tolist(), 1))

    @cached_property
    def parent_ids(self) -> NDArray[np.int32]:
        """By node. The root is its own parent."""
        parents = [0] * len(self.nodes)
        for node, split in self.splits.items():
            first, n_children = split.first_child, split.n_children
            parents[first : first + n_children] = [node] * n_children
        return np.array(parents, np.int32)

    @cached_property
    def features(self) -> dict[Name, list[Scalar] | None]:
        """The tested features, each with its named categories, or None if it is numeric."""
        named: dict[Name, dict[Scalar, None] | None] = {}
        for split in self._written.values():
            if isinstance(split, NumericSplit):
                named[split.feature] = None
            else:
                known = named[split.feature] = named.get(split.feature) or {}
                known.update(dict.fromkeys(chain.from_iterable(split.categories)))
        return {name: None if known is None else list(known) for name, known in named.items()}

    @cached_property
    def takes_text(self) -> frozenset[Name]:
        numeric = (split for split in self.splits.values() if isinstance(split, NumericSplit))
        return frozenset(split.feature for split in numeric if split.takes_text)

    @cached_property
    def misspellings(self) -> Misspellings:
        return Misspellings(self.features)

    def size(self, *, is_empty: bool) -> dict[str, int]:
        """The size as River counts it: a lone leaf has height 1, and an empty tree has no node."""
        n_nodes, n_splits = len(self.nodes) * (not is_empty), len(self.splits)
        return {
            "n_nodes": n_nodes,
            "n_branches": n_splits,
            "n_leaves": n_nodes - n_splits,
            "height": len(self.path_to(n_nodes - 1)) if n_nodes else 0,
        }

    def children(self, node: int) -> range:
        split = self.nodes[node]
        if split is None:
            return range(0)
        return range(split.first_child, split.first_child + split.n_children)

    def leaves_under(self, node: int) -> list[int]:
        nodes = [node]
        for each in nodes:
            nodes += self.children(each)
        return [each for each in nodes if each not in self.splits]

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        path = [node]
        while path[-1] in self.parents:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def edge_into(self, node: int) -> tuple[Split, int]:
        """The split above a node other than the root, and the node's place among its children."""
        split = self.splits[self.parents[node]]
        return split, node - split.first_child

    def edges_to(self, node: int) -> list[tuple[Split, int]]:
        """Each split from the root down to a node, with the child taken."""
        return [self.edge_into(step) for step in self.path_to(node)[1:]]

    def leaf_of(self, x: Row, warns: bool = True) -> int:
        feature, kind, threshold, low, high, node = self._steps[0]
        while low is not None:
            value = x.get(feature)
            if type(value) is kind and value == value:
                step = low if value <= threshold else high
            elif kind is None and type(value) in (str, int, bool):
                if (step := low.get(value)) is None:
                    step = high
                    if warns:
                        self.misspellings.warn(feature, value, x)
            elif kind is float and type(value) is int:
                step = low if value <= threshold else high
            else:
                split = self._written[node]
                value = value_for(split, x)
                child = split.missing if value is None else split.child_for(value)
                if warns:
                    self.misspellings.warn(feature, value, x)
                step = self._steps[split.first_child + child]
            feature, kind, threshold, low, high, node = step
        return node  # type: ignore[no-any-return]

    def _nest(self) -> list[Any]:
        """Each node as a tuple that holds its children's, which Python walks fastest.

        A numeric step has its two children. A categorical one has, in their place, a child for
        each category and the child for all others. A leaf has neither.
        """
        steps: list[Any] = [(None, None, None, None, None, node) for node in range(len(self.nodes))]
        for node, split in reversed(self._written.items()):
            children = steps[split.first_child : split.first_child + split.n_children]
            if isinstance(split, NumericSplit):
                steps[node] = (split.feature, float, split.threshold, *children, node)
            else:
                groups = zip(split.categories, children, strict=True)
                lookup = {category: child for group, child in groups for category in group}
                steps[node] = (split.feature, None, None, lookup, children[split.other], node)
        return steps


def joined(nodes: Nodes, grafts: Mapping[int, tuple[Nodes, int]]) -> tuple[Split | None, ...]:
    """A tree in which some nodes give way to subtrees, each given as a node of another tree."""
    queue, whole = [(nodes, 0)], list[Split | None]()
    for source, node in queue:
        own, at = grafts.get(node, (source, node)) if source is nodes else (source, node)
        split = own[at]
        whole.append(split and split._replace(first_child=len(queue)))
        if split:
            queue += [(own, split.first_child + child) for child in range(split.n_children)]
    return tuple(whole)


def as_ranked(structure: Structure) -> Structure:
    """The reverse of `written`, with ranks that serve only to put the tests in order."""

    def ranked(split: Split | None) -> Split | None:
        if not (isinstance(split, CategoricalSplit) and split.is_ordered and split.n_children == 2):
            return split
        threshold = len(split.categories[0]) - 0.5
        return NumericSplit(split.feature, threshold, split.missing, split.first_child)

    return Structure(list(map(ranked, structure.nodes)))


def as_tuples(value: Any) -> Any:
    """JSON has only lists, where names and groups of categories were tuples."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
