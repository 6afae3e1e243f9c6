"""A wrong reading of the clock destroys nothing, and a right one is believed in the end."""

from types import SimpleNamespace

import pytest

from tests.service.conftest import MODEL, post
from tsdt_service._clock import DOUBT_SECONDS, Clock

DAY = 86_400


@pytest.mark.parametrize("days", [40, 730, -40, -730])
@pytest.mark.parametrize("is_restarted", [False, True])
def test_writes_under_a_wrong_clock_lose_nothing(client, start, crash, clock, days, is_restarted):
    post(client, "predict", [{"id": i, "x": {}} for i in ("before", "labelled")])
    client.app_state["registry"].save_clock()
    clock.now += days * DAY
    client = start(crash()) if is_restarted else client
    post(client, "predict", {"id": "during", "x": {}})
    assert post(client, "labels", {"id": "labelled", "y": 1})["accepted"] == 1
    clock.now -= days * DAY
    post(client, "events", [])
    assert (
        post(client, "labels", [{"id": i, "y": 1} for i in ("before", "during")])["accepted"] == 2
    )
    assert client.get(f"{MODEL}/predictions/labelled").json()["y"] == 1


def test_a_folder_with_no_clock_file_does_not_trust_a_first_reading(tmp_path):
    reading = Clock(tmp_path / "clock", 1e9, lambda: 1e9 - 730 * DAY, lambda: 0.0).read()
    assert reading.latest == 1e9


def test_a_stamp_from_the_future_does_not_keep_its_prediction(client, clock):
    client.put(MODEL, json={"pending_seconds": 60})
    clock.now += 730 * DAY
    post(client, "predict", {"id": 1, "x": {}})
    for step in (-730 * DAY, 100):
        clock.now += step
        post(client, "events", [])
    assert client.get(MODEL).json()["n_expired"] == 1


def test_a_long_stop_is_believed_after_an_hour_of_running_even_in_parts(tmp_path):
    now = SimpleNamespace(wall=1e9, steady=0.0)

    def run(n_minutes, wrong_minute=None):
        clock = Clock(tmp_path / "clock", None, lambda: now.wall, lambda: now.steady)
        for minute in range(n_minutes):
            now.wall, now.steady = now.wall + 60, now.steady + 60
            now.wall += (error := 999 * DAY * (minute == wrong_minute))
            clock.read()
            now.wall -= error
        clock.save()
        return now.wall - clock.read().earliest

    assert run(5) == 0
    now.wall += 40 * DAY
    assert run(40) == 40 * DAY
    now.wall += DAY
    assert run(30, wrong_minute=20) == DAY
    assert run(int(DOUBT_SECONDS / 60)) == 0
