"""The service measures how late labels are, from their ids, and judges change that far ahead."""

import numpy as np
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import signs, uniform


def send_late(client, rows, delay, step):
    """Ask about each row, and give its label `delay` rows later. Return the answers."""
    answers = []
    for start in range(0, len(rows), step):
        asked = [{"id": at, "x": rows[at][0]} for at in range(start, start + step)]
        answers += [answer["prediction"] for answer in post(client, "predict", asked)]
        if known := range(max(start - delay, 0), max(start + step - delay, 0)):
            post(client, "labels", [{"id": at, "y": rows[at][1]} for at in known])
    return answers


def delay_of(client):
    return client.get(f"{MODEL}/metrics").json()["label_delay"]


def test_the_delay_is_reported_and_outlasts_a_crash_and_a_patch(client, crash, start):
    post(client, "events", as_events(signs(5)))
    assert delay_of(client) is None
    send_late(client, signs(1000), 200, 10)
    assert delay_of(client) == pytest.approx(205, abs=5)
    again = start(crash())
    assert (state(again), delay_of(again)) == (state(client), delay_of(client))
    again.patch(MODEL, json={"label_delay": 50}).raise_for_status()
    assert delay_of(again) == delay_of(client)


def test_the_batches_of_the_labels_and_a_refused_one_change_nothing(start, tmp_path):
    rows, files = [(x, y == (at < 900)) for at, (x, y) in enumerate(signs(1500))], []
    for size in (1500, 70):
        (tmp_path / str(size)).mkdir()
        client = start(tmp_path / str(size))
        post(client, "predict", [{"id": at, "x": x} for at, (x, _) in enumerate(rows)])
        labels = [{"id": at, "y": y} for at, (_, y) in enumerate(rows)]
        if size == 70:
            spoilt = [*labels[:-1], {"id": 1499, "y": True, "w": -1}]
            assert client.post(f"{MODEL}/labels", json=spoilt).status_code == 422
        for first in range(0, len(labels), size):
            post(client, "labels", labels[first : first + size])
        files.append((client.get(f"{MODEL}/file").content, delay_of(client)))
    assert files[0] == files[1]


@pytest.mark.slow
@pytest.mark.parametrize("given", [{}, {"label_delay": 0}])
def test_a_cycle_is_not_chased_where_labels_are_half_of_it_late(client, given):
    X, chance = uniform(30_000)
    y = (10 * (X.a > 0.5) + 4 * np.sin(X.index * np.pi / 3000) + 5 * chance).to_numpy()
    client.put(MODEL, json={"task": "regression"} | given)
    rows = list(zip(X.to_dict("records"), y.tolist(), strict=True))
    errors = np.array(send_late(client, rows, 3000, 100)[9000:]) - y[9000:]
    assert 1 - np.mean(errors**2) / y.var() > 0.68
    assert delay_of(client) == pytest.approx(3050, abs=50)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_rows_that_the_empty_model_could_not_answer_count_for_neither_tree(client, task):
    client.put(MODEL, json={"task": task})
    rows = [(x, int(y)) for x, y in signs(300)]
    post(client, "predict", [{"id": at, "x": x} for at, (x, _) in enumerate(rows[:100])])
    post(client, "events", as_events(rows[100:]))
    client.post(f"{MODEL}/releases", json={}).raise_for_status()
    client.put(f"{MODEL}/serving", json={"release": 1}).raise_for_status()
    post(client, "labels", [{"id": at, "y": y} for at, (_, y) in enumerate(rows[:100])])
    post(client, "events", as_events(rows[100:110]))
    serving = client.get(f"{MODEL}/metrics").json()["serving"]
    assert serving["release"]["overall"]["n"] == serving["live"]["overall"]["n"] == 10
