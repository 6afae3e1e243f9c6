import pytest

from tests.classic.test_classifier import classic
from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed

PARAMETERS = {"learner": "classic", "samples_per_iteration": 10, "variant": "tsdt"}


def test_the_service_runs_the_classic_learner_and_survives_a_kill(start, crash):
    client, rows = start(), mixed(1500)
    assert client.put(MODEL, json=PARAMETERS).status_code == 201
    for at in range(0, 1000, 125):
        post(client, "events", as_events(rows[at : at + 125]))
    restarted = start(crash())
    assert state(restarted) == state(client)
    assert restarted.put(MODEL, json=PARAMETERS).status_code == 200
    assert restarted.put(MODEL, json={}).status_code == 409

    post(restarted, "predict", [{"x": x, "id": i} for i, (x, _) in enumerate(rows[1000:])])
    post(restarted, "labels", [{"id": i, "y": y} for i, (_, y) in enumerate(rows[1000:])])
    expected = classic(rows, variant="tsdt")
    description, tree, metrics, history = state(restarted)
    assert tree == expected.to_dict()
    assert description["best_value"] == expected.summary["best_value"]
    assert metrics["overall"]["n"] == len(rows) - 1
    assert [change["version"] for change in history] == list(range(1, tree["version"] + 1))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"learner": "forest"}, "learner must be 'tsdt' or 'classic'"),
        ({"learner": "classic", "effort": 2}, "effort"),
        ({"learner": "classic", "gamma": -1}, "gamma"),
        ({"gamma": 1}, "gamma"),
    ],
)
def test_each_learner_takes_its_own_parameters(client, parameters, cause):
    refusal = client.put(MODEL, json=parameters)
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith(cause)
