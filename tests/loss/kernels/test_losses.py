import numpy as np
import pytest

from tests.naive import log_marginal
from tsdt_stream._loss.losses import MAKE_OBJECTIVE, evaluate_leaf
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS, Sample


def objective_of(loss, totals, costs=(1.0, 1.0, 1.0)):
    sample = Sample(totals, totals, np.array(costs), n_candidates=50, noise=0.5)
    return MAKE_OBJECTIVE[loss](sample, 0.001, 1.0, 8)


def test_a_leaf_is_worth_its_marginal_likelihood(rng):
    counts, objective = rng.integers(40, size=3), objective_of(LOG_LOSS, np.array([900.0, 60, 40]))
    expected = log_marginal(dict(enumerate(counts.tolist())), dict(enumerate(objective.prior)))
    assert evaluate_leaf(objective, counts.astype(float), 0.0)[0] == pytest.approx(expected)


@pytest.mark.parametrize("costs", [(1.0, 1.0, 1.0), (0.5, 1.0, 9.0)])
@pytest.mark.parametrize("loss", [ACCURACY, LOG_LOSS])
def test_no_split_passes_the_ceiling(rng, loss, costs):
    objective = objective_of(loss, np.array([900.0, 60, 40]), costs)
    for _ in range(50):
        parts = rng.integers(1, 30, (rng.integers(2, 5), 3)).astype(float)
        parts *= np.eye(3)[rng.integers(3, size=len(parts))] if rng.random() < 0.7 else 1
        value = sum(evaluate_leaf(objective, part, 0.0)[0] for part in parts)
        ceiling = evaluate_leaf(objective, parts.sum(axis=0), 0.0)[2]
        assert value - objective.split_cost <= ceiling + 1e-9
