"""The search as a scikit-learn estimator, for tables. It needs the `sklearn` extra."""

from tsdt_stream._core.errors import require_extra

require_extra("sklearn", "sklearn")

from tsdt_stream.sklearn._classifier import SparseTreeClassifier  # noqa: E402

__all__ = ["SparseTreeClassifier"]

# Pickles name it by its public place, which never moves.
SparseTreeClassifier.__module__ = __name__
