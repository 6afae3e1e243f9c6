"""What the page is sent. tests/browser has the page itself."""

import json

import numpy as np
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.service.test_durability import sql
from tests.streams import exported, learnt, mixed, rentals, signs
from tsdt_service._disk import history as history_table
from tsdt_stream._metrics import recorder
from tsdt_stream._tree.exports.formats import WRITERS

CONTENT = "/_dashboard/models/m"


def content(client, **query):
    return client.get(CONTENT, params=query).raise_for_status().json()


@pytest.mark.parametrize("format", WRITERS)
def test_each_export_is_the_librarys(client, format):
    post(client, "events", as_events(mixed(600)))
    response = client.get(f"{MODEL}/tree?format={format}" + "&dialect=sqlite" * (format == "sql"))
    assert response.text == exported(learnt(mixed(600)), format)
    assert ("svg" in response.headers["content-type"]) == (format == "svg")


@pytest.mark.parametrize("learner", ["tsdt", "classic"])
def test_looking_changes_no_model(client, learner):
    rows, unwatched = as_events(mixed(3000)), "/v1/models/other"
    for model in (MODEL, unwatched):
        client.put(model, json={"learner": learner})
    assert content(client)["tree"] is None
    post(client, "events", rows, unwatched)
    for start, stop in zip(
        [0, 1, *range(7, 3000, 83)], [1, *range(7, 3000, 83), 3000], strict=True
    ):
        post(client, "events", rows[start:stop])
        assert content(client)["tree"]["root"]["share"] == 1
    assert state(client)[1:3] == state(client, unwatched)[1:3]


@pytest.mark.parametrize("learner", ["tsdt", "classic"])
def test_the_rivals_rank_the_true_split_above_noise_and_a_lone_leaf(client, learner):
    client.put(MODEL, json={"learner": learner})
    noise = np.random.default_rng(0).integers(2, size=5000).tolist()
    rows = [({"a": y, "noise": bit}, y) for (_, y), bit in zip(signs(5000), noise, strict=True)]
    post(client, "events", as_events(rows))
    best, *others = content(client)["rivals"]
    assert (best["split"][:3], best["is_served"]) == ("a =", True)
    assert best["mean"] > 0.95
    assert not any(rival["is_served"] for rival in others)
    [leaf] = [rival for rival in others if rival["split"] == "No split"]
    assert abs(leaf["mean"] - 0.5) < 4 * leaf["std"] < 0.8


def test_the_page_is_the_same_after_a_kill_and_after_a_snapshot(start, crash):
    client = start(memory_budget=0)
    post(client, "events", as_events(mixed(900)))
    before = content(client)
    assert content(start(crash())) == before
    post(client, "events", as_events(signs(1)), "/v1/models/other")  # which unloads the first
    assert content(client) == before


def test_the_pages_files_need_no_token_and_its_content_does(start):
    client = start(write_token="w")
    for path in ("/", "/_dashboard/static/vendor/d3.LICENSE"):
        assert "default-src 'self'" in client.get(path).headers["content-security-policy"]
    assert client.get(CONTENT).status_code == 401
    assert client.get("/_dashboard/static/%2e%2e/outline.py").status_code == 404


def listed(client):
    return {each["name"]: each for each in client.get("/_dashboard/models").json()["models"]}


