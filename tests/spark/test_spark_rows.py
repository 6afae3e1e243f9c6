"""What an executor does with a key's rows. It needs no Java; tests/spark has the real engine."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tsdt_stream import ModelFileError
from tsdt_stream._engine import Engine
from tsdt_stream.spark import _state
from tsdt_stream.spark._state import KeyState, Tally
from tsdt_stream.spark._update import learn_rows, report


def rows(values, labels, order=None):
    order = range(len(values)) if order is None else order
    return pd.DataFrame({"x0": values, "label": labels, "order": order, "fault": 0})


def after(*batches):
    state = KeyState(Engine(seed=0), Tally())
    for batch in batches:
        learn_rows(state, batch, ["a"])
        state = KeyState.unpack(*state.pack())
    return report(state)


def test_tied_rows_give_one_tree_however_they_arrive():
    batch = rows(range(300), [n % 7 > 2 for n in range(300)], [n // 100 for n in range(300)])
    assert after(batch) == after(batch.sample(frac=1, random_state=0))


def test_tied_copies_of_a_row_do_not_look_like_drift():
    random = np.random.default_rng(0)
    values = random.integers(15, size=4000)
    batch = rows(values, (values < 8) ^ (random.random(4000) < 0.05), 0)
    result = after(batch)
    assert result == after(batch.sample(frac=1, random_state=0))
    root = json.loads(result["tree"])["root"]
    assert (int(root["threshold"]), sum(root["counts"])) == (7, 4000)


def test_a_label_that_changes_type_is_reported():
    result = after(rows([1, 2], [False, True]), rows([1, 2], ["False", "True"]))
    assert (result["n_seen"], result["n_bad"]) == (2, 2)
    assert "label has changed its type" in result["error"]


@pytest.mark.slow
def test_classes_past_the_limit_are_bad_rows_and_known_ones_are_learnt():
    result = after(rows([0] * 5000, range(5000)), rows([0, 0], [9999, 1], [5000, 5001]))
    assert (result["n_seen"], result["n_bad"]) == (4097, 905)
    assert "one class too many" in result["error"]


def test_a_column_that_changes_type_is_reported():
    result = after(rows([1, 2], [0, 1]), rows(["one", "two"], [0, 1]))
    assert (result["n_seen"], result["n_bad"], result["n_late"]) == (2, 2, 0)
    assert "'a' is numeric" in result["error"]


def test_state_from_a_newer_release_is_refused():
    model, tally = KeyState(Engine(), Tally()).pack()
    with pytest.raises(ModelFileError, match="upgrade"):
        KeyState.unpack(model, json.dumps(json.loads(tally) | {"format": 2}))


def test_without_the_extra_the_import_says_what_to_install():
    script = "import sys; sys.modules['pyspark'] = None; import tsdt_stream.spark"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"install tsdt-stream[spark]" in result.stderr


def test_older_state_goes_through_the_migrations(monkeypatch):
    packed = KeyState(Engine(), Tally(n_late=1)).pack()
    monkeypatch.setattr(
        _state, "MIGRATIONS", [lambda tally: tally.update(n_late=tally["n_late"] + 1)]
    )
    assert KeyState.unpack(*KeyState.unpack(*packed).pack()).tally.n_late == 2
