"""Shifts in the rows that a model is asked about, which need no label to be seen."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.service.conftest import MODEL, as_events, post, state


def orders(n_rows, seed=0):
    """A frame whose tree tests `amount`, `plan`, and `age` for some of the rows; and its labels."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(4, 1, n_rows)),
            "plan": rng.choice(["free", "pro", "team"], n_rows, p=[0.7, 0.15, 0.15]),
            "age": rng.uniform(18, 80, n_rows),
            "idle": rng.random(n_rows),
        }
    )
    return X, np.where(X.plan == "pro", X.age > 22, X.amount > 300) ^ (rng.random(n_rows) < 0.01)


def rows_of(X):
    return [{k: v for k, v in x.items() if v == v} for x in X.to_dict("records")]


def teach(client, X, y):
    post(client, "events", as_events(zip(rows_of(X), y.tolist(), strict=True)))


def ask(client, X):
    return post(client, "predict", [{"x": x} for x in rows_of(X)])


def shifted(client):
    warnings = client.get(MODEL).json()["warnings"]
    return [found[1] for w in warnings if (found := re.match("feature '(.*)' has shifted", w))]


def gauge(client, name):
    return float(re.search(rf'tsdt_model_{name}{{model="m"}} (.*)', client.get("/metrics").text)[1])


@pytest.fixture
def taught(client):
    teach(client, *orders(6000))
    return client


FAULTS = {
    "goes missing": lambda X, name: X.drop(columns=name),
    "is renamed": lambda X, name: X.rename(columns={name: f"new_{name}"}),
    "changes its values": lambda X, name: X.assign(
        **{name: X[name] + "_v2" if name == "plan" else X[name] * 2.2}
    ),
}


@pytest.mark.parametrize("name", ["amount", "plan", "age"])
def test_a_broken_feature_is_named_alone_until_it_is_mended(taught, name):
    for seed, fault in enumerate(FAULTS.values(), 1):
        ask(taught, orders(1000, seed)[0])
        assert (shifted(taught), gauge(taught, "input_shift")) == ([], 0)
        ask(taught, broken := fault(orders(1000, seed + 9)[0], name))
        assert shifted(taught) == [name]
        assert (gauge(taught, "input_shift") > 0.1, gauge(taught, "warnings")) == (True, 1)
        assert "has shifted" in ask(taught, broken[:1])[0]["warnings"][-1]


def test_what_the_tree_does_not_read_and_a_few_rows_by_hand_raise_no_warning(taught):
    post(taught, "predict", [{"x": {}}] * 99)
    assert shifted(taught) == []
    ask(taught, orders(5000, 1)[0].assign(idle=None))
    assert shifted(taught) == []


def test_a_rules_traffic_shows_a_shift_that_no_feature_has_alone(taught):
    X, _ = orders(1000, 1)
    is_young = X.age.rank() <= (X.plan == "pro").sum()
    X.loc[is_young, "plan"], X.loc[~is_young, "plan"] = "pro", X.plan[X.plan != "pro"].to_numpy()
    ask(taught, X)
    assert "age" in shifted(taught)
    assert "its test for rules" in taught.get(MODEL).json()["warnings"][0]


def test_a_release_is_compared_with_its_own_rows_and_the_learner_with_the_new(start, crash):
    client = start()
    client.put(MODEL, json={"window_size": 3000})
    teach(client, *orders(3000))
    post(client, "releases", {})
    X, y = orders(6000, 1)
    teach(client, X := X.assign(age=X.age.where(X.plan == "pro")), y)
    ask(client := start(crash()), X[:1000])
    assert shifted(client) == []
    client.put(f"{MODEL}/serving", json={"release": 1})
    ask(client, X[:1000])
    assert (shifted(client), gauge(client, "release_behind")) == (["age"], 0)


def test_watching_writes_nothing_and_outlives_no_restart(taught, start, data, crash):
    before, files = state(taught), {path: path.read_bytes() for path in data.glob("m.*")}
    ask(taught, orders(1000, 1)[0].drop(columns="plan"))
    assert shifted(taught) == ["plan"]
    assert files == {path: path.read_bytes() for path in files}
    post(taught, "releases", {})  # It takes a snapshot.
    assert state(start(crash())) == before


def test_the_clock_new_ids_and_weights_are_no_shift(client):
    rng = np.random.default_rng(0)

    def frame(hours):
        at = pd.Timestamp("2026-01-05") + pd.to_timedelta(hours, "h")
        shops = rng.zipf(1.3, len(hours)).astype(str)
        return pd.DataFrame({"at": at.strftime("%FT%T"), "shop": shops})

    client.put(MODEL, json={"time_attributes": ["at"]})
    X = frame(hours := rng.uniform(0, 24, 3000))
    y = ((hours < 6) | (X.shop == "2")).tolist()
    events = as_events(zip(rows_of(X), y, strict=True))
    post(client, "events", [event | {"w": 1 + 9 * event["y"]} for event in events])
    ask(client, frame(np.full(1000, 12)))
    assert shifted(client) == []
    ask(client, frame(np.full(1000, 12)).drop(columns="at"))
    assert shifted(client) == ["at"]


def test_the_recent_scores_are_gauges(taught):
    recent = taught.get(f"{MODEL}/metrics").json()["recent"]
    assert gauge(taught, "recent_roc_auc") == recent["roc_auc"]
    assert gauge(taught, "recent_log_loss") == recent["log_loss"]
