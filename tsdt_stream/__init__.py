"""Small, accurate decision trees for data streams, found by Thompson sampling."""

from importlib import import_module
from typing import TYPE_CHECKING

from tsdt_stream._core.errors import InvalidRowError, ModelFileError

if TYPE_CHECKING:
    from tsdt_stream._river.classic import ClassicTSDTClassifier
    from tsdt_stream._river.classifier import TSDTClassifier
    from tsdt_stream._river.regressor import TSDTRegressor
    from tsdt_stream._tree.tree import Tree
else:
    # Each is imported when it is first asked for, so that scoring a tree loads no learner.
    _HOMES = {
        "ClassicTSDTClassifier": "_river.classic",
        "TSDTClassifier": "_river.classifier",
        "TSDTRegressor": "_river.regressor",
        "Tree": "_tree.tree",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "ClassicTSDTClassifier",
    "InvalidRowError",
    "ModelFileError",
    "TSDTClassifier",
    "TSDTRegressor",
    "Tree",
]
