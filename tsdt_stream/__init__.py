"""Small, accurate decision trees for data streams, found by Thompson sampling."""

from tsdt_stream._classifier import TSDTClassifier
from tsdt_stream._errors import InvalidRowError, ModelFileError

__all__ = ["InvalidRowError", "ModelFileError", "TSDTClassifier"]

# Pickles and tracebacks name these by their public place, which never moves.
InvalidRowError.__module__ = ModelFileError.__module__ = TSDTClassifier.__module__ = __name__
