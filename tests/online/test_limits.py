import os
import random
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

import tsdt_stream
from tests.naive import features_used
from tests.streams import feed, learnt, signs
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels

MIB = 2**20


@contextmanager
def allocating_at_most(n_bytes):
    compile_kernels()
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < n_bytes
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def flooded():
    """A model that has met a unique id and a new feature in each of 20,000 rows."""
    rows = ((x | {"id": f"user-{i}", f"f{i}": 1.0}, y) for i, (x, y) in enumerate(signs(20_000)))
    with allocating_at_most(4 * MIB):
        return learnt(rows, max_size=4)


@pytest.mark.slow
def test_a_flood_of_names_stays_in_bounds_and_is_reported(flooded):
    assert flooded.summary["limits_met"] == ["max_features", "max_size"]
    assert features_used(flooded.to_dict()) == {"a"}


@pytest.mark.slow
def test_a_useful_feature_still_gets_in_after_a_flood(flooded):
    late = (({"late": x["a"], f"g{i}": 1}, y) for i, (x, y) in enumerate(signs(4000)))
    model = feed(flooded.clone(include_attributes=True), late)
    assert features_used(model.to_dict()) == {"late"}


def test_saving_and_loading_at_the_cap_take_little_more_memory(tmp_path):
    rng = random.Random(0)
    rows = (({i: rng.random() for i in range(30)}, rng.randrange(2)) for _ in range(6000))
    model = learnt(rows, max_size=4)
    assert model.summary["limits_met"] == ["max_size"]
    with allocating_at_most(4 * MIB):
        model.save(tmp_path / "model")
        assert TSDTClassifier.load(tmp_path / "model").to_dict() == model.to_dict()


def test_an_id_column_is_reported_and_not_split_on():
    model = learnt((x | {"id": f"user-{i}"}, y) for i, (x, y) in enumerate(signs(5000)))
    assert model.summary["limits_met"] == ["max_categories"]
    assert features_used(model.to_dict()) == {"a"}


def test_hundreds_of_classes():
    rng = random.Random(0)
    rows = [({"tens": a // 10, "ones": a % 10}, a) for a in range(200)]
    model = learnt(rng.choices(rows, k=8000))
    assert sum(model.predict_one(x) == y for x, y in rows) > 190


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "tsdt_stream"
    shutil.copytree(Path(tsdt_stream.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # Files in place of the cache folders stop even root from writing.
    for blocked in [
        tmp_path / "home",
        *(p.with_name("__pycache__") for p in package.rglob("*.py")),
    ]:
        blocked.touch()
    script = (
        "import tsdt_stream as t; from tsdt_stream._core.posterior import beta_moments;"
        "print(t.__file__, beta_moments(0.0, 0.0)[0])"
    )
    environment = {"HOME": str(tmp_path / "home"), "PATH": os.defpath}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert output.decode().split() == [str(package / "__init__.py"), "0.5"]
    assert not list(tmp_path.rglob("*.nbi"))
