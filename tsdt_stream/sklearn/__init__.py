"""The search as scikit-learn estimators, for tables. This package needs the `sklearn` extra."""

from tsdt_stream._core.errors import require_extra

require_extra(__name__, "sklearn", "sklearn")

from tsdt_stream.sklearn._classifier import SparseTreeClassifier  # noqa: E402
from tsdt_stream.sklearn._regressor import SparseTreeRegressor  # noqa: E402

__all__ = ["SparseTreeClassifier", "SparseTreeRegressor"]

# Pickles name the classes by their public module, which never moves.
SparseTreeClassifier.__module__ = SparseTreeRegressor.__module__ = __name__
