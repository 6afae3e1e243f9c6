"""Growing a tree, as a Gymnasium environment."""

import math
from collections.abc import Collection, Hashable
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tsdt_stream._core.parameters import validate
from tsdt_stream.rl._branches import Branch, Cut
from tsdt_stream.rl._config import Growth, Rewards
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._extraction import binned_tree, finish
from tsdt_stream.rl._fitted import FittedTree
from tsdt_stream.rl._partial_tree import PartialTree
from tsdt_stream.rl._states import State, observe

Observation = NDArray[np.float32]
Info = dict[str, Any]
_Action = Literal["feature", "threshold"]

THESIS = Growth(target_f1=0.9, target_gini=0.1)


class TreeEnv(gymnasium.Env[Observation, Any]):
    """An episode grows one binary tree on a table. Each step splits its most impure leaf.

    With `action="feature"`, an action is a column's position, and the environment takes that
    feature's best split. One that cannot split the leaf wastes the step. With
    `action="threshold"`, it is a score for each feature and then a place, all from -1 to 1: the
    allowed feature with the top score is split at that place among its candidates.

    With no `growth`, a tree also stops at an F1 of 0.9 or a Gini impurity of 0.1, as in the thesis.
    `info` has the tree's `f1`, `gini` and `n_splits`; and, for the next leaf, each feature's
    `action_mask` and `gains`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        state: State = "path",
        action: _Action = "feature",
        growth: Growth | None = None,
        rewards: Rewards | None = None,
        nominal_attributes: Collection[Hashable] | None = None,
        render_mode: Literal["ansi"] | None = None,
    ) -> None:
        validate("state", state, State)
        validate("action", action, _Action)
        validate("growth", growth, Growth | None)
        validate("rewards", rewards, Rewards | None)
        self._state, self._rewards = state, rewards or Rewards()
        self._partial = PartialTree(Dataset(X, y, nominal_attributes), growth or THESIS)
        self.render_mode = render_mode
        n_features = len(self._partial.data.n_bins)
        self.observation_space = spaces.Box(0, 1, self._observe()[0].shape)
        self.action_space = (
            spaces.Discrete(n_features)
            if action == "feature"
            else spaces.Box(-1, 1, (n_features + 1,))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self._partial.reset()
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        partial, rewards = self._partial, self._rewards
        if partial.n_steps and not partial.next_leaf:
            raise gymnasium.error.ResetNeeded("the tree is finished; call reset")
        f1, gini = partial.f1, partial.gini
        partial.grow(self._cut(partial.next_leaf, action) if partial.next_leaf else None)
        is_done = partial.next_leaf is None
        gain = gini - partial.gini if rewards.measure == "gini" else partial.f1 - f1
        worth = partial.f1 * (1 + math.log(partial.growth.max_splits / partial.n_steps))
        tree_weight = rewards.tree_weight if is_done else rewards.early_tree_weight
        reward = rewards.node_weight * gain + tree_weight * worth - rewards.split_cost
        observation, info = self._observe()
        return observation, reward, is_done, False, info

    def tree(self) -> FittedTree:
        """The tree so far, without the splits that change no prediction."""
        partial = self._partial
        return finish(binned_tree(partial), partial.data, partial.growth.min_leaf_rows)

    def render(self) -> Any:
        return self.tree().export() if self.render_mode == "ansi" else None

    def _cut(self, leaf: Branch, action: Any) -> Cut | None:
        options = self._partial.splitter.options(leaf)
        if isinstance(self.action_space, spaces.Discrete):
            if action not in self.action_space:
                raise ValueError(f"the action {action!r} is not in {self.action_space}")
            feature = int(action)
            return Cut(feature, int(options.masks[feature])) if options.allowed[feature] else None
        if np.shape(action) != self.action_space.shape or not np.isfinite(action).all():
            raise ValueError(f"an action must be {len(options.masks) + 1} finite numbers")
        feature = int(np.where(options.allowed, action[:-1], -np.inf).argmax())
        return self._partial.splitter.cut_at(leaf, feature, max(float(action[-1]) + 1, 0) / 2)

    def _observe(self) -> tuple[Observation, Info]:
        partial = self._partial
        options = partial.splitter.options(partial.observed_leaf)
        return observe(self._state, partial, self.np_random), {
            "f1": partial.f1,
            "gini": partial.gini,
            "n_splits": len(partial.cuts),
            "action_mask": options.allowed.astype(np.int8),
            "gains": options.gains.copy(),
        }
