"""A reviewer's own tree, fixed splits, alternatives and rules' numbers, over HTTP."""

import shutil

import pytest

from tests.cli.conftest import tsdt
from tests.online.test_alternatives import twins
from tests.service.conftest import MODEL, as_events, post
from tsdt_stream import Tree

X, Y = twins(1500)
EVENTS = as_events(zip(X.to_dict("records"), Y.tolist(), strict=True))


def at(feature, threshold=0.5, *children):
    return {
        "feature": feature,
        "threshold": threshold,
        "missing": 0,
        "children": [*children] or [{}, {}],
    }


def test_her_own_tree_is_refitted_served_and_scored_beside_the_learners(start):
    client = start()
    post(client, "events", EVENTS[:1000])
    assert post(client, "releases", {"tree": at("a", 0.25), "note": "mine"})["n_leaves"] == 2
    released = client.get(f"{MODEL}/tree?release=1").json()
    assert (
        released["root"]
        == Tree.from_dict(at("a", 0.25)).refit(X[:1000], Y[:1000]).to_dict()["root"]
    )
    client.put(f"{MODEL}/serving", json={"release": 1})
    post(client, "events", EVENTS[1000:])
    serving = client.get(f"{MODEL}/metrics").json()["serving"]
    assert serving["release"]["overall"]["accuracy"] < serving["live"]["overall"]["accuracy"]
    assert post(client, "predict", {"id": "d", "x": {"a": 0.3}})["rule"] == 2
    assert client.get(f"{MODEL}/predictions/d").json()["rule"] == 2
    page = client.get("/_dashboard/models/m").json()["tree"]["root"]
    assert [leaf["number"] for leaf in page["children"]] == [1, 2]


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (at("c", 0.5, at("d"), {}), "in exclude"),
        (at("c", 0.5, at("a", 0.001), {}), "min_leaf_rows is 20"),
        (at("c", 0.4), "fixed_splits"),
        (at("c", 0.5, at("z"), {}), "no row has had"),
        (
            at("c", 0.5, {"feature": "a", "categories": [[1], []], "children": [{}, {}]}, {}),
            "are numbers",
        ),
        ({"feature": "c"}, "no `prediction` or `children`"),
    ],
)
def test_a_tree_that_breaks_a_constraint_is_refused_by_name(client, tree, cause):
    client.put(MODEL, json={"exclude": ["d"], "min_leaf_rows": 20, "fixed_splits": at("c")})
    post(client, "events", EVENTS[:300])
    response = client.post(f"{MODEL}/releases", json={"tree": tree})
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)
    assert client.get(f"{MODEL}/releases").json() == []
    assert post(client, "releases", {"tree": at("c", 0.5, at("a"), {})})["n_leaves"] == 3


def test_fixed_splits_are_set_changed_and_kept_over_a_restart(start, data):
    client = start()
    assert client.put(MODEL, json={"fixed_splits": at("c")}).status_code == 201
    assert client.put(MODEL, json={"fixed_splits": at("c")}).status_code == 200
    assert post(client, "predict", {"x": {"c": 1}})["prediction"] is None
    post(client, "events", EVENTS[:600])
    assert client.get(f"{MODEL}/tree").json()["root"]["feature"] == "c"
    assert "max_leaves" in client.patch(MODEL, json={"max_leaves": 1}).json()["detail"]
    client.patch(MODEL, json={"fixed_splits": at("d")}).raise_for_status()
    client = start(shutil.copytree(data, data.with_name("copy")))
    post(client, "events", EVENTS[600:])
    assert client.get(f"{MODEL}/tree").json()["root"]["feature"] == "d"
    assert client.get("/_dashboard/models/m").status_code == 200


def test_an_alternative_is_released_as_it_was_offered(client):
    post(client, "events", EVENTS)
    served, other, *_ = client.get(f"{MODEL}/alternatives?n=3").json()
    assert served["tree"] == client.get(f"{MODEL}/tree").json()
    assert other["score"] - served["score"] == pytest.approx(other["difference"]["mean"])
    post(client, "releases", {"tree": other["tree"]})
    assert client.get(f"{MODEL}/tree?release=1").json()["root"] == other["tree"]["root"]


def test_the_classic_learner_refuses_both_by_name(client):
    client.put(MODEL, json={"learner": "classic"})
    post(client, "events", EVENTS[:50])
    for response in (
        client.get(f"{MODEL}/alternatives"),
        client.post(f"{MODEL}/releases", json={"tree": at("a")}),
    ):
        assert "classic learner does not offer" in response.json()["detail"]


def test_her_release_says_what_the_refit_has_overturned(client):
    post(client, "events", EVENTS)
    made = post(client, "releases", {"tree": at("a", 99)})
    assert (made["version"], "no row comes to rule(s) 2" in made["warnings"][0]) == (0, True)


def test_the_onnx_model_is_the_librarys_by_each_way(client, tmp_path):
    post(client, "events", EVENTS[:300])
    (saved := tmp_path / "tree.json").write_text(client.get(f"{MODEL}/tree").text)
    expected = Tree.from_dict(saved.read_text()).to_onnx().SerializeToString()
    assert client.get(f"{MODEL}/tree?format=onnx").content == expected
    assert tsdt("show", saved, "--format", "onnx").stdout_bytes == expected
