"""A user's program for the first release: `python -m tests.release.program_1`.

It uses all that was public then, apart from Spark, which tests/spark/test_release_1.py covers.
A later release may add fields and parameters, reword text, smooth probabilities and learn other
trees, so the concept is easy and nothing here depends on those.
"""

import copy
import csv
import gzip
import io
import json
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import datetime
from importlib.metadata import entry_points
from itertools import product
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import graphviz
import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import base
from sklearn.base import clone
from typer.testing import CliRunner

from loadtests.servers import running, serving
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, ModelFileError, TSDTClassifier
from tsdt_stream.rl import FittedTree, Growth, Rewards, RLTreeClassifier, Training, TreeEnv

CASES = [
    {"age": age, "plan": plan, "zone": zone}
    for age, plan, zone in product([20, 30, 60, 70], ["free", "pro"], [1, 2])
]
ANSWERS = [f"{'old' if x['age'] > 45 else 'young'} {x['plan']}" for x in CASES]
CLASSES = sorted(set(ANSWERS))
FRAME = pd.DataFrame(CASES)

# Each is in the order of the positional arguments, and no value is the default.
DEFAULT = {
    "split_penalty": 0.002, "nominal_attributes": ["zone"], "caution": 0.5, "effort": 2.0,
    "window_size": 2000, "max_depth": 5, "max_size": 16.0, "detect_drift": False, "seed": 7,
}  # fmt: skip
CLASSIC = {
    "split_penalty": 0.01, "nominal_attributes": ["zone"], "variant": "tsdt",
    "samples_per_iteration": 40, "gamma": 0.8, "seed": 7, "policy": "ucb", "max_size": 16.0,
}  # fmt: skip
GROWTH = {
    "max_splits": 5, "max_depth": 4, "min_leaf_rows": 2, "target_f1": 0.99, "target_gini": 0.01,
}  # fmt: skip
REWARDS = {
    "measure": "f1", "node_weight": 0.5, "tree_weight": 2.0, "early_tree_weight": 0.1,
    "split_cost": 0.01,
}  # fmt: skip
TRAINING = {
    "episodes": 6, "hidden": (8,), "learning_rate": 0.01, "gamma": 0.9, "final_epsilon": 0.5,
    "guidance": 1.0,
}  # fmt: skip

FORMATS = ["text", "rules", "dot", "svg", "sql", "python"]
SUMMARY = {
    "n_nodes", "n_branches", "n_leaves", "height", "n_seen", "n_errors", "n_rows_held",
    "n_features", "n_classes", "n_drifts", "optimal", "limits_met",
}  # fmt: skip


def rows(n_rows, seed=0):
    """Four balanced classes, which age and plan settle. Every 16 rows hold each case once."""
    rng, pairs = random.Random(seed), []
    while len(pairs) < n_rows:
        pairs += sorted(zip(CASES, ANSWERS, strict=True), key=lambda _: rng.random())
    return pairs[:n_rows]


def table(n_rows):
    xs, ys = zip(*rows(n_rows), strict=True)
    return pd.DataFrame(xs), pd.Series(ys)


def assert_holds(actual, expected):
    """Equal, but that an object may have gained fields."""
    if isinstance(expected, dict):
        assert actual.keys() >= expected.keys()
        for name, value in expected.items():
            assert_holds(actual[name], value)
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == (pytest.approx(expected) if isinstance(expected, float) else expected)


def attributes(thing, names):
    return {name: getattr(thing, name) for name in names}


def assert_proba(proba, classes, answers=ANSWERS):
    proba = np.asarray(proba, float)
    assert proba.min() >= 0
    assert proba.sum(axis=1) == pytest.approx(1)
    assert [classes[at] for at in proba.argmax(axis=1)] == answers


def leaf_of(tree, x):
    """By the rules that the docs give for the tree's JSON."""
    node = tree["root"]
    while "prediction" not in node:
        assert len(node["counts"]) == len(tree["classes"])
        if (value := x.get(node["feature"])) is None:
            child = node["missing"]
        elif "threshold" in node:
            child = int(value > node["threshold"])
        else:
            listed = (at for at, group in enumerate(node["categories"]) if value in group)
            child = next(listed, node["other"])
        node = node["children"][child]
    return node


