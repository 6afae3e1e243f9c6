"""The options, in three small groups."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from tsdt_stream._settings import check_number


@dataclass(frozen=True, kw_only=True)
class Growth:
    """When a tree is finished: at the first of these limits that it meets."""

    max_splits: int = 11
    max_depth: int = 11
    min_leaf_rows: int = 5
    target_f1: float = 1.0
    target_gini: float = 0.0  # the leaves' mean, weighted by their rows

    def __post_init__(self) -> None:
        check_number("max_splits", self.max_splits, 1, 1000, whole=True)
        check_number("max_depth", self.max_depth, 1, 64, whole=True)
        check_number("min_leaf_rows", self.min_leaf_rows, 1, 10**9, whole=True)
        check_number("target_f1", self.target_f1, 0, 1)
        check_number("target_gini", self.target_gini, 0, 1)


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
            check_number(name, getattr(self, name), 0, 1000)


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
        check_number("episodes", self.episodes, 1, 10**6, whole=True)
        if not isinstance(self.hidden, tuple | list):
            raise ValueError(f"hidden must list widths, such as [64, 64], not {self.hidden!r}")
        for width in self.hidden:
            check_number("a hidden layer's width", width, 1, 4096, whole=True)
        for name in ("learning_rate", "gamma", "final_epsilon", "guidance"):
            check_number(name, getattr(self, name), 0, 1)


GROUPS: dict[str, Any] = {"growth": Growth, "rewards": Rewards, "training": Training}


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_group(name: str, value: object, kind: type) -> None:
    if not (value is None or isinstance(value, kind)):
        raise ValueError(f"{name} must be a {kind.__name__} or None, not {value!r}")