def flipping(n_flips, length):
    return [(x, y != bool(at // length % 2)) for at, (x, y) in enumerate(signs(n_flips * length))]


@pytest.mark.parametrize("batch", [100, 10_000])
def test_new_trees_push_no_drift_out_of_the_history(client, monkeypatch, batch):
    for module in (history_table, recorder):
        monkeypatch.setattr(module, "RETAINED_CHANGES", 3)
    events = as_events([*flipping(2, 300), *mixed(2000)])
    client.put(MODEL)
    for start in range(0, len(events), batch):
        post(client, "events", events[start : start + batch])
    history, model = client.get(f"{MODEL}/history").json(), client.get(MODEL).json()
    trees = [item["version"] for item in history if item["change"] == "structure"]
    assert trees == [model["version"] - 2, model["version"] - 1, model["version"]]
    assert [item["change"] for item in history].count("drift") == model["n_drifts"] > 0
    assert 300 < history[0]["n_seen"] < 400


def test_an_answer_is_empty_only_while_nothing_on_the_page_has_changed(client):
    post(client, "events", as_events(signs(200)))
    for method, route, body in [
        ("POST", "/events", as_events(signs(1))),
        ("POST", "/predict", {"x": {}, "id": 1}),
        ("POST", "/releases", {}),
        ("PUT", "/serving", {"release": 1}),
        ("PATCH", "", {"max_leaves": 5}),
    ]:
        known = {"known": content(client)["state"]}
        assert client.get(CONTENT, params=known).status_code == 204
        client.request(method, MODEL + route, json=body).raise_for_status()
        assert client.get(CONTENT, params=known).status_code == 200


def test_each_tree_comes_with_its_own_figures(client):
    rows = as_events(flipping(2, 600))
    post(client, "events", rows[:600])
    post(client, "releases", {})
    client.put(f"{MODEL}/serving", json={"release": 1})
    post(client, "events", rows[600:])
    serving = client.get(f"{MODEL}/metrics").json()["serving"]
    for tree, side, n_seen in (("served", "release", 600), ("live", "live", 1200)):
        shown = content(client, tree=tree)["shown"]
        assert (shown["n_seen"], shown["is_served"]) == (n_seen, tree == "served")
        assert shown["scores"]["recent"]["accuracy"] == serving[side]["recent"]["accuracy"]
    client.patch(MODEL, json={"max_depth": 0}).raise_for_status()
    earlier = content(client, tree="v1", against="before")
    assert (earlier["shown"]["scores"], earlier["rivals"]) == (None, [])


def test_the_list_says_what_needs_attention_in_memory_or_on_disk(start, clock):
    client, rng = start(memory_budget=0), np.random.default_rng(0)
    noise = [(x, bool(rng.integers(2))) for x, _ in signs(1000)]
    skewed = [(x, y and rng.random() < 0.6) for x, y in signs(7000)]
    X, y = rentals(600)
    client.put("/v1/models/rides", json={"task": "regression"})
    streams = {
        "good": signs(500),
        "rides": list(zip(X.to_dict("records"), y.tolist(), strict=True)),
        "fallen": [*signs(5000), *noise[:400]],
        "weak": noise,
        "young": signs(5),
        "sorted": [*skewed[:3000], *sorted(skewed[3000:], key=lambda row: row[1])],
    }
    for name, rows in streams.items():
        post(client, "events", as_events(rows), f"/v1/models/{name}")
    models = listed(client)
    signs_shown = {name: each["attention"] for name, each in models.items() if each["attention"]}
    assert signs_shown == {"fallen": "fallen", "weak": "weak"}
    recent = client.get("/v1/models/rides/metrics").json()["recent"]
    standing = models["rides"]["standing"]
    assert [standing["loss"], standing["baseline"]] == pytest.approx(
        [recent["mae"], recent["mae_baseline"]]
    )
    assert (models["young"]["standing"], models["young"]["last_event"]) == (None, clock.now)
    assert "_status" not in client.get("/v1/models").text


def test_a_damaged_snapshot_is_marked_at_the_start(start, crash):
    client = start()
    post(client, "events", as_events(signs(200)))
    client.patch(MODEL, json={"max_leaves": 4})  # which leaves no log to replay
    folder = crash()
    [(learner,)] = sql(folder / "m.sqlite", "SELECT learner FROM snapshot")
    flipped = learner[:99] + bytes([learner[99] ^ 1]) + learner[100:]
    sql(folder / "m.sqlite", f"UPDATE snapshot SET learner = x'{flipped.hex()}'")
    restarted = start(folder)
    assert "checksum" in restarted.get("/v1/models").json()[0]["damaged"]
    assert listed(restarted)["m"]["attention"] == "damaged"


def test_decisions_are_found_by_any_id_and_only_with_the_write_token(start):
    client = start(write_token="w", read_token="r")
    client.headers["authorization"] = "Bearer w"
    post(client, "events", as_events(signs(200)))
    post(
        client, "predict", [{"x": {"a": 0.5}, "id": event_id} for event_id in (7, "7", "..", "..")]
    )
    for text, ids in (("7", {7, "7"}), ("..", {".."}), ("none", set())):
        found = client.get(f"{CONTENT}/decisions", params={"id": text}).json()
        assert {json.loads(record["id"]) for record in found["records"]} == ids
        assert found["n_records"] == len(found["records"]) == 2 * bool(ids)
    client.headers["authorization"] = "Bearer r"
    assert client.get(f"{CONTENT}/decisions?id=7").status_code == 403
    assert not client.get("/_dashboard/models").json()["may_write"]
