"""Each kind of column that pandas, polars and Arrow have, against the same values in dicts."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tsdt_stream import InvalidRowError, TSDTClassifier, TSDTRegressor

INTEGERS, FLOATS, TEXTS, FLAGS = [3, 0, 100], [0.5, -2.0, 8.0], ["b", "", "é"], [True, False, True]
DECIMALS, CODES = [Decimal("0.10"), Decimal("2.00"), Decimal("-1.25")], [501, 7, 30]
WIDTHS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ARROW = [
    *((getattr(pa, width)(), INTEGERS) for width in WIDTHS),
    *((kind, FLOATS) for kind in (pa.float16(), pa.float32(), pa.float64())),
    *((kind, TEXTS) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    *((kind(9, 2), DECIMALS) for kind in (pa.decimal128, pa.decimal256)),
    (pa.bool_(), FLAGS),
    (pa.dictionary(pa.int8(), pa.string()), TEXTS),
    (pa.dictionary(pa.uint32(), pa.string()), TEXTS),
    (pa.dictionary(pa.int32(), pa.int64()), CODES),
    (pa.run_end_encoded(pa.int32(), pa.string()), TEXTS),
]
POLARS = [
    *((getattr(pl, w.title().replace("Uint", "UInt")), INTEGERS) for w in [*WIDTHS, "int128"]),
    *((kind, FLOATS) for kind in (pl.Float32, pl.Float64, pl.Object)),
    *((kind, TEXTS) for kind in (pl.String, pl.Categorical)),
    (pl.Boolean, FLAGS),
    (pl.Decimal(9, 2), DECIMALS),
]
PANDAS = [
    *((width.title().replace("Uint", "UInt"), INTEGERS) for width in WIDTHS),
    *((kind, FLOATS) for kind in ("float16", "float32", "float64", "Float32", "Float64", object)),
    *((kind, TEXTS) for kind in ("string[python]", "string[pyarrow]", "category", object)),
    *((kind, FLAGS) for kind in ("boolean", "category", object)),
    (pd.SparseDtype(float, 0.5), FLOATS),
    (object, DECIMALS),
    ("category", CODES),
]


def from_arrow(values, kind):
    if kind == pa.float16():
        return pa.chunked_array([pa.array(values, pa.float32()).cast(kind)])
    # Each chunk has a dictionary of its own, and the second starts within its buffer.
    return pa.chunked_array(
        [pa.array(values[:7], kind), pa.array(values[::-1] + values[7:], kind)[len(values) :]]
    )


def from_pandas_arrow(values, kind):
    return pd.Series(pd.arrays.ArrowExtensionArray(from_arrow(values, kind)))


BACKENDS = {
    "arrow": (ARROW, from_arrow, pa.table),
    "pandas on arrow": (ARROW, from_pandas_arrow, pd.DataFrame),
    "polars": (POLARS, lambda values, kind: pl.Series(values, dtype=kind), pl.DataFrame),
    "pandas": (PANDAS, lambda values, kind: pd.Series(values, dtype=kind), pd.DataFrame),
}
EVERY_COLUMN = pytest.mark.parametrize(
    ("make", "as_frame", "kind", "distinct"),
    [
        pytest.param(make, as_frame, kind, distinct, id=f"{name}-{kind}-{distinct[0]}")
        for name, (kinds, make, as_frame) in BACKENDS.items()
        for kind, distinct in kinds
    ],
)


def by_row(kind, xs, ys, **parameters):
    model = kind(seed=0, effort=0, **parameters)
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
    return model


@EVERY_COLUMN
def test_a_column_of_features_means_what_its_values_do(make, as_frame, kind, distinct):
    for gap in ([], [None]):
        values = [*distinct, *gap] * 12
        xs, ys = [{"a": v, "b": v} for v in values], list(map(repr, values))
        frame, model = (
            as_frame({name: make(values, kind) for name in "ab"}),
            TSDTClassifier(seed=0, effort=0),
        )
        model.learn_many(frame, ys)
        expected = by_row(
            TSDTClassifier, xs, ys, nominal_attributes=["a", "b"] * (distinct is CODES)
        )
        assert model.to_dict() == expected.to_dict()
        assert np.asarray(model.predict_many(frame)).tolist() == ys


@EVERY_COLUMN
def test_a_column_of_labels_means_what_its_values_do(make, as_frame, kind, distinct):
    xs, frame = [{"a": at % 3} for at in range(24)], as_frame({"a": [0, 1, 2] * 8})
    is_numeric = not isinstance(distinct[0], str | bool)
    for learner in (TSDTClassifier, TSDTRegressor)[: 1 + is_numeric]:
        model = learner(seed=0, effort=0)
        with pytest.raises(InvalidRowError, match=r"row 23: the (label|target) y is missing"):
            model.learn_many(frame, make([*(distinct * 8)[:-1], None], kind))
        model.learn_many(frame, make(distinct * 8, kind))
        assert repr(model.to_dict()) == repr(by_row(learner, xs, distinct * 8).to_dict())


@pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "value",
    [b"a", [1]],
    ids=repr,
)
def test_what_a_dict_may_not_hold_is_refused_in_a_frame_too(as_frame, value):
    model = TSDTClassifier()
    with pytest.raises(InvalidRowError, match="feature 'a' has a value of type"):
        model.learn_one({"a": value}, 1)
    with pytest.raises(InvalidRowError, match="row 1: feature 'a' has a value of type"):
        model.learn_many(as_frame({"a": [None, value]}), [0, 1])


@pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_structs_and_columns_of_nulls_mean_what_their_dicts_do(as_frame):
    users = [
        {"age": 20, "home": {"city": "Nice"}},
        {"age": None, "home": {"city": "Bern"}},
        None,
    ] * 20
    users[2::6] = [{"age": 60, "home": None}] * 10
    xs, ys = [{"user": user, "nothing": None} for user in users], list(map(repr, users))
    frame, model = (
        as_frame({"user": users, "nothing": [None] * 60}),
        TSDTClassifier(seed=0, effort=0),
    )
    model.learn_many(frame, ys)
    assert model.to_dict() == by_row(TSDTClassifier, xs, ys).to_dict()
    assert np.asarray(model.predict_many(frame)).tolist() == list(map(model.predict_one, xs)) == ys
