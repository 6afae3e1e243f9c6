import math
import pickle

import numpy as np
import pandas as pd
import pytest

from tests.streams import learnt, signs
from tsdt_stream import InvalidRowError, TSDTClassifier


@pytest.fixture
def model():
    """Checks afterwards that the model is unchanged, and learns the next good row."""
    model = learnt(signs(50))
    yield model
    model.learn_one(*signs(51)[-1])
    assert pickle.dumps(model) == pickle.dumps(learnt(signs(51)))


@pytest.mark.parametrize(
    ("x", "y", "w", "message"),
    [
        ({"new": 1, "a": "high"}, True, 1.0, "feature 'a' is numeric, but got 'high'"),
        ({"a": "1.5"}, True, 1.0, "feature 'a' is numeric"),
        ({"a": 1.0, "tags": [1, 2]}, "new", 1.0, "feature 'tags' has a value of type list"),
        ({"a": np.zeros(2)}, True, 1.0, "feature 'a' has a value of type ndarray"),
        ({"raw": b"a"}, True, 1.0, "feature 'raw' has a value of type bytes"),
        ({"a": 10**400}, True, 1.0, "feature 'a' has a number too large"),
        ({None: 1}, True, 1.0, "a feature's name"),
        ([1.0], True, 1.0, "x must be a dict"),
        ({"new": 1}, None, 1.0, "label y is missing"),
        ({"a": 1.0}, math.nan, 1.0, "label y is missing"),
        ({"a": 1.0}, [True], 1.0, "label y must be"),
        ({"a": 1.0}, True, -1.0, "weight w"),
        ({"a": 1.0}, True, math.nan, "weight w"),
        ({"a": 1.0}, True, "1", "weight w"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(model, x, y, w, message):
    with pytest.raises(InvalidRowError, match=message):
        model.learn_one(x, y, w=w)


@pytest.mark.parametrize(
    ("columns", "y", "w", "message"),
    [
        ({"a": [0.5, 0.5, "high"]}, [1, 2, 3], 1, "row 2: feature 'a' is numeric"),
        ({"new": [1, "two", 3]}, [1, 2, 3], 1, "row 1: feature 'new' is numeric"),
        ({"new": [1, 2, 3]}, ["p", None, "q"], 1, "row 1: the label y is missing"),
        ({"new": [1, 2, 3]}, np.array([1, 2, np.nan]), 1, "row 2: the label y is missing"),
        ({"new": [1, 2, 3]}, np.arange(3).astype("M8[ns]"), 1, "row 0: the label y must be"),
        ({"new": [1, 2, 3]}, [1, 2, 3], [1, -1, 1], "row 1: the weight"),
        ({"new": [1, 2, 3]}, [1, 2], 1, "X has 3 rows, but y has 2"),
        ({"a": np.zeros(5000)}, np.arange(5000.0), 1, "one class too many"),
    ],
)
def test_a_bad_frame_is_refused_whole(model, columns, y, w, message):
    with pytest.raises(ValueError, match=message):
        model.learn_many(pd.DataFrame(columns), y, w=w)


def test_only_frames_are_batches(model):
    with pytest.raises(TypeError, match="pandas, polars or pyarrow"):
        model.learn_many(np.zeros((2, 1)), [0, 1])


def test_a_prediction_names_a_value_that_it_cannot_test(model):
    for predict in (model.predict_one, model.predict_proba_one, model.debug_one):
        with pytest.raises(InvalidRowError, match="feature 'a' is numeric"):
            predict({"a": "high"})


@pytest.mark.parametrize(
    "parameter",
    [
        {"split_penalty": -0.1},
        {"caution": math.nan},
        {"effort": "1"},
        {"window_size": 1.5},
        {"max_depth": -1},
        {"max_size": 0},
        {"detect_drift": "no"},
        {"seed": 0.5},
        {"nominal_attributes": "zip"},
    ],
)
def test_a_bad_parameter_is_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        TSDTClassifier(**parameter)


def test_errors_cross_process_boundaries():
    error = pickle.loads(pickle.dumps(InvalidRowError("bad", 3)))
    assert (str(error), error.position) == ("row 3: bad", 3)
