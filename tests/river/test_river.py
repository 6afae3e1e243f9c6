import pytest
from river import checks, datasets, ensemble, evaluate, metrics, preprocessing

from tests.streams import learnt, signs
from tsdt_stream import TSDTClassifier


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
