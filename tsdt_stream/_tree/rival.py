"""One way to begin a tree, as the search values it."""

from typing import NamedTuple

from tsdt_stream._tree.shape import Split


class Rival(NamedTuple):
    split: Split | None  # None for a lone leaf
    # The Normal posterior of the best tree found under it: accuracy, less the charges.
    mean: float
    std: float
