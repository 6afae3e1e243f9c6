"""The losses along a stream, and the points that the page draws from them."""

import json

import numpy as np
import pytest
from scipy.special import entr

from tsdt_service._dashboard.chart import points
from tsdt_service._disk.state_migrations import upgrade_state
from tsdt_stream._metrics.curve import Curve


def events_of(rng, miss_rates):
    n = len(miss_rates)
    return np.column_stack(
        [rng.random(n) < miss_rates, rng.exponential(size=n), rng.integers(3, size=n)]
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_point_is_true_of_its_events_however_they_were_batched_or_stored(seed):
    rng = np.random.default_rng(seed)
    events = events_of(rng, np.repeat(rng.random(30), rng.integers(10, 9000, 30)))
    events[rng.random(len(events)) < 0.1, 0] = np.nan
    curve = Curve(5)
    for part in np.split(events, np.sort(rng.integers(len(events), size=6))):
        curve = Curve.from_json(json.loads(json.dumps(curve.plus(part, 3).to_json())))
    for metric in ("accuracy", "log_loss", "mae"):
        drawn = points(curve, metric)
        assert drawn == points(Curve(5).plus(events, 3), metric)
        assert [p["first"] - 1 for p in drawn] + [5 + len(events)] == [5] + [
            p["last"] for p in drawn
        ]
        for point in drawn:
            stretch = events[point["first"] - 6 : point["last"] - 5]
            first, second, labels = stretch[~np.isnan(stretch[:, 0])].T
            shares = np.bincount(labels.astype(int)) / len(labels)
            expected = {
                "accuracy": (1 - first.mean(), shares.max()),
                "log_loss": (second.mean(), entr(shares).sum()),
                "mae": (first.mean(), second.mean()),
            }
            assert (point["value"], point["baseline"]) == pytest.approx(expected[metric])
            assert point["low"] <= point["high"]


@pytest.mark.parametrize(("before", "after"), [(280_000, 12_000), (5_000, 2_000_000)])
def test_a_short_collapse_stays_whole_and_the_rest_stays_even(before, after):
    rates = np.repeat([0.05, 0.5, 0.05], [before, 1500, after])
    curve = Curve().plus(events_of(np.random.default_rng(0), rates), 3)
    drawn = points(curve, "accuracy")
    worst = min(drawn, key=lambda point: point["value"])
    assert worst["value"] == pytest.approx(0.5, abs=0.05)
    assert before < worst["first"] < worst["last"] <= before + 1500
    assert drawn[-1]["value"] == pytest.approx(0.95, abs=0.02)
    assert len(drawn) >= 100
    assert len(curve.stretches) < 512


def test_a_curve_of_format_1_keeps_its_accuracies():
    tallies = [[[0, 2], [0, 2]]] * 100 + [[[2, 0], [1, 1]]] * 100  # of four events each
    upgrade_state(state := {"parameters": {}, "scoreboard": [[], 0, [], tallies]}, 800)
    curve = Curve.from_json(state["scoreboard"][3])
    first, *_, last = drawn = points(curve, "accuracy")
    assert (first["value"], last["value"], last["last"]) == (1, 0.25, 800)
    assert sum(point["value"] * point["n"] for point in drawn) == pytest.approx(500)
    assert points(curve, "log_loss") == []
