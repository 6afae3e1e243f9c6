"""Has Numba compile, or load, every kernel, by learning short streams that call them."""

from typing import Any

import numpy as np

from tsdt_stream._core.jit import compile_beside, is_compiled
from tsdt_stream._data.batch import Batch
from tsdt_stream._engine.engine import Engine
from tsdt_stream._learners import DEFAULT_LEARNER, REGRESSOR
from tsdt_stream._online.drift.screen import Look, are_bursty, have_changed
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._search.search import search_calls


class _Deaf:
    """A learner calls some kernels only if it has a listener."""

    def predicted(self, labels: object, forecasts: object) -> None: ...

    def changed(self, change: object, tree: object) -> None: ...


def compile_kernels(*, may_defer: bool = False) -> None:
    """With `may_defer`, a spare core goes on with those that a default classifier does not need."""
    _warm(DEFAULT_LEARNER)
    is_cold = may_defer and not is_compiled(search_calls(keeps_sizes=True))
    if not (is_cold and compile_beside(_warm_the_rest)):
        _warm_the_rest()


def _warm_the_rest() -> None:
    _warm(REGRESSOR)
    _warm("classic")
    _warm_rare_cases()
    _warm_rare_cases(max_leaves=2)


def _warm(learner: str) -> None:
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


def _warm_rare_cases(**constraints: Any) -> None:
    """A narrow band of a rare class is a hot spot, and so many shops must be grouped."""
    engine = Engine(objective="log_loss", seed=0, **constraints)
    engine.listen(_Deaf())
    values, shops = np.arange(512) * 0.618 % 1, [str(row % 64) for row in range(512)]
    batch = Batch({"value": values, "shop": shops}, (values > 0.5) & (values < 0.54), np.ones(512))
    engine.learn_many(batch)
    engine.root_splits()
    if isinstance(learner := engine._flushed(), OnlineLearner):
        have_changed(learner.rows(), Look(512, 8, 16), learner.grower)
        are_bursty(learner.grower.monitor.recent_errors, 0)
        learner.grower.counted(learner.structure, learner.rows(), 8)
    for name in (DEFAULT_LEARNER, REGRESSOR):
        table, sizes = batch._replace(y=1.0 * np.asarray(batch.y)), np.ones(512, np.int32)
        empty = Engine(name, effort=0.01, seed=0, **constraints)
        empty.with_table(table, sizes, None, lambda _: None, with_frontier=not constraints)
