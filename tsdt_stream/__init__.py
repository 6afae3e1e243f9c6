"""Small, accurate decision trees for data streams, found by Thompson sampling."""

from tsdt_stream._classic.classifier import ClassicTSDTClassifier
from tsdt_stream._classifier import TSDTClassifier
from tsdt_stream._errors import InvalidRowError, ModelFileError

__all__ = ["ClassicTSDTClassifier", "InvalidRowError", "ModelFileError", "TSDTClassifier"]

# Pickles and tracebacks name these by their public place, which never moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
