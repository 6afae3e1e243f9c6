"""Values as people have them: stray text, other spellings, nesting."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from river import feature_extraction

from tests.streams import feed, learnt, signs
from tests.tree.test_code_exports import function_of
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, Tree, TSDTClassifier, TSDTRegressor


def incomes(n_rows, share_unknown=0.0, seed=0):
    rng = random.Random(seed)
    values = [
        "unknown" if rng.random() < share_unknown else rng.uniform(0, 9e4) for _ in range(n_rows)
    ]
    return [
        ({"income": v}, "ask" if v == "unknown" else "yes" if v > 4e4 else "no") for v in values
    ]


def as_frame(rows):
    return pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]


@pytest.mark.parametrize("n_strays", [1, 500])
@pytest.mark.parametrize("share_unknown", [0.02, 0.7])
def test_numbers_outweigh_the_text_that_came_first_and_text_is_still_taken(n_strays, share_unknown):
    rows = incomes(n_strays, 1.0) + incomes(3000, share_unknown)
    model, batched = learnt(rows, detect_drift=False), TSDTClassifier(seed=0, detect_drift=False)
    batched.learn_many(*as_frame(rows))
    assert (model.n_leaves, batched.tree) == (3, model.tree)
    [warning] = model.summary["warnings"]
    assert "'income' holds numbers, and also text, which is learnt as missing" in warning
    later = incomes(200, 0.3, seed=1)
    X, y = as_frame(later)
    model = feed(pickle.loads(pickle.dumps(model)), later)
    tree = Tree.from_dict(model.to_dict())
    for predict in (model.predict_one, tree.predict_one, function_of(tree)):
        assert [predict(x) for x, _ in later] == y
    assert tree.predict_many(X).tolist() == y
    assert "is text (unknown), and so missing" in model.debug_one({"income": "unknown"})
    with pytest.warns(UserWarning, match="'income' has the text '52000'"):
        model.predict_one({"income": "52000"})


def test_a_tree_that_tests_the_old_categories_gives_way():
    model = TSDTRegressor(seed=0)
    for row in range(3000):
        size = ["none", 1, 2][row % 3] if row < 1500 else row * 0.618 % 1 * 3
        model.learn_one(
            {"size": size, "late": row % 2} if row > 1490 else {"size": size},
            float(size != "none" and size > 1.5),
        )
        assert model.predict_one({"size": "none"}) == pytest.approx(0, abs=0.1) or row < 50
    assert [round(model.predict_one({"size": size})) for size in (1.2, 1.8)] == [0, 1]


@pytest.mark.parametrize("how", ["declared", "typed", "classic"])
def test_codes_stay_categories_where_that_was_asked_for(how):
    stores = np.random.default_rng(0).integers(30, size=2000)
    X = pd.DataFrame(
        {"store": pd.Categorical(stores) if how == "typed" else ["web", *stores[1:].tolist()]}
    )
    model = (
        ClassicTSDTClassifier()
        if how == "classic"
        else TSDTClassifier(nominal_attributes=["store"] * (how == "declared"))
    )
    model.learn_many(X[:5], stores[:5] % 2)
    model = pickle.loads(pickle.dumps(model))
    model.learn_many(X[5:].astype(object), stores[5:] % 2)
    assert len(model._engine.features["store"]) >= 30


@pytest.mark.parametrize(
    ("extra", "parameters", "warning"),
    [
        ([{"k": 1}, {"k": "1"}], {}, "'k' holds both '1' and 1"),
        ([{"k": True}, {"k": "true"}], {}, "'k' holds both 'true' and True"),
        ([{"k": 1}, {"k": 2}], {}, "'k' holds numbers, and also text such as 'x'"),
        ([{"K": "x"}], {}, "'K' looks like 'k'"),
        ([], {"nominal_attributes": ["kk"]}, "nominal_attributes has 'kk'.*did you mean 'k'"),
    ],
)
def test_what_cannot_mean_the_same_is_named_in_learning(extra, parameters, warning):
    rows = [(x | {"k": "x"}, y) for x, y in signs(200)] + [(x, True) for x in extra]
    with pytest.warns(UserWarning, match=warning):
        TSDTClassifier(**parameters).learn_many(*as_frame(rows))


@pytest.mark.parametrize(
    ("learnt_as", "x", "warning"),
    [
        ([1.0, 2.0], {"Plan_Type": 1.0}, "'plan type'.*'Plan_Type'|'Plan_Type'.*'plan type'"),
        ([True, False], {"plan type": "True"}, "'plan type' has 'True'.*knows True"),
        (["1", "2"], {"plan type": 2}, "'plan type' has 2.*knows '2'"),
        (["free", "pro"], {"plan type": "Pro "}, "'plan type' has 'Pro '.*knows 'pro'"),
    ],
)
def test_what_cannot_mean_the_same_is_named_in_prediction(learnt_as, x, warning):
    model = learnt([({"plan type": value}, at) for at, value in enumerate(learnt_as)] * 40)
    with pytest.warns(UserWarning, match=warning):
        model.predict_many(pd.DataFrame([x]))
    with pytest.warns(UserWarning, match=warning):
        model.predict_one(x)


def test_zeros_in_place_of_absent_words_get_a_warning():
    rng, words = random.Random(0), ["cash", "lunch", "home", "today", "late"]
    texts = [" ".join(rng.sample(words, 2)) for _ in range(400)]
    model = feature_extraction.BagOfWords() | TSDTClassifier(seed=0)
    for text in texts:
        model.learn_one(text, "cash" in text)
    with pytest.warns(UserWarning, match="'cash' is 0 in this frame"):
        model.predict_many(pd.Series(texts))


def test_free_text_gets_a_warning_and_no_rule():
    rng, words = (
        random.Random(0),
        ["win", "prize", "cash", "lunch", "home", "today", "late", "call", "free", "soon"],
    )
    texts = [" ".join(rng.choices(words, k=rng.randint(2, 12))) for _ in range(2000)]
    model = TSDTClassifier(seed=0)
    for text in texts:
        model.learn_one({"message": text}, "win" in text)
        assert model.n_leaves == 1 or model.summary["n_seen"] < 100
    assert "'message' looks like free text" in model.summary["warnings"][0]


def test_nested_values_are_features_by_every_way_in():
    rows = [({"user": {"plan": {"months": x["a"]}, "name": "secret"}}, y) for x, y in signs(300)]
    model = learnt(rows, exclude=["user.name"])
    flat = learnt(
        [({"user.plan.months": x["a"], "user.name": ""}, y) for x, y in signs(300)],
        exclude=["user.name"],
    )
    assert pickle.dumps(model) == pickle.dumps(flat)
    for predict in (model.predict_one, function_of(model)):
        assert [predict(x) for x, _ in rows] == [y for _, y in rows]


def test_nesting_has_a_limit_and_a_name_comes_once():
    model, endless = TSDTClassifier(), {}
    endless["again"] = endless
    with pytest.raises(InvalidRowError, match="nested over 16 deep"):
        model.learn_one(endless, 1)
    with pytest.raises(InvalidRowError, match=r"'a\.b' is given twice"):
        model.learn_one({"a": {"b": 1}, "a.b": 2}, 1)


@pytest.mark.parametrize("kind", [TSDTClassifier, TSDTRegressor, ClassicTSDTClassifier])
def test_a_parameter_that_would_have_no_effect_is_not_set(kind):
    model = kind(split_penalty=0.01)
    with pytest.raises(AttributeError, match=r"split_penalty.*clone"):
        model.split_penalty = 0.2
    assert model.split_penalty == 0.01
