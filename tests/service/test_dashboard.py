"""What the page is sent. tests/browser has the page itself."""

import numpy as np
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import learnt, mixed, signs
from tsdt_service._model.curve import Curve
from tsdt_stream._engine import EXPORTS

CONTENT = "/_dashboard/models/m"


def content(client, **query):
    return client.get(CONTENT, params=query).raise_for_status().json()


@pytest.mark.parametrize("format", EXPORTS)
def test_each_export_is_the_librarys(client, format):
    post(client, "events", as_events(mixed(600)))
    response = client.get(f"{MODEL}/tree", params={"format": format})
    assert response.text == learnt(mixed(600)).export(format)
    assert ("svg" in response.headers["content-type"]) == (format == "svg")


@pytest.mark.parametrize("learner", ["tsdt", "classic"])
def test_looking_changes_no_model(client, learner):
    rows, unwatched = as_events(mixed(3000)), "/v1/models/other"
    for model in (MODEL, unwatched):
        client.put(model, json={"learner": learner})
    assert client.get(CONTENT).status_code == 404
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


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_is_a_sliding_window_however_rows_are_batched(seed):
    rng = np.random.default_rng(seed)
    labels, guesses = rng.integers(3, size=(2, rng.integers(300, 9000)))
    guesses[rng.random(len(labels)) < 0.1] = -1
    curve = Curve()
    for part in np.split(np.arange(len(labels)), np.sort(rng.integers(len(labels), size=6))):
        curve = curve.plus(labels[part], guesses[part], 3)
    points = curve.points()
    assert points == Curve().plus(labels, guesses, 3).points()
    assert points[-1]["n_seen"] == len(labels)
    assert 128 <= len(points) <= 256
    for point in points:
        latest = np.flatnonzero(guesses[: point["n_seen"]] >= 0)[-point["n"] :]
        assert point["accuracy"] == np.mean(labels[latest] == guesses[latest])
        assert point["baseline"] == np.bincount(labels[latest]).max() / point["n"]
        assert point["low"] < point["high"]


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
