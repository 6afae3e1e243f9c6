"""The options, in three small groups."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from tsdt_stream._core.parameters import between, validate
from tsdt_stream._stream.parameters import Share

_Weight = Annotated[float, between(0, 1000)]


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in fields(self):
            validate(field.name, getattr(self, field.name), field.type)


@dataclass(frozen=True, kw_only=True)
class Growth(_Checked):
    """When a tree is finished: at the first of these limits that it meets."""

    max_splits: Annotated[int, between(1, 1000)] = 11
    max_depth: Annotated[int, between(1, 64)] = 11
    min_leaf_rows: Annotated[int, between(1, 10**9)] = 5
    target_f1: Share = 1.0
    target_gini: Share = 0.0  # the leaves' mean, weighted by their rows


@dataclass(frozen=True, kw_only=True)
class Rewards(_Checked):
    """A weighted mix of node and tree rewards. With `node_weight=0` they are sparse.

    A node's reward is what it gains the tree in `measure`. A tree's is
    `F1 * (1 + log(max_splits / splits))`.
    """

    measure: Literal["gini", "f1"] = "gini"
    node_weight: _Weight = 1.0
    tree_weight: _Weight = 1.0  # at the last step
    early_tree_weight: _Weight = 0.0  # at the steps before it
    split_cost: _Weight = 0.0


@dataclass(frozen=True, kw_only=True)
class Training(_Checked):
    """How the agent learns."""

    episodes: Annotated[int, between(1, 10**6)] = 500
    hidden: Sequence[Annotated[int, between(1, 4096)]] = (128, 128)
    learning_rate: Share = 0.001
    gamma: Share = 0.995
    final_epsilon: Share = 0.08
    guidance: Share = 0.9  # the share of random moves whose odds grow with the Gini gain


GROUPS: dict[str, Any] = {"growth": Growth, "rewards": Rewards, "training": Training}
