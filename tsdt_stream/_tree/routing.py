"""A tree's structure in the encoder's columns and codes, for kernels to walk."""

import math
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._bits import FULL, ONE, Word, lowest_bit
from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.frames import Features
from tsdt_stream._jit import Floats, Ints, Records, kernel
from tsdt_stream._tree.shape import NumericSplit, Shape

_BLOCK_CELLS = 2**18
LEAF = -1
STEP = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.int32),  # LEAF in a leaf
        ("first_child", np.int32),
        ("missing", np.int32),
        # In a categorical split, a stretch of `lookup` gives each code's child. Its first entry
        # is the child for other values, as code 0 is that of the unnamed categories.
        ("lookup_start", np.int32),
        ("n_codes", np.int32),
    ],
    align=True,
)


class Router(NamedTuple):
    steps: Records
    lookup: Ints


def make_router(shape: Shape, encoder: Encoder) -> Router:
    steps = [(0.0, LEAF, 0, 0, 0, 0)] * len(shape.nodes)
    lookup: list[int] = []
    for node, split in shape.splits.items():
        common = (encoder.columns[split.feature], split.first_child, split.missing)
        if isinstance(split, NumericSplit):
            steps[node] = (split.threshold, *common, 0, 0)
            continue
        codes = encoder.vocabularies[split.feature]
        start = len(lookup)
        steps[node] = (0.0, *common, start, len(codes) + 1)
        lookup += [split.other] * (len(codes) + 1)
        for child, group in enumerate(split.categories):
            for category in group:
                lookup[start + int(codes[category])] = child
    return Router(np.array(steps, STEP), np.array(lookup, np.int32))


def route_frame(frame: nw.DataFrame[Any], shape: Shape, encoder: Encoder) -> Ints:
    """The leaf of each row. Only the columns that the tree tests are read."""
    tested = {split.feature for split in shape.splits.values()}
    features = Features(frame, encoder, [name for name in frame.columns if name in tested])
    router, leaves = make_router(shape, encoder), np.empty(len(frame), np.int32)
    block = _BLOCK_CELLS // (1 + len(encoder.columns))
    for start in range(0, len(frame), block):
        stop = min(start + block, len(frame))
        leaves[start:stop] = route(router, features.encode(start, stop).copy("C"))
    return leaves


def route(router: Router, values: Floats) -> Ints:
    """The leaf of each encoded row."""
    leaves = np.empty(len(values), np.int32)
    find_leaves(router, values, leaves)
    return leaves


@kernel
def descend(router: Router, node: int, row: Floats) -> int:
    """The child of a split that an encoded row goes to."""
    step = router.steps[np.uint32(node)]
    value = row[np.uint32(step.column)]
    if math.isnan(value):
        child = step.missing
    elif step.n_codes > 0:
        child = router.lookup[step.lookup_start + (int(value) if value < step.n_codes else 0)]
    else:
        child = np.int32(value > step.threshold)
    return int(step.first_child + child)


@kernel
def find_leaf(router: Router, node: int, row: Floats) -> int:
    while router.steps[np.uint32(node)].column != LEAF:
        node = descend(router, node, row)
    return node


@kernel
def find_leaves(router: Router, values: Floats, leaves: Ints) -> None:
    """Rows go down 64 at a time, a level at each pass, so that their steps overlap in the CPU."""
    for position in range(len(values)):
        leaves[position] = 0
    for first in range(0, len(values) if router.steps[0].column != LEAF else 0, 64):
        descending = FULL >> Word(max(first + 64 - len(values), 0))
        while descending:
            waiting = descending
            while waiting:
                offset = lowest_bit(waiting)
                row = np.uint32(first + offset)
                leaves[row] = node = descend(router, leaves[row], values[row])
                descending ^= Word(router.steps[np.uint32(node)].column == LEAF) << Word(offset)
                waiting &= waiting - ONE
