import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import rentals
from tsdt_stream import Tree, TSDTRegressor

X, Y = rentals(1500)
ROWS = list(zip(X.to_dict("records"), (1e9 + Y).tolist(), strict=True))
SCORES = {"mae": mean_absolute_error, "rmse": root_mean_squared_error, "r2": r2_score}


@pytest.fixture
def client(start):
    client = start()
    assert client.put(MODEL, json={"task": "regression"}).status_code == 201
    return client


def test_it_learns_as_the_library_does_and_scores_itself_beside_the_running_mean(client):
    for start in range(0, len(ROWS), 211):
        post(client, "events", as_events(ROWS[start : start + 211]))
    model, predictions = TSDTRegressor(seed=0), []
    for x, y in ROWS:
        predictions.append(model.predict_one(x) - 1e9)
        model.learn_one(x, y)
    description, tree, metrics, history = state(client)
    assert tree == model.to_dict()
    means = np.cumsum(Y)[:-1] / np.arange(1, len(Y))
    for part, n in (("overall", len(Y) - 1), ("recent", 1000)):
        expected = {name: score(Y[-n:], predictions[-n:]) for name, score in SCORES.items()}
        expected |= {
            f"{name}_baseline": score(Y[-n:], means[-n:]) for name, score in SCORES.items()
        }
        assert metrics[part] == pytest.approx({"n": n, **expected}, abs=1e-5)
    assert (description["r2"], description["accuracy"]) == (metrics["overall"]["r2"], None)
    assert 'tsdt_model_r2{model="m"}' in client.get("/metrics").text
    earlier = client.get(f"{MODEL}/tree", params={"version": history[0]["version"]})
    assert Tree.from_dict(earlier.text).task == "regression"
    answer = post(client, "predict", {"x": ROWS[0][0]})
    assert answer.keys() == {"prediction", "std", "n_rows", "rule", "path", "version"}
    assert answer["prediction"] == model.predict_one(ROWS[0][0])


def test_a_late_label_is_scored_against_the_prediction_then_made(client):
    assert post(client, "predict", {"x": {}, "id": "early"})["prediction"] is None
    post(client, "events", {"x": {}, "y": 10})
    post(client, "predict", {"x": {}, "id": "late"})
    post(client, "events", {"x": {}, "y": 20})
    post(client, "labels", [{"id": "late", "y": 14}, {"id": "early", "y": 0}])
    metrics = client.get(f"{MODEL}/metrics").json()
    assert (metrics["n_seen"], metrics["overall"]["n"], metrics["overall"]["mae"]) == (4, 2, 7)


def test_it_comes_back_whole_after_a_kill_and_after_a_stop(client, start, crash):
    post(client, "events", as_events(ROWS[:700]))
    post(client, "predict", {"x": ROWS[700][0], "id": 1})
    folder = crash()
    with_log = start(folder)
    assert state(with_log) == state(client)
    with_log.__exit__(None, None, None)
    with_snapshot = start(folder)
    for each in (client, with_snapshot):
        post(each, "labels", {"id": 1, "y": ROWS[700][1]})
        post(each, "events", as_events(ROWS[701:]))
    assert state(with_snapshot) == state(client)


@pytest.mark.parametrize("target", ["high", True, None, 1e300])
def test_a_bad_target_refuses_its_whole_batch(client, target):
    post(client, "events", as_events(ROWS[:9]))
    before = state(client)
    response = client.post(f"{MODEL}/events", json=as_events([ROWS[0], (ROWS[1][0], target)]))
    assert (response.status_code, response.json()["position"]) == (422, 1)
    assert "the target y" in response.json()["detail"]
    assert state(client) == before


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"task": "regression", "learner": "classic"}, "classic learner does not offer regression"),
        ({"task": "regression", "class_costs": "balanced"}, "class_costs"),
        ({"task": "numbers"}, "'classification' or 'regression'"),
        ({"learner": "regressor"}, "learner must be 'tsdt' or 'classic'"),
    ],
)
def test_what_does_not_go_with_regression_is_refused_by_name(client, body, cause):
    assert cause in client.put("/v1/models/other", json=body).json()["detail"]


def test_a_task_is_settled_once_and_probabilities_are_refused(client):
    post(client, "events", as_events(ROWS[:200]))
    assert client.put(MODEL, json={"task": "regression"}).status_code == 200
    assert client.put(MODEL, json={}).status_code == 409
    refusal = client.get(
        f"{MODEL}/tree", params={"format": "sql", "dialect": "sqlite", "proba_of": "1"}
    )
    assert "regression tree" in refusal.json()["detail"]


def test_a_classifier_that_is_sent_amounts_says_how_to_ask_for_regression(client):
    receipt = post(client, "events", as_events(ROWS[:200]), "/v1/models/other")
    assert '"task": "regression"' in receipt["warnings"][0]
