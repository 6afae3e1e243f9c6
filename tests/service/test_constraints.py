import pytest

from tests.online.test_constraints import loans
from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import learnt

GIVEN = {"max_leaves": 4, "min_leaf_rows": 50, "monotone": {"debt": 1}, "exclude": ["gender"]}
ROWS = [(x | {"gender": f"secret {row}"}, y) for row, (x, y) in enumerate(loans(600))]


def test_the_service_learns_the_librarys_constrained_tree(client):
    client.put(MODEL, json=GIVEN).raise_for_status()
    post(client, "events", as_events(ROWS))
    assert client.get(f"{MODEL}/tree").json() == learnt(ROWS, **GIVEN).to_dict()


def test_an_excluded_value_reaches_no_file_and_a_restart_loses_nothing(start, crash):
    client = start()
    client.put(MODEL, json=GIVEN).raise_for_status()
    assert "warnings" not in post(client, "events", as_events(ROWS[:400], 0))
    post(client, "events", as_events(ROWS[400:401])[0])
    line = '{"x": {"debt": Infinity, "\\u0067ender": ["secret"]}, "y": "yes"}\n'
    headers = {"content-type": "application/x-ndjson"}
    client.post(f"{MODEL}/events", content=line * 2, headers=headers).raise_for_status()
    post(client, "predict", [{"x": ROWS[i][0], "id": i} for i in range(500, 600)] + [{"x": {}}])
    post(client, "labels", [{"id": i, "y": ROWS[i][1]} for i in range(500, 550)])
    restarted = start(folder := crash())
    assert state(restarted) == state(client)
    assert post(restarted, "labels", {"id": 599, "y": "no"})["n_seen"] == 454
    stored = b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())
    assert b"region" in stored
    assert b"secret" not in stored


def test_a_misspelt_name_is_warned_of_in_the_receipt(client):
    client.put(MODEL, json={"exclude": ["Gender"]}).raise_for_status()
    assert "did you mean 'gender'" in post(client, "events", as_events(ROWS[:1]))["warnings"][0]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"monotone": {"debt": 2}}, "direction of 'debt'"),
        ({"exclude": "gender"}, "exclude"),
        ({"learner": "classic", "max_leaves": 4}, "max_leaves"),
    ],
)
def test_a_constraint_that_cannot_apply_is_refused(client, given, cause):
    response = client.put(MODEL, json=given)
    assert response.status_code == 422
    assert cause in response.text


def test_a_row_that_gives_an_excluded_feature_twice_is_refused_and_not_stored(client, crash):
    client.put(MODEL, json={"exclude": ["user.pin"]}).raise_for_status()
    event = {"x": {"user": {"pin": "secret"}, "user.pin": "other"}, "y": 1}
    assert "given twice" in client.post(f"{MODEL}/events", json=event).json()["detail"]
    assert not any(b"secret" in path.read_bytes() for path in crash().iterdir() if path.is_file())
