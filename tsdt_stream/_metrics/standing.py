"""How a model is doing now, by the measure that suits it: what a list of models is sorted by."""

from typing import Literal, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from tsdt_stream._core.jit import Floats

Metric = Literal["accuracy", "log_loss", "mae"]

FEWEST_SCORED = 100  # With fewer, an accuracy is not known to within ten points.
_FEWEST_TELLING = 30
_STANDARD_ERRORS, _LEAST_RISE, _LEAST_GAIN = 4.0, 0.5, 0.05


class Losses(NamedTuple):
    """A model's losses, each of which is a miss, a log loss or an absolute error."""

    recent: Floats  # by event
    baseline: float  # the mean of a model that knows no feature, on the same events
    overall: float
    n_telling: int  # the recent events that are not of the commonest class
    is_sorted: bool = False  # by label, as late ones may come, which says nothing of the tree


class Standing(TypedDict):
    """How the recent predictions fared. Accuracy is given as a loss, the share of misses."""

    loss: float
    baseline: float
    overall: float
    has_fallen: bool
    is_weak: bool


def standing_of(losses: Losses | None, *, is_weighted: bool) -> Standing | None:
    """Scores ignore weights, so a tree that heeds them cannot be held to the baseline."""
    if losses is None or len(losses.recent) < FEWEST_SCORED:
        return None
    recent, baseline, overall, n_telling, is_sorted = losses
    loss, error = float(recent.mean()), float(recent.std() / np.sqrt(len(recent)))
    has_risen = loss - overall > max(_STANDARD_ERRORS * error, _LEAST_RISE * overall)
    is_judged = n_telling >= _FEWEST_TELLING and not (is_sorted or is_weighted)
    return Standing(
        loss=loss,
        baseline=baseline,
        overall=overall,
        has_fallen=has_risen and not is_sorted,
        is_weak=is_judged and loss > (1 - _LEAST_GAIN) * baseline,
    )
