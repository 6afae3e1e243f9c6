import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.streams import learnt, mixed
from tsdt_stream import TSDTClassifier

ROWS = mixed(800)
COLUMNS = {
    name: [x.get(name) for x, _ in ROWS] for name in ("age", "visits", "plan", "mobile", "spend")
}
LABELS = [y for _, y in ROWS]
BACKENDS = [
    (pd.DataFrame, pd.Series),
    (pl.DataFrame, pl.Series),
    (pa.table, lambda y: pa.chunked_array([y])),
]


@pytest.mark.parametrize(("make_frame", "make_series"), BACKENDS)
def test_frames_predict_as_rows_do(make_frame, make_series):
    frame, model = make_frame(COLUMNS), TSDTClassifier(seed=0)
    model.learn_many(frame, make_series(LABELS))
    predictions, proba = model.predict_many(frame), model.predict_proba_many(frame)
    assert (type(predictions), type(proba)) == (type(make_series(LABELS)), type(frame))
    assert np.asarray(predictions).tolist() == [model.predict_one(x) for x, _ in ROWS]
    for label in set(LABELS):
        assert np.asarray(proba[label]).tolist() == [
            model.predict_proba_one(x)[label] for x, _ in ROWS
        ]


def test_the_index_and_the_type_of_labels_are_kept():
    frame, model = pd.DataFrame({"a": [1, 2, 3]}, index=list("xyz")), TSDTClassifier()
    model.learn_many(frame, pd.Series([False] * 3))
    assert model.to_dict()["classes"][0] is False
    assert model.predict_many(frame).to_dict() == dict.fromkeys("xyz", False)
    assert model.predict_proba_many(frame).to_dict() == {False: dict.fromkeys("xyz", 1.0)}


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_nullable_and_categorical_columns(backend):
    frame = pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend=backend).astype({"plan": "category"})
    model = TSDTClassifier(seed=0)
    model.learn_many(frame, pd.Series(LABELS, dtype="category"))
    assert model.to_dict() == learnt(ROWS).to_dict()


def test_weights_in_a_batch_are_those_of_single_rows():
    weights = np.random.default_rng(0).integers(0, 4, len(ROWS))
    batched, single = TSDTClassifier(seed=0), TSDTClassifier(seed=0)
    batched.learn_many(pd.DataFrame(COLUMNS), LABELS, w=pd.Series(weights))
    for (x, y), w in zip(ROWS, weights, strict=True):
        single.learn_one(x, y, w=w)
    assert batched.to_dict() == single.to_dict()


@pytest.mark.parametrize(("make_frame", "_"), BACKENDS)
def test_an_empty_model_and_an_empty_frame(make_frame, _):
    model = TSDTClassifier()
    model.learn_many(make_frame({"a": []}), [])
    assert np.asarray(model.predict_many(make_frame({"a": [1, 2]}))).shape == (2,)
    assert model.predict_proba_many(make_frame({"a": [1, 2]})).shape[1] == 0
    assert len(learnt(ROWS).predict_many(make_frame({"age": []}))) == 0


def test_absent_columns_are_missing_values():
    model = learnt(ROWS)
    with pytest.warns(UserWarning, match="the frame has no column"):
        assert model.predict_many(pd.DataFrame({"other": [1]})).tolist() == [model.predict_one({})]


def test_classes_of_mixed_types_fit_a_strict_series_or_say_why_not():
    X = pl.DataFrame({"a": [0, 1] * 20})
    model = learnt(({"a": a}, 2.5 if a else 0) for a in X["a"])
    assert model.predict_many(X).to_list() == [0, 2.5] * 20
    model.learn_one({}, "text")
    with pytest.raises(TypeError, match="mix strings and numbers"):
        model.predict_many(X)


@pytest.mark.parametrize("kind", ["bool", "int8", "uint64", "Int64", "boolean"])
@pytest.mark.parametrize("nominal", [None, ["a"], ["a", "b"]])
def test_a_frame_of_one_kind_is_learnt_as_its_rows_are(kind, nominal):
    X = pd.DataFrame({"a": [0, 0, 1, 0, 1] * 40, "b": [1] * 100 + [0, 1] * 50}).astype(kind)
    if kind in ("Int64", "boolean"):
        X.loc[7, "b"] = pd.NA
    y = [row % 5 == 2 for row in range(len(X))]
    model = learnt([], nominal_attributes=nominal)
    model.learn_many(X, y)
    by_row = learnt(zip(X.to_dict("records"), y, strict=True), nominal_attributes=nominal)
    assert model.__getstate__() == by_row.__getstate__()