def assert_tree(tree, n_seen):
    assert_holds(tree, {"format": 1, "n_seen": n_seen})
    assert tree.keys() >= {"version", "split_penalty", "optimal"}
    assert tree["n_leaves"] > tree["n_splits"] >= 2
    assert sorted(tree["classes"]) == CLASSES
    assert 0 <= tree["accuracy"]["mean"] <= 1
    assert tree["accuracy"]["std"] >= 0
    leaves = [leaf_of(tree, x) for x in CASES]
    assert [leaf["prediction"] for leaf in leaves] == ANSWERS
    assert_proba([leaf["proba"] for leaf in leaves], tree["classes"])
    for leaf in leaves:
        assert tree["classes"][np.argmax(leaf["counts"])] == leaf["prediction"]
        assert min(leaf["alpha"], leaf["beta"]) > 0


def assert_export(format, text):
    assert all(word in text for word in ["age", "plan", *CLASSES])
    if format == "python":
        exec(text, code := {})
        assert list(map(code["predict"], CASES)) == ANSWERS
    elif format == "sql":
        with closing(sqlite3.connect(":memory:")) as db:
            FRAME.to_sql("cases", db)
            assert [y for [y] in db.execute(f"SELECT {text} FROM cases")] == ANSWERS
    elif format == "svg":
        assert ElementTree.fromstring(text).tag.endswith("svg")
    elif format == "dot":
        assert "digraph" in text


def assert_views(model, n_seen):
    tree = json.loads(json.dumps(model.to_dict()))
    assert_tree(tree, n_seen)
    for format in FORMATS:
        assert_export(format, model.export(format))
    assert model.export() == model.export(format="text")
    assert ANSWERS[0] in model.debug_one(x=CASES[0])
    assert isinstance(model.draw(), graphviz.Digraph)
    assert model.draw(1).source == model.draw(max_depth=1).source != model.draw().source
    nodes = model.to_dataframe()
    assert nodes.index.name == "node"
    assert set(nodes) >= {"parent", "depth", "condition", "feature", "threshold", "categories"}
    assert nodes["is_leaf"].sum() == tree["n_leaves"]
    assert set(nodes["prediction"][nodes["is_leaf"]]) == set(CLASSES)
    assert nodes["counts"][0] == dict(zip(tree["classes"], tree["root"]["counts"], strict=True))


