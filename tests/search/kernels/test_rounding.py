"""Round thresholds, against a twin that writes numbers out and counts each move's errors."""

from decimal import Decimal

import numpy as np
import pytest

from tests.streams import learnt
from tests.tree.kernels.test_tree import stump
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import NO_TARGETS, Rows
from tsdt_stream._search.rounding import round_moves
from tsdt_stream._tree.predictor import make_predictor

LOSSES = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]])


@pytest.fixture(scope="module")
def schema():
    return learnt([({"a": 0.0}, 0)])._engine._flushed().schema


def round_numbers(threshold, reach):
    """From the roundest: zero; one figure; that and a 5; two figures; and so on."""
    exact = Decimal(threshold)
    numbers = [0.0]
    for level in range(1, 12):
        step = Decimal(1 if level % 2 else 5).scaleb(exact.adjusted() - level // 2)
        around = [float((round(exact / step) + shift) * step) for shift in (-1, 0, 1)]
        numbers += sorted(around, key=lambda number: abs(number - threshold))[:2]
    return [number for number in numbers if abs(number - threshold) <= reach]


def slow_move(values, labels, threshold, reach):
    is_right = (values > threshold) == labels
    numbers = round_numbers(threshold, reach)
    farthest = 1.001 * max(abs(number - threshold) for number in numbers)
    has_strays = not is_right[abs(values - threshold) < farthest].all()
    for number in numbers:
        gains = ((values > number) == labels) * 1.0 - is_right
        if gains.sum() >= -np.sqrt(2 * ((gains > 0).sum() + has_strays)):
            return [(0, number, gains.sum())]
    return []


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_a_threshold_moves_to_the_roundest_number_that_does_as_well(rng, schema, noise):
    for scale in 10.0 ** rng.integers(-4, 6, 30):
        values, threshold = scale * rng.uniform(-1, 1, 300), scale * rng.uniform(-0.8, 0.8)
        labels = ((values > threshold) ^ (rng.random(300) < noise)).astype(np.int32)
        rows = Rows(Values.of(values[:, None]), labels, np.ones(300), np.zeros(300, int))
        tree, cuts = stump(threshold), np.array([[threshold + scale / 8, np.inf]])
        outputs = LOSSES, NO_TARGETS
        moves = list(round_moves(tree, make_predictor(tree, schema), rows, cuts, outputs, 1.0))
        assert moves == slow_move(values, labels, threshold, scale / 8)
        assert noise or moves[0][2] == 0
