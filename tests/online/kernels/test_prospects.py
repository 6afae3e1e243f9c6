"""The draws that call a round."""

import numpy as np
import pytest

from tests.streams import fitted, uniform
from tsdt_stream._online.prospects import LEAF_LOSSES, draw_prospects, draw_shortfalls, sum_losses


def test_a_leafs_draws_follow_the_posterior_of_its_later_rows_excess(rng):
    leaf_ids, losses = rng.integers(1, 3, 400, np.int32), rng.exponential(size=400)
    weights, leaves = rng.uniform(0.5, 1.5, 400), np.zeros(3, LEAF_LOSSES)
    sum_losses(leaf_ids, losses, weights, 300, leaves)
    random, draws = np.array([1], np.uint64), np.zeros((2000, 3))
    margins = {draw_shortfalls(leaves, random, draw) for draw in draws}
    squares = 0
    for leaf in (1, 2):
        own = leaf_ids == leaf
        searched, later = own & (np.arange(400) < 300), own & (np.arange(400) >= 300)
        n, m = weights[searched].sum(), weights[later].sum()
        old, new = (np.average(losses[part], weights=weights[part]) for part in (searched, later))
        variance = np.cov(losses[own], aweights=weights[own], ddof=0)
        std, squares = m * np.sqrt(variance / n + variance / m), squares + (n + m) * variance
        assert draws[:, leaf].mean() == pytest.approx(m * (new - old), abs=0.1 * std)
        assert draws[:, leaf].std() == pytest.approx(std, rel=0.06)
        assert leaves["row"][leaf] == np.flatnonzero(own)[-1]
    assert not draws[:, 0].any()
    assert [*margins] == [pytest.approx(np.sqrt(squares), rel=0.02)]


@pytest.mark.parametrize("is_wrong", [False, True])
def test_a_round_may_pay_where_a_leaf_has_begun_to_err(is_wrong):
    X, _ = uniform(300)
    model = fitted(X, X.a > 0.5, detect_drift=False)
    learner = model._engine._flushed()
    served, rows = learner.grower.served, learner.rows()
    leaf_ids = served.route(rows)
    rows.labels[270:] ^= is_wrong & (leaf_ids[270:] == 1)
    draws = [draw_prospects(served, rows, 30, learner.grower.planner.random) for _ in range(100)]
    n_rounds = sum(may_pay for may_pay, _ in draws)
    assert n_rounds > 90 if is_wrong else n_rounds < 10
    assert not is_wrong or {leaf_ids[leads[0]] for _, leads in draws} == {1}