def use_river_classifier(kind, parameters, n_rows, folder):
    model = kind(*parameters.values())
    assert isinstance(model, base.MiniBatchClassifier)
    assert_holds(attributes(model, parameters), parameters)
    assert_holds(attributes(kind(**parameters), parameters), parameters)
    assert_holds(attributes(model.clone({"seed": 8}), parameters), parameters | {"seed": 8})
    assert (model.predict_one(CASES[0]), model.predict_proba_one(CASES[0])) == (None, {})
    assert kind().to_dict()["root"] is None

    X, y = table(n_rows)
    model.learn_many(X, y)
    model.learn_many(pl.from_pandas(FRAME), pl.Series(ANSWERS), 1.0)
    model.learn_many(X=pa.table(FRAME), y=pa.array(ANSWERS), w=[1.0] * 16)
    model.learn_one(CASES[0] | {"zone": None}, ANSWERS[0])
    model.learn_one(x=CASES[1], y=ANSWERS[1], w=1.0)
    model.learn_one(CASES[2], ANSWERS[2], 0)
    n_seen = n_rows + 34
    assert_views(model, n_seen)
    assert [model.predict_one(x=x) for x in CASES] == ANSWERS
    shares = pd.DataFrame([model.predict_proba_one(x=x) for x in CASES])
    assert_proba(shares, shares.columns)
    assert model.predict_many(X=FRAME).tolist() == ANSWERS
    assert model.predict_many(pl.from_pandas(FRAME)).to_list() == ANSWERS
    assert model.predict_many(pa.table(FRAME)).to_pylist() == ANSWERS
    shares = model.predict_proba_many(X=FRAME)
    assert_proba(shares, shares.columns)
    for odd in ({}, {"age": 20, "plan": "unheard of"}):
        assert model.predict_one(odd) == leaf_of(model.to_dict(), odd)["prediction"]

    assert issubclass(InvalidRowError, ValueError)
    with pytest.raises(InvalidRowError, match="age"):
        model.learn_one({"age": "old"}, ANSWERS[0])
    with pytest.raises(InvalidRowError) as refusal:
        model.learn_many(FRAME[:2], [ANSWERS[0], None])
    assert refusal.value.position == 1
    assert refusal.value.cause in str(refusal.value)
    with pytest.raises(ValueError, match="split_penalty"):
        kind(split_penalty=-1)
    assert model.summary.keys() >= SUMMARY
    assert_holds(model.summary, {"n_seen": n_seen, "n_features": 3, "n_classes": 4})
    assert_holds(model.summary, attributes(model, ["n_nodes", "n_leaves", "height"]))
    assert model.n_nodes > model.n_leaves >= model.height >= 3

    model.save(path=folder / "model")
    model.save(str(folder / "model"))
    twins = (
        kind.load(path=folder / "model"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    )
    model.learn_many(X, y)
    for twin in twins:
        twin.learn_many(X, y)
        assert twin.to_dict() == model.to_dict()
    (folder / "other").write_text("not a model")
    assert issubclass(ModelFileError, ValueError)
    with pytest.raises(ModelFileError):
        kind.load(str(folder / "other"))
    return model


def default_learner(folder):
    model = use_river_classifier(TSDTClassifier, DEFAULT, 480, folder)
    model.refine(0.01)
    model.refine(seconds=0)
    assert model.predict_many(FRAME).tolist() == ANSWERS


def classic_learner(folder):
    model = use_river_classifier(ClassicTSDTClassifier, CLASSIC, 8000, folder)
    assert model.summary["n_states"] > 1
    assert model.summary["best_value"].keys() >= {"mean", "std"}
    for policy in ("thompson", "epsilon_greedy"):
        assert ClassicTSDTClassifier(variant="fast", policy=policy).policy == policy
    with pytest.raises(ModelFileError):
        TSDTClassifier.load(folder / "model")


def agent(folder):
    X, y = table(160)
    options = {
        "state": "features",
        "growth": Growth(**GROWTH),
        "rewards": Rewards(**REWARDS),
        "training": Training(**TRAINING),
        "nominal_attributes": ["zone"],
        "seed": 7,
    }
    model = RLTreeClassifier("ddqn", **options)
    assert_holds(clone(model).get_params(), options | {"solver": "ddqn"})
    for group, given in (("growth", GROWTH), ("rewards", REWARDS), ("training", TRAINING)):
        assert_holds(attributes(getattr(model, group), given), given)
    other = RLTreeClassifier(solver="naf").set_params(state="tree", growth__max_splits=2)
    assert (other.solver, other.state, other.growth.max_splits) == ("naf", "tree", 2)

    assert model.fit(X=X, y=y) is model
    assert_views(model, 160)
    assert model.score(X, y) == 1
    assert model.classes_.tolist() == CLASSES
    assert (model.n_features_in_, list(model.feature_names_in_)) == (3, list(FRAME))
    assert model.best_tree_.to_dict() == model.best_trees_[0].to_dict() == model.to_dict()
    assert isinstance(model.policy_tree_, FittedTree)
    assert len(model.history_[["reward", "f1", "n_splits", "epsilon", "loss"]]) == 6
    assert model.plot_history().axes

    model.save(path=folder / "agent")
    FittedTree.load(folder / "agent").save(path=folder / "tree")
    tree = FittedTree.load(path=folder / "tree")
    assert_views(tree, 160)
    assert (tree.f1, tree.n_leaves) == (pytest.approx(1), tree.to_dict()["n_leaves"])
    assert tree.predict(FRAME.to_numpy()).tolist() == ANSWERS
    for predictor in (model, tree):
        assert predictor.predict(X=FRAME).tolist() == ANSWERS
        assert_proba(predictor.predict_proba(X=FRAME), CLASSES)


def environment(_):
    X, y = table(160)
    for state, action in product(["path", "tree", "samples", "features"], ["feature", "threshold"]):
        env = TreeEnv(
            X,
            y,
            state=state,
            action=action,
            growth=Growth(max_splits=3),
            rewards=Rewards(measure="gini"),
            nominal_attributes=["zone"],
            render_mode="ansi",
        )
        assert isinstance(env, gymnasium.Env)
        (seen, info), is_done = env.reset(seed=0, options=None), False
        assert (info["n_splits"], info["gini"]) == (0, pytest.approx(0.75))
        while not is_done:
            best = int(np.argmax(info["gains"] * info["action_mask"]))
            move = best if action == "feature" else np.eye(4, dtype=np.float32)[best]
            assert seen in env.observation_space
            assert move in env.action_space
            seen, reward, is_done, is_cut_short, info = env.step(action=move)
            assert np.isfinite(reward)
            assert not is_cut_short
        assert env.render() == env.tree().export()
        if action == "feature":
            assert info["f1"] == pytest.approx(1)
            assert env.tree().predict(FRAME).tolist() == ANSWERS
    assert TreeEnv(X=X, y=y).action_space.n == 3


def tsdt(*arguments, stdin=None, code=0, **variables):
    [script] = entry_points(group="console_scripts", name="tsdt")
    # A proxy that the machine names must not get requests for loopback.
    env = {"no_proxy": "*", "NO_PROXY": "*"} | {name: str(v) for name, v in variables.items()}
    words = list(map(str, arguments))
    result = CliRunner().invoke(script.load(), words, stdin, env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def json_lines(text):
    return list(map(json.loads, text.splitlines()))


def write_rows(path, n_rows):
    X, y = table(n_rows)
    frame = X.assign(ref=[f"r{at}" for at in range(n_rows)], y=y)
    frame.to_csv(path, index=False)
    return frame


def write_awkward_rows(path):
    """A file that takes every flag for reading. Its columns are age, plan, zone and the label."""
    lines = [f"{x['age']},25;{x['plan']};{x['zone']};{y}" for x, y in rows(320)]
    lines[0] = "néant" + lines[0][5:]
    path.write_bytes("\n".join(["Relevé", *lines, ""]).encode("cp1252"))
    flags = ["--missing", "néant", "--encoding", "cp1252", "--delimiter", ";", "--decimal", ","]
    return [*flags, "--no-header", "--skip", 1]


def commands(folder):
    file, saved = folder / "rows.csv", folder / "model.tsdt"
    frame = write_rows(file, 320)
    columns = ["--label", "y", "--ignore", "ref", "--categorical", "zone"]
    options = ["--split-penalty", 0.002, "--set", "max_depth=5", "--seed", 7, "--learner", "tsdt"]
    text = tsdt("learn", file, *columns, *options, "--shuffle", "--header", "--save", saved)
    assert_export("text", text)
    given = ["split_penalty", "max_depth", "seed", "nominal_attributes"]
    assert_holds(attributes(TSDTClassifier.load(saved), given), {n: DEFAULT[n] for n in given})
    assert_tree(json.loads(tsdt("learn", file, *columns, "--resume", saved, "--json")), 640)

    for format in FORMATS:
        assert_export(format, tsdt("show", saved, "--format", format))
    assert_export("text", tsdt("show", saved))
    assert_tree(json.loads(tsdt("show", saved, "-f", "json")), 320)

    labels = frame["y"].tolist()
    scores = pd.read_csv(io.StringIO(tsdt("predict", saved, file, "--keep", "ref", "--proba")))
    assert list(scores)[:2] == ["ref", "prediction"]
    assert scores[["ref", "prediction"]].values.tolist() == frame[["ref", "y"]].values.tolist()
    assert_proba(scores[[f"P({label})" for label in CLASSES]], CLASSES, labels)
    flags = ["--json", "--proba", "--keep", "ref", "--header"]
    answers = json_lines(tsdt("predict", saved, "-", *flags, stdin=file.read_text()))
    assert_holds(answers, [{"ref": f"r{at}", "prediction": y} for at, y in enumerate(labels)])
    assert_proba([answer["proba"] for answer in answers], answers[0]["classes"], labels)

    frame.to_parquet(folder / "rows.parquet")
    frame.to_json(folder / "rows.jsonl", orient="records", lines=True)
    (folder / "rows.tsv.gz").write_bytes(
        gzip.compress(frame.to_csv(sep="\t", index=False).encode())
    )
    for name in ("rows.parquet", "rows.jsonl", "rows.tsv.gz"):
        text = tsdt("learn", folder / name, "-l", "y", "--ignore", "ref", "--json")
        assert_tree(json.loads(text), 320)

    awkward = folder / "awkward.csv"
    reading = write_awkward_rows(awkward)
    tsdt("learn", awkward, "-l", "column3", *reading, "--save", saved)
    answers = csv.DictReader(io.StringIO(tsdt("predict", saved, awkward, *reading)))
    assert [answer["prediction"] for answer in answers][1:] == labels[1:]

    tsdt("learn", file, *columns, "--learner", "classic", "--set", "policy=ucb", "--save", saved)
    assert ClassicTSDTClassifier.load(saved).policy == "ucb"
    settings = GROWTH | REWARDS | TRAINING | {"state": "tree", "episodes": 2, "hidden": [8]}
    assignments = [
        word for name, value in settings.items() for word in ("--set", f"{name}={value}")
    ]
    for solver in ("dqn", "ddqn", "naf"):
        text = tsdt("learn", file, *columns, "--learner", solver, *assignments, "--json")
        assert json.loads(text)["n_seen"] == 320

    for command in ("learn", "predict", "show", "send", "serve", "backup", "demo"):
        assert command in tsdt("--help")
    assert tsdt("show", "-h") == tsdt("show", "--help")
    tsdt("learn", file, "--label", "no such column", code=1)
    tsdt("show", file, code=1)
    tsdt("show", saved, "--no-such-flag", code=2)


def demo(_):
    # It tunes the interpreter that it runs in, so it gets its own.
    command = [sys.executable, "-m", "tsdt_cli", "demo"]
    text = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=600).decode()
    assert "phishing" in text


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def answer(response, status=200):
    assert response.status_code == status, response.text
    assert status < 400 or response.json()["detail"]
    return response.json()


def use_models(client):
    parameters = DEFAULT | {"learner": "tsdt", "pending_seconds": 3600.0, "max_pending": 50}
    created = answer(client.put("/v1/models/Churn", json=parameters), 201)
    assert_holds(created, {"name": "Churn", "n_seen": 0, "parameters": parameters})
    answer(client.put("/v1/models/Churn", json=parameters))
    answer(client.put("/v1/models/Churn", json={"effort": 3}), 409)
    answer(client.put("/v1/models/bad", json={"effort": -1}), 422)
    parameters = CLASSIC | {"learner": "classic"}
    created = answer(client.put("/v1/models/classic", json=parameters), 201)
    assert_holds(created["parameters"], parameters)

    receipt = answer(client.post("/v1/models/new/events", json={"x": {"a": "29,85"}, "y": 1}))
    assert_holds(receipt, {"accepted": 1, "duplicates": 0, "n_seen": 1})
    assert isinstance(receipt["warnings"][0], str)
    assert {model["name"] for model in answer(client.get("/v1/models"))} == {
        "Churn", "classic", "new",
    }  # fmt: skip
    answer(client.put("/v1/models/fourth"), 409)
    for name in ("classic", "new"):
        assert client.delete(f"/v1/models/{name}").status_code == 204
        answer(client.get(f"/v1/models/{name}"), 404)


def use_rows(client):
    def post(route, body, status=200):
        return answer(client.post(f"/v1/models/Churn/{route}", json=body), status)

    assert post("predict", {"x": CASES[0]})["prediction"] is None
    events = [{"x": x, "y": y, "id": at, "w": 1} for at, (x, y) in enumerate(rows(320))]
    assert_holds(post("events", events[:300]), {"accepted": 300, "duplicates": 0, "n_seen": 300})
    lines = "\n".join(map(json.dumps, events[290:]))
    for kind, status in (("text/csv", 415), ("application/x-ndjson", 200)):
        headers = {"Content-Type": kind}
        receipt = answer(
            client.post("/v1/models/Churn/events", content=lines, headers=headers), status
        )
    assert_holds(receipt, {"accepted": 20, "duplicates": 10, "n_seen": 320})
    bad = [{"x": CASES[0], "y": ANSWERS[0]}, {"x": {"age": "old"}, "y": ANSWERS[0]}]
    assert post("events", bad, 422)["position"] == 1

    answers = post("predict", [{"x": x, "id": f"case {at}"} for at, x in enumerate(CASES)])
    assert [each["prediction"] for each in answers] == ANSWERS
    assert_proba([each["proba"] for each in answers], answers[0]["classes"])
    tree = answer(client.get("/v1/models/Churn/tree"))
    node = tree["root"]
    for step in answers[0]["path"]:
        assert step["feature"] == node["feature"]
        assert isinstance(step["reason"], str)
        node = node["children"][step["child"]]
    assert (node["prediction"], tree["version"]) == (ANSWERS[0], answers[0]["version"])
    labels = [{"id": f"case {at}", "y": ANSWERS[at]} for at in range(2)]
    assert_holds(post("labels", labels[0]), {"accepted": 1, "unknown": [], "n_seen": 321})
    stray = {"id": "never", "y": ANSWERS[0]}
    receipt = post("labels", [*labels, stray])
    assert_holds(receipt, {"accepted": 1, "duplicates": 1, "unknown": ["never"], "n_seen": 322})
    post("labels", stray, 404)


def use_reads(client):
    def get(route, status=200, **query):
        return answer(client.get(f"/v1/models/Churn{route}", params=query), status)

    assert get("").keys() >= SUMMARY | {"version", "accuracy", "recent_accuracy", "parameters"}
    assert_holds(get(""), {"name": "Churn", "n_seen": 322, "n_pending": 14})
    assert_tree(get("/tree", format="json"), 322)
    for format in FORMATS:
        assert_export(format, client.get("/v1/models/Churn/tree", params={"format": format}).text)
    tag = client.get("/v1/models/Churn/tree").headers["ETag"]
    assert client.get("/v1/models/Churn/tree", headers={"If-None-Match": tag}).status_code == 304
    change = next(item for item in get("/history") if item["change"] == "structure")
    assert datetime.fromisoformat(change["time"]).tzinfo
    assert 0 < change["n_seen"] <= 322
    earlier = get("/tree", version=change["version"])
    assert_holds(earlier, {"version": change["version"], "n_leaves": change["n_leaves"]})
    get("/tree", 404, version=10**6)

    metrics = get("/metrics")
    assert_holds(metrics, {"n_seen": 322, "n_pending": 14})
    assert sorted(metrics["classes"]) == CLASSES
    for scores in (metrics["overall"], metrics["recent"]):
        assert scores["n"] == np.sum(scores["confusion"]) == 321
        assert scores["accuracy"] == pytest.approx(np.trace(scores["confusion"]) / 321)
        assert scores["majority_baseline"] == pytest.approx(0.25, abs=0.02)
        assert min(scores["balanced_accuracy"], scores["macro_f1"]) > 0.5
        assert scores["log_loss"] >= 0

    series = client.get("/metrics").text
    assert 'tsdt_model_events_total{model="Churn"} 322' in series
    for name in (
        "request_seconds_count{route=", "model_drifts_total{", "model_accuracy{",
        "model_recent_accuracy{", "model_leaves{", "model_version{", "model_pending_predictions{",
        "models ", "models_loaded ", "models_damaged ", "loaded_bytes ", "waiting_bytes ",
    ):  # fmt: skip
        assert f"\ntsdt_{name}" in series


def use_tokens(client):
    stranger, reader = bearer("wrong"), bearer("reader")
    for route in ("/", "/docs", "/openapi.json", "/health/live", "/health/ready"):
        assert client.get(route, headers=stranger).status_code == 200
    assert answer(client.get("/health/live"))["status"] == "live"
    assert answer(client.get("/health/ready"))["status"] == "ready"
    answer(client.get("/v1/models", headers=stranger), 401)
    answer(client.get("/v1/models", headers=reader))
    for query, status in (({"x": CASES[0]}, 200), ({"x": CASES[0], "id": "a write"}, 403)):
        answer(client.post("/v1/models/Churn/predict", json=query, headers=reader), status)


def use_send(client, url, folder):
    file, awkward = folder / "rows.csv", folder / "awkward.csv"
    write_rows(file, 320)
    send = ["send", file, "--model", "sent", "--label", "y", "--id", "ref", "--categorical", "zone"]
    tsdt(*send, "--url", url, "--retries", 0, code=1)
    tsdt(*send, "--url", url, "--token", "writer", "--after", 300, "--header")
    described = answer(client.get("/v1/models/sent"))
    assert_holds(described, {"n_seen": 20, "parameters": {"nominal_attributes": ["zone"]}})
    tsdt(*send, "--shuffle", "--seed", 7, TSDT_URL=url, TSDT_WRITE_TOKEN="writer")
    assert_tree(answer(client.get("/v1/models/sent/tree")), 320)

    flags = ["--model", "awkward", "-l", "column3", "--ignore", "column2", "--url", url]
    for _ in range(2):
        tsdt("send", awkward, *flags, *write_awkward_rows(awkward), TSDT_WRITE_TOKEN="writer")
        assert_holds(answer(client.get("/v1/models/awkward")), {"n_seen": 320, "n_features": 2})


def service(folder):
    flags = ["--host", "127.0.0.1", "--write-token", "writer", "--read-token", "reader"]
    flags += ["--allow-no-token", "--max-models", "3", "--memory-budget", "64"]
    with serving(folder, *flags) as server:
        server.client.headers.update(bearer("writer"))
        for use in (use_models, use_rows, use_reads, use_tokens):
            use(server.client)
        use_send(server.client, f"http://{server.address}", folder)
        tsdt("backup", folder / "first", "--data-dir", folder / "data")
        tsdt("backup", folder / "second", TSDT_DATA_DIR=folder / "data")
        assert (folder / "first" / "+churn.sqlite").exists()
        # The folder is in use, so none of these can start a server, whatever it reads.
        again = ["serve", "--data-dir", folder / "data"]
        tsdt(*again, "--port", 0, code=1)
        for name in ("TSDT_PORT", "TSDT_ALLOW_NO_TOKEN", "TSDT_MEMORY_BUDGET"):
            tsdt(*again, code=2, **{name: "malformed"})
        assert "TSDT_HOST" in tsdt("serve", "--help", COLUMNS=200)

    variables = {
        "TSDT_HOST": "127.0.0.1",
        "TSDT_DATA_DIR": str(folder / "second"),
        "TSDT_WRITE_TOKEN": "writer",
        "TSDT_READ_TOKEN": "reader",
        "TSDT_ALLOW_NO_TOKEN": "true",
        "TSDT_MAX_MODELS": "3",
        "TSDT_MEMORY_BUDGET": "64",
    }
    with (
        mock.patch.dict(os.environ, variables),
        running(folder, ["tsdt_cli", "serve"]) as copied,
    ):
        copied.client.headers.update(bearer("writer"))
        use_reads(copied.client)
        use_tokens(copied.client)
        answer(copied.client.put("/v1/models/fourth"), 409)


PARTS = [default_learner, classic_learner, agent, environment, commands, demo, service]

if __name__ == "__main__":
    for part in PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
