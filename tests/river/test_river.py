import datetime as dt

import pandas as pd
import pytest
from river import checks, datasets, ensemble, evaluate, metrics, preprocessing

from tests.streams import learnt, signs
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier


def accuracy(stream, model, **options):
    return evaluate.progressive_val_score(stream, model, metrics.Accuracy(), **options).get()


def test_it_passes_all_of_rivers_checks():
    model = TSDTClassifier()
    assert model._unit_test_skips() == set()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    ("stream", "floor"),
    [(datasets.Phishing, 0.89), (datasets.Bananas, 0.87), (datasets.ImageSegments, 0.90)],
)
def test_accuracy_on_rivers_data(stream, floor):
    assert accuracy(stream(), TSDTClassifier(seed=0)) >= floor


def test_delayed_labels():
    assert accuracy(datasets.Phishing(), TSDTClassifier(seed=0), delay=50) > 0.87


def test_weights_in_progressive_validation():
    rows = [({"a": 1}, i % 4 == 0, {"w": 9.0 if i % 4 == 0 else 1.0}) for i in range(400)]
    model = TSDTClassifier(seed=0)
    accuracy(rows, model)
    assert model.predict_proba_one({"a": 1}) == pytest.approx({True: 0.75, False: 0.25}, abs=0.01)


def test_in_a_pipeline():
    assert (
        accuracy(datasets.Phishing(), preprocessing.MinMaxScaler() | TSDTClassifier(seed=0)) > 0.88
    )


def test_in_bagging():
    bag = ensemble.BaggingClassifier(TSDTClassifier(seed=0), n_models=3, seed=0)
    assert accuracy(datasets.Phishing(), bag) > 0.88


@pytest.mark.parametrize("nominal", [None, [], (), ("a",), {"a", "b"}])
def test_a_clone_has_the_parameters_but_no_rows(nominal):
    model = learnt(signs(20), nominal_attributes=nominal, effort=2.0)
    assert model.clone()._get_params() == model._get_params()
    assert model.clone().predict_one({}) is None
    copy = model.clone(include_attributes=True)
    assert copy.to_dict() == model.to_dict()
    assert copy.predict_one({}) == model.predict_one({})


def test_a_moment_is_a_time_whose_parts_are_features():
    times = [dt.datetime(2025, 1, 1) + dt.timedelta(minutes=37 * n) for n in range(1000)]
    stream = [({"t": time}, time.hour < 6) for time in times]
    assert accuracy(stream, TSDTClassifier(seed=0), moment="t", delay=dt.timedelta(hours=3)) > 0.95


def test_a_clone_with_attributes_obeys_its_new_parameters():
    rows = [({"g": n % 2, "a": n % 5}, n % 2) for n in range(200)]
    model = learnt(rows)
    clone = model.clone({"exclude": ["g"]}, include_attributes=True)
    for x, y in rows:
        clone.learn_one(x, y)
    assert (clone.n_leaves, clone.tree.n_seen, model.n_leaves) == (1, 400, 2)
    assert model.clone(include_attributes=True).tree == model.tree
    with pytest.raises(ValueError, match="seed cannot change"):
        model.clone({"seed": 5}, include_attributes=True)
    assert ClassicTSDTClassifier().clone({"seed": 5}, True)._engine.parameters["seed"] == 5


@pytest.mark.parametrize(
    "values", [[1.0, 2.0], ["a", "b"], [dt.datetime(2025, 1, 1, hour) for hour in (3, 9)]]
)
def test_a_tested_column_that_comes_empty_is_named(values):
    X, model = pd.DataFrame({"v": values * 50}), TSDTClassifier(seed=0)
    model.learn_many(X, [0, 1] * 50)
    for empty in (X.mask(X.notna()), X.assign(v=float("nan")), X.assign(v=None)):
        with pytest.warns(UserWarning, match="'v' is missing in every row"):
            model.predict_proba_many(empty)
    model.predict_many(X.shift())
