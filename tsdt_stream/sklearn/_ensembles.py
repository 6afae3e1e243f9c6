"""What `class_costs` comes to inside scikit-learn's ensembles.

They pass their members labels recoded as 0 to k - 1, and nothing but the call stack shows it.
"""

import traceback
from collections.abc import Mapping
from typing import Any

from sklearn.ensemble import VotingClassifier

from tsdt_stream._data.scalars import find_label, show

# The functions that fit a member of a vote or a stack, of a bag, and of a reduction to two classes.
_MEMBER_FITS = ("_fit_single_estimator", "_parallel_build_estimators", "_fit_binary")


def costs_as_fitted(costs: Any) -> Any:
    """The costs by the labels that `fit` was given. Raise where an ensemble would lose them."""
    frames = [frame for frame, _ in traceback.walk_stack(None)] if costs else []
    frames = [f for f in frames if f.f_globals.get("__name__", "").startswith("sklearn.")]
    n_ensembles = sum(frame.f_code.co_name in _MEMBER_FITS for frame in frames)
    if not n_ensembles:
        return costs
    owners = (frame.f_locals.get("self") for frame in frames)
    vote = next((owner for owner in owners if isinstance(owner, VotingClassifier)), None)
    if n_ensembles > 1 or vote is None or vote.voting != "hard":
        raise ValueError(
            "class_costs cannot hold in this ensemble, which recodes the labels or goes by "
            "probabilities, which costs never change; leave class_costs out, and give the "
            "ensemble's fit sample_weight=sklearn.utils.compute_sample_weight(costs, y)"
        )
    if not isinstance(costs, Mapping):
        return costs
    labels = vote.classes_.tolist()
    if unknown := [label for label in costs if find_label(label, labels) is None]:
        raise ValueError(f"class_costs has {show(unknown[0])}, which is not a label in y")
    return {find_label(label, labels): cost for label, cost in costs.items()}
