import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.naive import old_fields
from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, rentals, signs
from tsdt_service._disk import changes
from tsdt_service._disk import history as history_table
from tsdt_service._disk.backup import back_up
from tsdt_service._hosting.registry import Registry
from tsdt_stream import Tree

FORMATS = Path(__file__).parents[1] / "formats"
ROW = {"x": {"a": 0.5}}


def flipped(n_rows, seed=1):
    first, second = {y for _, y in signs(50)}
    return as_events((x, first if y == second else second) for x, y in signs(n_rows, seed))


def get(client, route, **query):
    return client.get(f"{MODEL}/{route}", params=query).raise_for_status().json()


def serve(client, number):
    return client.put(f"{MODEL}/serving", json={"release": number}).raise_for_status().json()


def approve(client, **body):
    number = post(client, "releases", body)["release"]
    serve(client, number)
    return number


@pytest.fixture
def approved(client):
    post(client, "events", as_events(signs(500)))
    approve(client, note="signed")
    return client


def test_a_release_keeps_its_answers_while_the_learner_moves_on(approved):
    tree, answer = get(approved, "tree"), post(approved, "predict", ROW)
    post(approved, "events", flipped(1500))
    assert (get(approved, "tree"), post(approved, "predict", ROW)) == (tree, answer)
    assert (answer["release"], get(approved, "tree", release=1)) == (1, tree)
    assert get(approved, "tree", release="live")["n_seen"] == 2000
    assert serve(approved, None) == get(approved, "serving") == {"release": None}
    latest = post(approved, "predict", ROW)
    assert ("release" in latest, latest["prediction"] == answer["prediction"]) == (False, False)
    serve(approved, 1)
    assert post(approved, "predict", ROW) == answer


def test_serving_changes_nothing_in_learning(client):
    events, twin = as_events(mixed(3000)), "/v1/models/twin"
    for start in range(0, 3000, 300):
        for model in (MODEL, twin):
            post(client, "events", events[start : start + 300], model)
        if start in (300, 1500):
            approve(client)
    assert client.get(f"{MODEL}/file").content == client.get(f"{twin}/file").content


def test_each_turn_of_serving_is_on_record(approved, clock):
    post(approved, "releases", {})
    for number in (2, 2, None, 1):
        clock.now += 60
        serve(approved, number)
    first, second = get(approved, "releases")
    assert (first["note"], first["is_served"], second["is_served"]) == ("signed", True, False)
    periods = [[(p["start"], p["end"]) for p in item["served"]] for item in (first, second)]
    at = "2027-01-15T08:0{}:00Z".format
    assert periods == [[(at(0), at(1)), (at(4), None)], [(at(1), at(3))]]


def test_a_release_of_an_earlier_version_outlives_the_history(client, monkeypatch):
    monkeypatch.setattr(history_table, "RETAINED_CHANGES", 3)
    post(client, "events", as_events(signs(100)))
    old = get(client, "tree")
    post(client, "events", as_events(signs(1, 7)) + [{"x": {"a": 0.5}, "y": "new"}] * 30)
    assert get(client, "tree")["version"] > old["version"]
    approve(client, version=old["version"])
    post(client, "events", flipped(3000) + as_events(signs(3000, 2)))
    assert client.get(f"{MODEL}/tree", params={"version": old["version"]}).status_code == 404
    assert get(client, "tree") == old


def test_both_trees_are_scored_on_the_same_events_and_a_lag_is_told_once(approved):
    release = Tree.from_dict(get(approved, "tree"))
    steady, changed = as_events(signs(1000, 3)), flipped(1000)
    assert "warnings" not in post(approved, "events", [*steady, steady[0] | {"w": 0}])
    assert not get(approved, "metrics")["serving"]["is_behind"]
    assert "release 1 has fallen behind" in post(approved, "events", changed)["warnings"][-1]
    assert "warnings" not in post(approved, "events", changed[:1])
    metrics, events = get(approved, "metrics"), steady + changed + changed[:1]
    served, live = (metrics["serving"][side]["overall"] for side in ("release", "live"))
    hits = [release.predict_one(event["x"]) == event["y"] for event in events]
    assert (served["n"], live["n"], served["accuracy"]) == (2001, 2001, np.mean(hits))
    assert live["accuracy"] > 0.9
    assert metrics["recent"]["accuracy"] == np.mean(hits[-1000:])
    assert metrics["warnings"] == approved.get(MODEL).json()["warnings"][-1:]
    approve(approved)
    assert get(approved, "metrics")["warnings"] == []


