import numpy as np
import pytest
from sklearn import metrics

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import fitted, uniform
from tsdt_stream import Tree, TSDTClassifier


def transactions(n_rows, seed=0):
    X, chance = uniform(n_rows, seed)
    is_fraud = chance < np.where((X.a > 0.8) & (X.b > 0.85), 0.6, 0.002)
    return X, np.where(is_fraud, "fraud", "ok")


def rows_of(X, y):
    return list(zip(X.to_dict("records"), y.tolist(), strict=True))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_metrics_are_scikit_learns(client, start, crash, n_classes):
    X, chance = uniform(3000)
    y = (chance < X.a / 3) * np.where((X.b > 0.5) & (X.index > 500), n_classes - 1, 1)
    model, answers, proba = TSDTClassifier(seed=0, objective="log_loss"), [], []
    client.put(MODEL, json={"objective": "log_loss"})
    for x, label in (rows := rows_of(X, y)):
        answers.append(model.predict_one(x))
        proba.append([model.predict_proba_one(x).get(c, 0) for c in range(n_classes)])
        model.learn_one(x, label)
    for first in range(0, len(rows), 700):
        post(client, "events", as_events(rows[first : first + 700]))
    found = client.get(f"{MODEL}/metrics").json()
    for span, part in (("overall", slice(1, None)), ("recent", slice(-1000, None))):
        scores, truth = found[span], np.eye(n_classes)[y[part]]
        ranked = slice(1, None) if n_classes == 2 else slice(None)
        pair = truth[:, ranked], np.array(proba)[part, ranked]
        assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(*pair), abs=0.005)
        precision = metrics.average_precision_score(*pair)
        assert scores["average_precision"] == pytest.approx(precision, abs=0.005)
        assert scores["average_precision_baseline"] == pytest.approx(pair[0].mean())
        constant = np.tile(truth.mean(axis=0), (len(truth), 1))
        assert scores["log_loss_baseline"] == pytest.approx(metrics.log_loss(y[part], constant))
        expected = metrics.precision_recall_fscore_support(
            y[part], answers[part], labels=found["classes"], zero_division=np.nan
        )
        np.testing.assert_allclose(
            np.array([scores["precision"], scores["recall"]], float), expected[:2]
        )
    assert state(start(crash())) == state(client)


def test_costs_and_probabilities_reach_the_sql(client):
    body = {"class_costs": {"fraud": 20}, "objective": "log_loss"}
    assert [client.put(MODEL, json=body).status_code for _ in range(2)] == [201, 200]
    assert client.put("/v1/models/n", json={"class_costs": {"fraud": -1}}).status_code == 422
    assert "class_costs" in client.put("/v1/models/n", json=body | {"learner": "classic"}).text
    X, y = transactions(5000)
    post(client, "events", as_events(rows_of(X, y)))
    expected, tags = fitted(X, y, **body), set()
    for label in ("ok", "fraud"):
        response = client.get(
            f"{MODEL}/tree", params={"format": "sql", "dialect": "sqlite", "proba_of": label}
        )
        assert response.text == expected.export("sql", dialect="sqlite", proba_of=label)
        tags.add(response.headers["etag"])
    assert len(tags) == 2
    for query in (
        "format=sql&dialect=sqlite&proba_of=other",
        "proba_of=ok",
        "format=rules&proba_of=ok",
    ):
        assert client.get(f"{MODEL}/tree?{query}").status_code == 422


def test_a_receipt_has_each_new_warning_once(client):
    X, chance = uniform(2000)
    events = as_events(rows_of(X, chance < 0.05))
    [warning] = post(client, "events", events[:1000])["warnings"]
    assert "warnings" not in post(client, "events", events[1000:])
    assert client.get(MODEL).json()["warnings"] == [warning]


def test_late_labels_take_weights(client):
    post(client, "events", {"x": {}, "y": "a"})
    post(client, "predict", [{"x": {}, "id": i} for i in range(3)])
    labels = [{"id": 0, "y": "b", "w": 7}, {"id": 1, "y": "b", "w": 0}, {"id": 2, "y": "a"}]
    assert client.post(f"{MODEL}/labels", json=labels[0] | {"w": -1}).status_code == 422
    assert post(client, "labels", labels)["accepted"] == 3
    assert client.get(f"{MODEL}/tree").json()["root"]["counts"] == [2, 7]
    assert client.get(f"{MODEL}/metrics").json()["overall"]["confusion"] == [[1, 0], [1, 0]]


def test_a_batch_of_labels_is_learnt_in_the_order_of_prediction(client, start, crash):
    X, y = transactions(3000)
    post(client, "predict", [{"x": x, "id": i} for i, x in enumerate(X.to_dict("records"))])
    client = start(crash())
    post(client, "labels", [{"id": i, "y": y[i]} for i in np.argsort(y).tolist()])
    assert client.get(f"{MODEL}/tree").json() == fitted(X, y).to_dict()


@pytest.mark.slow
def test_frauds_that_are_labelled_last_each_week_never_flag_everyone(client, start, crash):
    (X, y), (probe, truth) = transactions(18_000), transactions(5000, seed=1)
    for week, ids in enumerate(np.arange(len(X)).reshape(-1, 3000)):
        xs = X.iloc[ids].to_dict("records")
        post(client, "predict", [{"x": x, "id": i} for x, i in zip(xs, ids.tolist(), strict=True)])
        for outcome in ("ok", "fraud"):
            post(
                client, "labels", [{"id": i, "y": outcome} for i in ids[y[ids] == outcome].tolist()]
            )
            tree = Tree.from_dict(client.get(f"{MODEL}/tree").json())
            assert (tree.predict_many(probe) == "fraud").mean() < 0.05
        client = start(crash()) if week == 2 else client
    in_order = fitted(X, y)
    assert (tree.predict_many(probe) == in_order.predict_many(probe)).mean() > 0.99
    risks = (each.predict_proba_many(probe)["fraud"] for each in (tree, in_order))
    late, timely = (metrics.roc_auc_score(truth == "fraud", risk) for risk in risks)
    assert late > timely - 0.02
