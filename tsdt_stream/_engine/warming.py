"""Has Numba compile, or load, every kernel."""

import numpy as np

from tsdt_stream._engine.engine import LEARNERS, Engine
from tsdt_stream._online.drift.screen import may_differ
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._tree.predictor import find_leaves_by_column


class _Deaf:
    """A learner calls some kernels only if it has a listener."""

    def predicted(self, labels: object, forecasts: object) -> None: ...

    def changed(self, change: object, tree: object) -> None: ...


def compile_kernels() -> None:
    """Learn short streams that call every kernel, so that no later call waits for the compiler."""
    for learner in LEARNERS:
        engine = Engine(learner, seed=0)
        engine.listen(_Deaf())
        for row in range(512):
            value = row * 0.618 % 1
            x = {"value": value, "kind": row % 3 == 0}
            engine.learn_one(x, int((value > 0.5) == (row < 256)), 1.0)
        engine.__setstate__(engine.__getstate__())
        engine.learn_one({"value": 0.5}, 1, 1.0)
        engine.tree.to_dict()
        engine.root_splits()
    # A narrow band of a rare class is a hot spot, and so many shops must be grouped.
    engine = Engine(objective="log_loss", max_leaves=2, seed=0)
    engine.listen(_Deaf())
    for row in range(512):
        value = row * 0.618 % 1
        engine.learn_one({"value": value, "shop": str(row % 64)}, 0.5 < value < 0.54, 1.0)
    if isinstance(default := engine._flushed(), OnlineLearner):
        may_differ(default.rows(), 8, default.grower)
        default.grower.counted(default.structure, default.rows(), 8)
        predictor = default.grower.served.predictor
        find_leaves_by_column(predictor, np.zeros((2, 1)), np.zeros(1, np.int32))
