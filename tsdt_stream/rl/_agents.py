"""DQN, Double DQN and NAF: how each explores, and one way in which all three learn."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import optax
from jax import Array

from tsdt_stream.rl import _networks as networks
from tsdt_stream.rl._config import Training
from tsdt_stream.rl._environment import Info, Observation
from tsdt_stream.rl._networks import Network
from tsdt_stream.rl._replay import Replay, Steps

SolverName = Literal["dqn", "ddqn", "naf"]

_BATCH, _WARM_UP, _MAX_REPLAY = 25, 100, 100_000  # steps
_GREED = 12  # a guided move's odds are this power of the Gini gain
_JITTER = 0.5  # of NAF's threshold, at an epsilon of 1


class Solver(NamedTuple):
    is_continuous: bool
    policy: Callable[[Network, Any, Any], Array]
    loss: Callable[[Network, Network, Steps], Array]
    updates_per_step: int
    # Every so many updates, the target network moves this share of the way to the other.
    target_period: int
    target_share: float


SOLVERS = {
    "dqn": Solver(False, networks.best_feature, networks.dqn_loss, 1, 100, 1.0),
    "ddqn": Solver(False, networks.best_feature, networks.double_dqn_loss, 1, 100, 1.0),
    "naf": Solver(True, networks.best_scores, networks.naf_loss, 5, 1, 0.01),
}


class _Weights(NamedTuple):
    network: Network
    target: Network
    moments: Any
    n_updates: Any


class Agent:
    def __init__(
        self,
        solver: Solver,
        training: Training,
        shape: tuple[int, int],
        n_steps: int,
        random: np.random.Generator,
    ) -> None:
        """`shape` has the numbers in a state and the features; `n_steps` is the most to come."""
        self._solver, self._training, self._random = solver, training, random
        n_inputs, n_features = shape
        n_outputs = 1 + 2 * (n_features + 1) if solver.is_continuous else n_features
        network = networks.new_network([n_inputs, *training.hidden, n_outputs], random)
        self._weights = _start(network)
        self._replay = Replay(min(n_steps, _MAX_REPLAY))

    def act(self, state: Observation, info: Info, epsilon: float) -> Any:
        random, solver = self._random, self._solver
        if random.random() < epsilon:
            return self._draw_scores(info) if solver.is_continuous else self._draw_feature(info)
        action = np.array(_act(solver, self._weights.network, state, info["action_mask"]))
        if not solver.is_continuous:
            return int(action)
        action += random.normal(0, _JITTER * epsilon, len(action))
        return action.clip(-1, 1)

    def learn(self, step: Steps) -> Any:
        """Learn from a step, and return the loss: NaN until there are enough steps."""
        self._replay.add(step)
        if len(self._replay) < _WARM_UP:
            return np.nan
        batches = self._replay.sample(self._random, self._solver.updates_per_step, _BATCH)
        rate = float(self._training.learning_rate)
        self._weights, loss = _update(self._solver, self._weights, batches, rate)
        return loss

    def _draw_scores(self, info: Info) -> Any:
        """Random scores and a place, with the top score on a drawn feature."""
        action = self._random.uniform(-1, 1, len(info["gains"]) + 1)
        drawn, top = self._draw_feature(info), int(action[:-1].argmax())
        action[[drawn, top]] = action[[top, drawn]]
        return action

    def _draw_feature(self, info: Info) -> int:
        """A feature drawn mostly by gain, but at times blindly, since an XOR shows no gain."""
        odds = info["gains"] ** _GREED
        if self._random.random() >= self._training.guidance or not odds.any():
            odds = info["action_mask"] if info["action_mask"].any() else np.ones(len(odds))
        return int(self._random.choice(len(odds), p=odds / odds.sum()))


@jax.jit
def _start(network: Network) -> _Weights:
    return _Weights(network, network, optax.adam(0.0).init(network), np.int32(0))


@partial(jax.jit, static_argnums=0)
def _act(solver: Solver, network: Network, state: Observation, allowed: Any) -> Array:
    return solver.policy(network, state, allowed)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _update(
    solver: Solver, weights: _Weights, batches: Steps, rate: float
) -> tuple[_Weights, Array]:
    def descend(weights: _Weights, batch: Steps) -> tuple[_Weights, Array]:
        network, target, moments, n_updates = weights
        loss, slopes = jax.value_and_grad(solver.loss)(network, target, batch)
        moves, moments = optax.adam(rate).update(slopes, moments)
        network = optax.apply_updates(network, moves)
        share = solver.target_share * (n_updates % solver.target_period == 0)
        target = optax.incremental_update(network, target, share)
        return _Weights(network, target, moments, n_updates + 1), loss

    weights, losses = jax.lax.scan(descend, weights, batches)
    return weights, losses.mean()
