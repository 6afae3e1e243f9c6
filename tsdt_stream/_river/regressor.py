"""The default learner as a River regressor."""

from typing import Any

import numpy as np
from river import base

from tsdt_stream._core.naming import public
from tsdt_stream._data.frames import as_frame, take_series
from tsdt_stream._data.scalars import Row
from tsdt_stream._learners import REGRESSOR
from tsdt_stream._online.parameters import RegressorParameters
from tsdt_stream._river.base import Refining
from tsdt_stream._tree.flat import no_classes


@public
class TSDTRegressor(Refining, base.MiniBatchRegressor, RegressorParameters):
    """A Thompson Sampling Decision Tree that predicts a number, with a constant in each leaf.

    It searches for the tree that maximises `R² - split_penalty * splits` on the latest rows, and
    serves the best one found. It takes rows as `TSDTClassifier` does, and targets in any unit.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> model = TSDTRegressor(seed=0)
    >>> for hour in range(240):
    ...     model.learn_one({"hour": hour % 24}, 80.0 if hour % 24 >= 8 else 15.0)
    >>> model.n_leaves, model.predict_one({"hour": 9})
    (2, 80.0)
    """

    _learner_name = REGRESSOR

    def predict_one(self, x: Row, **_: Any) -> float:
        """The number in the row's leaf or, as in River's own regressors, 0 before the first row."""
        return self._engine.predict_one(x) or 0.0

    def predict_many(self, X: Any) -> Any:
        """A series of numbers, of the same kind as the frame `X`."""
        if self._engine.n_seen:
            return self.tree._predictions(X, self._engine.doubt_frame)
        return take_series([0.0], np.zeros(1, np.intp), np.zeros(len(X), np.intp), like=as_frame(X))

    @property
    def predict_proba_one(self) -> Any:
        """Refused as an attribute, since River looks for it with `hasattr`."""
        raise AttributeError(no_classes("predict_proba_one"))

    @property
    def predict_proba_many(self) -> Any:
        raise AttributeError(no_classes("predict_proba_many"))
