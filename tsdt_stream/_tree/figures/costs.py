"""`class_costs`: how it is checked, and what it makes a miss of each class cost."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.parameters import between, validate
from tsdt_stream._data.scalars import Scalar, clean_label, find_label, show

BALANCED = "balanced"
Costs = Mapping[Any, float] | str | None

_Cost = Annotated[float, between(1e-9, 1e9)]


def check_costs(name: str, costs: Any) -> Costs:
    if isinstance(costs, str) and costs == BALANCED:
        return costs
    if not isinstance(costs, Mapping):
        raise ValueError(
            f"{name} must be {BALANCED!r}, or a dict from labels to the costs of missing them, "
            f"not {show(costs)}"
        )
    for label, cost in costs.items():
        validate(f"in {name}, the cost of {show(label)}", cost, _Cost)
    return {clean_label(label): cost for label, cost in costs.items()}


def stated_costs(costs: Costs, labels: Sequence[Scalar]) -> list[float] | str | None:
    """As a tree's JSON has them: in the order of `labels`."""
    if not isinstance(costs, Mapping):
        return costs
    by_code = {find_label(label, labels): float(cost) for label, cost in costs.items()}
    return [by_code.get(code, 1.0) for code in range(len(labels))]


def costs_by_class(costs: Costs, labels: Sequence[Scalar], totals: Floats) -> Floats:
    """In the order of `labels`, whose weights are `totals`, and scaled to a mean of 1 by row."""
    by_class = np.ones(len(labels))
    if costs is None:
        return by_class
    if isinstance(costs, str):
        np.divide(totals.max(), totals, out=by_class, where=totals > 0)
    else:
        by_class[:] = stated_costs(costs, labels)
    scaled: Floats = by_class / (by_class @ totals / totals.sum())
    return scaled
