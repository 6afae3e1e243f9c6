"""Small, accurate decision trees for data streams, found by Thompson sampling."""

from tsdt_stream._core.errors import InvalidRowError, ModelFileError
from tsdt_stream._river.classic import ClassicTSDTClassifier
from tsdt_stream._river.classifier import TSDTClassifier
from tsdt_stream._river.regressor import TSDTRegressor
from tsdt_stream._tree.tree import Tree

__all__ = [
    "ClassicTSDTClassifier",
    "InvalidRowError",
    "ModelFileError",
    "TSDTClassifier",
    "TSDTRegressor",
    "Tree",
]

# Pickles and tracebacks name these by their public place, which never moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
