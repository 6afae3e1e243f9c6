"""Sets of a feature's values, as masks of examples: one for each group that splits tell apart."""

import math
from collections import defaultdict
from typing import Any

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.structure import NumericSplit, Split, Structure

# The first bit is a missing value. A numeric feature's second is minus infinity, which goes with
# the missing where a split only sets those apart.
_MISSING, UNORDERED = 0b1, 0b11
_UNLISTED = object()  # a category that no split names


def child_masks(*structures: Structure) -> list[dict[int, list[int]]]:
    """By tree and split, the examples that go to each child. All the trees share the examples."""
    examples: dict[Name, dict[Any, None]] = defaultdict(dict)
    for structure in structures:
        for name, categories in structure.features.items():
            values = [-math.inf, math.inf] if categories is None else [_UNLISTED, *categories]
            examples[name] |= dict.fromkeys(values)
        for split in structure.splits.values():
            if isinstance(split, NumericSplit) and split.threshold > -LARGEST:
                examples[split.feature][split.threshold] = None
    return [
        {node: _masks(split, examples[split.feature]) for node, split in structure.splits.items()}
        for structure in structures
    ]


def _masks(split: Split, examples: dict[Any, None]) -> list[int]:
    masks, is_numeric = [0] * split.n_children, isinstance(split, NumericSplit)
    masks[split.missing] = _MISSING
    for position, value in enumerate(examples, 1):
        # A feature that is numeric in one tree may have categories in another.
        is_text = is_numeric and (value is _UNLISTED or type(value) is str)
        masks[split.missing if is_text else split.child_for(value)] |= 1 << position
    return masks
