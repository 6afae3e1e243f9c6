"""What scikit-learn's users pass as `X` and `y`, as a frame and an array."""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data import frames
from tsdt_stream._data.scalars import show, suggestion

_MOST_SPARSE_CELLS = 2**28  # A fit holds every cell, in several copies of 8 bytes.


def read_frame(
    estimator: Any, X: Any, names: Sequence[Hashable] | None, tested: Container[Hashable] = ()
) -> nw.DataFrame[Any]:
    """The columns take a fit's `names`, in order. During the fit itself, `names` is None.

    After the fit, a sparse matrix gives only the columns that are `tested`.
    """
    if issparse(X):
        return _read_sparse(estimator, X, names, tested)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        # NumPy would turn a list's numbers into strings, if any of its values is one.
        array = np.array(X, object) if isinstance(X, list | tuple) else X
        X = check_array(array, dtype=None, ensure_all_finite=False, estimator=estimator)
        if X.dtype == object and any(isinstance(value, dict) for value in X.flat):
            raise TypeError("each value in the argument must be a string or a number, not a dict")
        frame = nw.from_native(pd.DataFrame(X, copy=False).infer_objects(), eager_only=True)
    elif not all(frame.shape):
        raise ValueError(f"X has {len(frame)} rows and {frame.shape[1]} columns; give at least one")
    validate_data(estimator, X, skip_check_array=True, reset=names is None)
    if names is None or frame.columns == list(names):
        return frame
    return nw.from_native(frame.to_pandas().set_axis(list(names), axis=1), eager_only=True)


def _read_sparse(
    estimator: Any, X: Any, names: Sequence[Hashable] | None, tested: Container[Hashable]
) -> nw.DataFrame[Any]:
    X = check_array(X, ["csr", "csc"], dtype=None, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, X, skip_check_array=True, reset=names is None)
    n_rows, n_columns = X.shape
    if names is not None:
        places = [place for place, name in enumerate(names) if name in tested]
        X, names = X[:, places], [names[place] for place in places]
    elif n_columns > MAX_FEATURES or n_rows * n_columns > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"X is sparse, with {n_rows:,} rows of {n_columns:,} features, and the limits are "
            f"{MAX_FEATURES:,} features and {_MOST_SPARSE_CELLS:,} cells; use fewer, or pass "
            "categories as they are, since they need no one-hot encoding"
        )
    if X.dtype != bool and X.has_canonical_format and np.isin(X.data, (0, 1)).all():
        X = X.astype(np.int8)
    return nw.from_native(pd.DataFrame(X.toarray(), columns=names, copy=False), eager_only=True)


def read_column(y: Any) -> Any:
    return check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")


def unordered_categories(frame: nw.DataFrame[Any]) -> list[Hashable]:
    coded = {name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)}
    columns = frames.read_frame(frame, coded.__contains__)
    return [name for name in columns if name in coded and not columns[name].levels]


def check_names(parameter: str, named: Iterable[Hashable] | None, columns: Sequence[Any]) -> None:
    for name in named or ():
        if not (name in columns or any(str(name).startswith(f"{outer}.") for outer in columns)):
            cure = suggestion(name, columns)
            if not any(isinstance(column, str) for column in columns):
                cure = "; its columns have no names, so give positions, or pass a frame"
            raise ValueError(f"{parameter} has {show(name)}, which is not a column of X{cure}")


@contextmanager
def as_sklearn_refuses() -> Iterator[None]:
    """In scikit-learn, a value that is neither text nor a number is a `TypeError`."""
    try:
        yield
    except InvalidRowError as error:
        if "has a value of type" not in error.cause:
            raise
        raise TypeError(
            f"each value in the argument must be a string or a number: {error}"
        ) from None
