import numpy as np
import pandas as pd
import pytest
from river import datasets

from tests.streams import fitted, learnt, mixed, signs, uniform

pytestmark = pytest.mark.filterwarnings("error")

X, CHANCE = uniform(3000)
Y = (X.a > 0.5) != (CHANCE < 0.1)


@pytest.mark.parametrize(
    ("features", "labels", "parameters", "sentence"),
    [
        (X, CHANCE < 0.05, {}, "never predicts True; it has found no split"),
        (X, 0.3 * (X.a > 0.8) > CHANCE, {}, "never predicts True; rank rows"),
        (
            X,
            0.1 + 0.3 * X.a > CHANCE,
            {"objective": "accuracy"},
            "never predicts True; .* set objective to log_loss",
        ),
        (X, X.a < 2, {}, "the rows held all have the label True"),
        (X, np.where(Y, "Yes", np.where(X.b > 0.5, "yes", "no")), {}, "as two classes"),
        (X.assign(row=range(3000)), Y, {}, "'row' looks like an id"),
        (X.assign(refund=np.where(Y, "paid", "none")), Y, {}, "'refund' .* may be a leak"),
        (X.assign(refund=Y * 9 + CHANCE), Y, {}, "'refund' .* may be a leak"),
        (X, Y, {"class_costs": {"ture": 5}}, "class_costs has 'ture'"),
        (X, Y, {"max_size": 0.25}, "met its limit max_size, .* raise max_size"),
    ],
)
def test_python_and_the_summary_give_the_same_sentence(features, labels, parameters, sentence):
    with pytest.warns(UserWarning, match=sentence) as caught:
        model = fitted(features, labels, **parameters)
    assert [str(each.message) for each in caught] == model.summary["warnings"]
    assert caught[0].filename.endswith("streams.py")


def test_customers_who_come_back_are_no_ids():
    X, chance = uniform(12_000)
    with pytest.warns(UserWarning, match="max_categories"):
        model = fitted(X.assign(customer=[f"c{5000 * n:.0f}" for n in chance]), X.a > 0.5)
    assert len(model.summary["warnings"]) == 1


def test_a_stream_of_single_rows_warns_once():
    with pytest.warns(UserWarning, match="never predicts") as caught:
        learnt(zip(X.to_dict("records"), (CHANCE < 0.05).tolist(), strict=True))
    assert len(caught) == 1


def test_too_many_steps_in_one_feature_name_the_limit():
    X, _ = uniform(8000)
    with pytest.warns(UserWarning, match="max_thresholds|never predicts"):
        model = fitted(X[["a"]], (100 * X.a).astype(int))
    assert "its limit max_thresholds" in model.summary["warnings"][-1]


@pytest.mark.parametrize(
    "rows", [signs(3000), mixed(3000)[:2000], datasets.Phishing(), datasets.Bananas()]
)
def test_a_healthy_model_has_none(rows):
    assert learnt(rows).summary["warnings"] == []


def test_a_warning_goes_once_refine_has_mended_its_cause():
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(3000, 4)), columns=[*"abcd"])
    with pytest.warns(UserWarning, match="never predicts"):
        model = fitted(bits, bits.sum(axis=1) % 2, effort=0, objective="log_loss")
    model.refine(10)
    assert (model.n_leaves, model.summary["warnings"]) == (16, [])
