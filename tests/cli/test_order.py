"""A file's order must not make its scores false."""

import numpy as np
import pytest

from tests.cli.conftest import customers, tsdt
from tsdt_cli.files.order import LabelOrder


def is_sorted(labels, n_batches=1):
    order = LabelOrder()
    for batch in np.array_split(labels, n_batches):
        order.add(batch)
    return order.is_sorted


@pytest.mark.parametrize("n_rows", [600, 50_000])  # The longer has one class in its first 20,000.
def test_a_sorted_file_gets_a_warning_in_place_of_its_scores(write, n_rows):
    file = write(customers(n_rows).sort_values("Churn").to_csv(index=False))
    as_it_is, shuffled = (
        tsdt("learn", file, "-l", "Churn", *more)
        for more in (["--in-order"], ["--set", "effort=0"])
    )
    assert "sorted by label" in as_it_is.stderr
    assert as_it_is.stdout.endswith(f"from {n_rows:,} rows.\n")
    assert "ROC AUC" in shuffled.stdout
    assert shuffled.stderr == ""


@pytest.mark.parametrize("n_batches", [1, 7, 150])
def test_sorted_labels_are_found_however_they_are_batched(n_batches):
    assert is_sorted(np.repeat(["a", "b", "c"], 50), n_batches)
    assert is_sorted(np.repeat([False, True], [994, 6]), n_batches)
    assert is_sorted(np.tile(np.repeat([0, 1], [2940, 60]), 10), n_batches)


def test_chance_bursts_and_distinct_labels_are_not_a_sorted_order():
    random = np.random.default_rng(0)
    for share in (0.0, 0.002, 0.05, 0.5):
        assert not any(is_sorted(random.random(n) < share) for n in (1, 10, 100, 3000) * 50)
    assert not is_sorted(np.repeat(random.integers(2, size=1000), 5))
    assert not is_sorted(np.repeat([0, 1], [997, 3]))
    assert not is_sorted(np.arange(1000))
