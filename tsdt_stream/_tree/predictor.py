"""A tree's structure in the schema's columns and codes, for kernels to walk."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.bits import FULL, ONE, Word
from tsdt_stream._core.instructions import lowest_bit
from tsdt_stream._core.jit import Floats, Ints, Records, kernel, record
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.values import Values
from tsdt_stream._tree.structure import NumericSplit, Structure

LEAF = -1
STEP = record(
    [
        ("threshold", np.float64),
        ("column", np.int32),  # LEAF in a leaf
        ("first_child", np.int32),
        ("missing", np.int32),
        # In a categorical split, a stretch of `lookup` gives each code's child. Its first entry
        # is the child for other values, as code 0 is that of the unnamed categories.
        ("lookup_start", np.int32),
        ("n_codes", np.int32),
    ]
)


class Predictor(NamedTuple):
    steps: Records
    lookup: Ints

    @property
    def columns(self) -> Ints:
        """The columns that the tree tests."""
        return np.array(list({*self.steps["column"].tolist()} - {LEAF}), np.int32)


def make_predictor(structure: Structure, schema: Schema) -> Predictor:
    steps = [(0.0, LEAF, 0, 0, 0, 0)] * len(structure.nodes)
    lookup: list[int] = []
    for node, split in structure.splits.items():
        common = (schema.columns[split.feature], split.first_child, split.missing)
        if isinstance(split, NumericSplit):
            steps[node] = (split.threshold, *common, 0, 0)
            continue
        codes = schema.vocabularies[split.feature]
        start = len(lookup)
        steps[node] = (0.0, *common, start, len(codes) + 1)
        lookup += [split.other] * (len(codes) + 1)
        for child, group in enumerate(split.categories):
            for category in group:
                lookup[start + int(codes[category])] = child
    return Predictor(np.array(steps, STEP), np.array(lookup, np.int32))


def route(predictor: Predictor, values: Values) -> Ints:
    """The leaf of each encoded row."""
    leaves = np.empty(len(values), np.int32)
    for place, block in values.blocks(predictor.columns):
        find_leaves(predictor, block, leaves[place])
    return leaves


@kernel
def descend(predictor: Predictor, node: int, row: Floats) -> int:
    """The child of a split that an encoded row goes to."""
    step = predictor.steps[np.uint32(node)]
    value = row[np.uint32(step.column)]
    if math.isnan(value):
        child = step.missing
    elif step.n_codes > 0:
        child = predictor.lookup[step.lookup_start + (int(value) if value < step.n_codes else 0)]
    else:
        child = np.int32(value > step.threshold)
    return int(step.first_child + child)


@kernel
def find_leaf(predictor: Predictor, node: int, row: Floats) -> int:
    while predictor.steps[np.uint32(node)].column != LEAF:
        node = descend(predictor, node, row)
    return node


@kernel
def find_leaves(predictor: Predictor, values: Floats, leaves: Ints) -> None:
    """Rows go down 64 at a time, a level at each pass, so that their steps overlap in the CPU."""
    for position in range(len(values)):
        leaves[position] = 0
    for first in range(0, len(values) if predictor.steps[0].column != LEAF else 0, 64):
        descending = FULL >> Word(max(first + 64 - len(values), 0))
        while descending:
            waiting = descending
            while waiting:
                offset = lowest_bit(waiting)
                row = np.uint32(first + offset)
                leaves[row] = node = descend(predictor, leaves[row], values[row])
                descending ^= Word(predictor.steps[np.uint32(node)].column == LEAF) << Word(offset)
                waiting &= waiting - ONE
