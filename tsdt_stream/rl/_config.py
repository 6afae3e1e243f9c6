"""The options, in three small groups."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from tsdt_stream._core.parameters import Number


@dataclass(frozen=True, kw_only=True)
class Growth:
    """When a tree is finished: at the first of these limits that it meets."""

    max_splits: int = 11
    max_depth: int = 11
    min_leaf_rows: int = 5
    target_f1: float = 1.0
    target_gini: float = 0.0  # the leaves' mean, weighted by their rows

    def __post_init__(self) -> None:
        Number(1, 1000, whole=True)("max_splits", self.max_splits)
        Number(1, 64, whole=True)("max_depth", self.max_depth)
        Number(1, 10**9, whole=True)("min_leaf_rows", self.min_leaf_rows)
        Number(0, 1)("target_f1", self.target_f1)
        Number(0, 1)("target_gini", self.target_gini)


@dataclass(frozen=True, kw_only=True)
class Rewards:
    """A weighted mix of node and tree rewards. With `node_weight=0` they are sparse.

    A node's reward is what it gains the tree in `measure`. A tree's is
    `F1 * (1 + log(max_splits / splits))`.
    """

    measure: Literal["gini", "f1"] = "gini"
    node_weight: float = 1.0
    tree_weight: float = 1.0  # at the last step
    early_tree_weight: float = 0.0  # at the steps before it
    split_cost: float = 0.0

    def __post_init__(self) -> None:
        check_choice("measure", self.measure, ("gini", "f1"))
        for name in ("node_weight", "tree_weight", "early_tree_weight", "split_cost"):
            Number(0, 1000)(name, getattr(self, name))


@dataclass(frozen=True, kw_only=True)
class Training:
    """How the agent learns."""

    episodes: int = 500
    hidden: tuple[int, ...] = (128, 128)
    learning_rate: float = 0.001
    gamma: float = 0.995
    final_epsilon: float = 0.08
    guidance: float = 0.9  # the share of random moves whose odds grow with the Gini gain

    def __post_init__(self) -> None:
        Number(1, 10**6, whole=True)("episodes", self.episodes)
        if not isinstance(self.hidden, tuple | list):
            raise ValueError(f"hidden must list widths, such as [64, 64], not {self.hidden!r}")
        for width in self.hidden:
            Number(1, 4096, whole=True)("a hidden layer's width", width)
        for name in ("learning_rate", "gamma", "final_epsilon", "guidance"):
            Number(0, 1)(name, getattr(self, name))


GROUPS: dict[str, Any] = {"growth": Growth, "rewards": Rewards, "training": Training}


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_group(name: str, value: object, kind: type) -> None:
    if not (value is None or isinstance(value, kind)):
        raise ValueError(f"{name} must be a {kind.__name__} or None, not {value!r}")