def test_the_lone_event_that_puts_a_release_behind_is_told_so_once(approved, crash, start):
    events = iter(flipped(300))
    for event in events:
        warnings = post(approved, "events", event).get("warnings", [])
        is_told = any("fallen behind" in warning for warning in warnings)
        assert is_told == get(approved, "metrics")["serving"]["is_behind"]
        if is_told:
            break
    assert "warnings" not in post(start(crash()), "events", next(events))


def test_lone_events_score_alike_one_by_one_and_together_as_in_a_replay(approved, crash, start):
    events = as_events(signs(40, 3), 0)
    events[10]["w"], events[20]["y"] = 0, "third"
    for event in events[:30]:
        post(approved, "events", event)
    assert get(start(crash()), "metrics") == get(approved, "metrics")
    assert get(approved, "metrics")["serving"]["release"]["overall"]["n"] == 29


@pytest.mark.parametrize("route", ["labels", "events"])
def test_late_labels_score_both_trees_by_their_answers_at_the_time(approved, crash, start, route):
    def ask(client, events):
        post(client, "predict", [{"id": e["id"], "x": e["x"]} for e in events])

    def tell(client, events):
        post(
            client,
            route,
            [e if route == "events" else {"id": e["id"], "y": e["y"]} for e in events],
        )
        serving = get(client, "metrics")["serving"]
        assert serving["release"]["overall"]["accuracy"] < 0.05
        return serving["live"]["overall"]["accuracy"], serving["is_behind"]

    events = [event | {"id": f"late {at}"} for at, event in enumerate(flipped(1200))]
    ask(approved, events[:600])
    client = start(crash())
    assert tell(client, events[:600]) == (pytest.approx(0, abs=0.05), False)
    ask(client, events[600:])
    assert tell(client, events[600:]) == (pytest.approx(0.5, abs=0.05), True)


def test_a_regressions_release_falls_behind_only_when_the_level_moves(client):
    X, y = rentals(5000)
    client.put(MODEL, json={"task": "regression"})
    events = as_events(zip(X.to_dict("records"), y.tolist(), strict=True))
    post(client, "events", events[:3000])
    approve(client)
    post(client, "events", events[3000:4000])
    assert not get(client, "metrics")["serving"]["is_behind"]
    post(client, "events", [event | {"y": 2 * event["y"]} for event in events[4000:]])
    assert get(client, "metrics")["serving"]["is_behind"]
    assert get(client, "diff")["leaves"] or get(client, "diff")["changes"]


def test_a_diff_says_where_two_trees_part(approved):
    nothing = {"changes": [], "leaves": [], "answers": [], "has_all_answers": True}
    assert get(approved, "diff").items() >= (nothing | {"share": 0}).items()
    post(approved, "events", flipped(1500))
    found = get(approved, "diff", **{"from": 1, "to": "live"})
    assert any("in place of" in change["change"] for change in found["changes"])
    for leaf in found["leaves"]:
        assert leaf["where"][0].startswith("a ")
        assert leaf["from"]["prediction"] != leaf["to"]["prediction"]
    assert (len(found["leaves"]), found["share"]) == (2, 1)
    schemas = approved.get("/openapi.json").json()["components"]["schemas"]
    assert found.keys() == schemas["Comparison"]["properties"].keys()
    assert found["answers"][0].keys() == schemas["OtherAnswer"]["properties"].keys()


