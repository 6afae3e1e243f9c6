"""Categories whose column gives them an order are split by it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tsdt_stream import InvalidRowError, Tree, TSDTClassifier
from tsdt_stream.sklearn import SparseTreeClassifier

GRADES = ["none", "low", "mid", "high", "severe", "critical"]


def grades(values, levels=GRADES):
    return pd.DataFrame({"grade": pd.Categorical(values, levels, ordered=True)})


X = grades(np.random.default_rng(0).choice(GRADES[:-1], 600))
Y = (X.grade >= "high").tolist()


def learnt(frame=X, **parameters):
    model = TSDTClassifier(seed=0, **parameters)
    model.learn_many(frame, Y)
    return model


def test_an_unseen_category_takes_its_place_in_the_order():
    model, fitted = learnt(), SparseTreeClassifier(monotone={"grade": 1}).fit(X, Y).tree_
    for tree in (model, fitted, pickle.loads(pickle.dumps(model)), Tree.from_dict(model.to_dict())):
        expected = [False] * 3 + [True] * 3
        assert [tree.predict_one({"grade": grade}) for grade in GRADES] == expected
        assert tree.predict_many(pd.DataFrame({"grade": GRADES})).tolist() == expected
        assert "grade ≥ high" in tree.export("rules")
        assert tree.to_dict()["format"] == 1


def test_each_kind_of_frame_gives_one_tree():
    enum = pl.DataFrame({"grade": X.grade.tolist()}, {"grade": pl.Enum(GRADES)})
    assert learnt(enum).to_dict() == learnt(pa.table(X)).to_dict() == learnt().to_dict()


def test_monotone_follows_the_order():
    assert learnt(monotone={"grade": -1}).to_dict()["n_leaves"] == 1


def test_a_nominal_feature_has_no_order():
    assert "ordered" not in learnt(nominal_attributes=["grade"]).to_dict()["root"]


def test_numbers_keep_their_column_s_order():
    codes = grades(
        X.grade.map(dict(zip(GRADES, [5, 1, 9, 2, 7, 0], strict=True))), [5, 1, 9, 2, 7, 0]
    )
    model = learnt(codes)
    model.learn_one({"grade": 9}, False)
    assert model.to_dict()["root"]["categories"] == [[5, 1, 9], [2, 7, 0]]


def test_a_new_category_needs_its_place():
    model = learnt()
    with pytest.raises(InvalidRowError, match="ordered categories"):
        model.learn_one({"grade": "dire"}, True)
    model.learn_many(grades(["dire"] * 600, [*GRADES[:4], "dire", *GRADES[4:]]), [True] * 600)
    assert model.to_dict()["root"]["categories"][1] == ["high", "dire", "severe", "critical"]


def test_a_category_is_the_same_in_any_width_of_number():
    doses = np.tile([0.1, 0.2, 0.3], 200)
    model = TSDTClassifier(nominal_attributes=["dose"])
    model.learn_many(pd.DataFrame({"dose": doses.astype(np.float32)}), doses == 0.2)
    for dose in (0.2, np.float32(0.2)):
        assert model.predict_one({"dose": dose})
        assert model.predict_many(pd.DataFrame({"dose": np.array([dose])}))[0]
    assert [0.2] in model.to_dict()["root"]["categories"]