def test_a_tag_follows_the_tree_that_is_served(approved):
    held = {"If-None-Match": approved.get(f"{MODEL}/tree").headers["etag"]}
    post(approved, "events", flipped(10))
    assert approved.get(f"{MODEL}/tree", headers=held).status_code == 304
    serve(approved, None)
    assert approved.get(f"{MODEL}/tree", headers=held).status_code == 200


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "cause"),
    [
        ("PUT", "serving", {"release": 9}, 404, "no release 9"),
        ("PUT", "serving", {}, 422, "release: Field required"),
        ("PUT", "serving", {"release": True}, 422, "release"),
        ("POST", "releases", {"version": 99}, 404, "version 99"),
        ("POST", "releases", {"notes": ""}, 422, "notes"),
        ("GET", "tree?release=2", None, 404, "no release 2"),
        ("GET", "tree?release=1&version=1", None, 422, "not both"),
        ("GET", "diff?from=last", None, 422, "from"),
    ],
)
def test_a_refusal_changes_nothing(approved, method, route, body, status, cause):
    before = state(approved), get(approved, "releases")
    response = approved.request(method, f"{MODEL}/{route}", json=body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert (state(approved), get(approved, "releases")) == before


def test_a_model_with_no_tree_has_none_to_release(client):
    assert client.post(f"{MODEL}/releases").status_code == 404
    client.put(MODEL)
    assert client.post(f"{MODEL}/releases").status_code == 409


def test_a_kill_and_a_backup_keep_releases_and_decisions(approved, start, crash, data, tmp_path):
    def everything(client):
        return state(client), get(client, "releases"), get(client, "predictions/case")

    post(approved, "events", flipped(300))
    approved.patch(MODEL, json={"max_leaves": 4}).raise_for_status()
    post(approved, "predict", ROW | {"id": "case"})
    post(approved, "events", flipped(300, 2))
    back_up(data, tmp_path / "copy")
    clients = [approved, start(crash()), start(tmp_path / "copy")]
    for client in clients:
        post(client, "events", flipped(50, 3))
    assert everything(clients[1]) == everything(clients[2]) == everything(approved)


def test_a_file_of_format_1_takes_releases(start, data):
    shutil.copy(FORMATS / "service-1.sqlite", data / "m.sqlite")
    client = start()
    tree = get(client, "tree")
    assert (get(client, "releases"), approve(client), get(client, "tree")) == ([], 1, tree)


def test_format_2_opens_with_its_releases_and_decisions(start, data):
    shutil.copy(FORMATS / "service-2.sqlite", data / "m.sqlite")
    client, expected = start(), json.loads((FORMATS / "service-2.json").read_text())
    found = {route: client.get(f"{MODEL}/{route}").json() for route in expected}
    # A warning is worded when it is read.
    [now], [then] = (both["metrics"].pop("warnings") for both in (found, expected))
    advice = r", whose recent loss is \d+% lower; compare the two, and approve a new release"
    assert re.fullmatch(re.escape(then.split(";")[0]) + advice, now)
    assert old_fields(found, expected) == expected


def test_a_regression_of_format_2_opens_with_its_scores_and_its_curve(start, data):
    shutil.copy(FORMATS / "service-regression-2.sqlite", data / "m.sqlite")
    client, held = start(), json.loads((FORMATS / "service-regression-2.json").read_text())
    assert old_fields(get(client, "metrics"), held["metrics"]) == held["metrics"]
    page = client.get("/_dashboard/models/m").json()
    assert [[p["last"], p["value"], p["baseline"]] for p in page["curve"]] == held["steps"]
    assert page["status"]["last_event"] == held["last_event"]


def freeze(client, etag=None, **body):
    return client.post(f"{MODEL}/releases", json=body, headers={"if-match": etag} if etag else {})


def released(client, response):
    return client.get(
        f"{MODEL}/tree?release={response.raise_for_status().json()['release']}"
    ).json()


@pytest.mark.parametrize("format", ["json", "text"])
def test_an_etag_freezes_the_very_tree_that_was_read(client, monkeypatch, format):
    post(client, "events", [{"x": {}, "y": y} for y in "aab"])
    read = client.get(f"{MODEL}/tree").json()
    etag = client.get(f"{MODEL}/tree?format={format}").headers["etag"]
    post(client, "events", [{"x": {}, "y": "b"}] * 5)
    assert (
        released(client, freeze(client, etag))
        == released(client, freeze(client, f"W/{etag}"))
        == read
    )
    assert freeze(client, etag, version=9).status_code == 412
    assert freeze(client, '"made-up"').status_code == 412
    monkeypatch.setattr("tsdt_service._hosting.read_trees.KEPT_SECONDS", 0)
    assert freeze(client, etag).status_code == 412


def test_a_bare_version_is_what_was_read_or_is_refused(client):
    post(client, "events", [{"x": {}, "y": y} for y in "aaab"])
    read = client.get(f"{MODEL}/tree").json()
    post(client, "events", {"x": {}, "y": "b"})
    assert released(client, freeze(client, version=read["version"])) == read
    post(client, "events", [{"x": {}, "y": "b"}] * 5)
    client.get("/_dashboard/models/m")
    assert freeze(client, version=read["version"]).status_code == 409
    read = client.get(f"{MODEL}/tree").json()
    assert released(client, freeze(client, version=read["version"])) == read


def test_a_decision_that_a_change_of_release_overtakes_is_made_again(client, clock, monkeypatch):
    post(client, "events", [{"x": {}, "y": "a"}] * 3)
    post(client, "releases", {})
    registry, write = client.app_state["registry"], Registry.write

    async def overtaken(_registry, name, answers):
        if not answers.view.release:
            clock.now += 1
            await registry.change(name, partial(changes.serve, number=1))
            clock.now += 1
        return await write(registry, name, answers)

    monkeypatch.setattr(Registry, "write", overtaken)
    assert post(client, "predict", {"id": 1, "x": {}})["release"] == 1
    decision, [release] = (client.get(f"{MODEL}/{r}").json() for r in ("predictions/1", "releases"))
    assert (decision["release"], decision["n_earlier"]) == (1, 0)
    assert decision["time"] > release["served"][0]["start"]
