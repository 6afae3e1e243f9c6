"""Episodes: an agent grows trees, learns from each step, and the best trees are kept."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from tsdt_stream.rl._agents import Agent, Solver
from tsdt_stream.rl._config import Training
from tsdt_stream.rl._environment import TreeEnv
from tsdt_stream.rl._extraction import BinnedTree, binned_tree, finish
from tsdt_stream.rl._fitted import FittedTree
from tsdt_stream.rl._replay import Steps

N_BEST = 50
_DECAY_SHARE = 0.9  # of the episodes, after which epsilon is final
_LEAST_EPSILON = 1e-3  # a geometric decay cannot reach 0
_SPLIT_PRICE = 0.01  # in F1, when trees are ranked


class Episode(NamedTuple):
    reward: float
    f1: float
    n_splits: int
    epsilon: float
    loss: float


class Outcome(NamedTuple):
    policy_tree: FittedTree
    best_trees: list[FittedTree]
    history: list[Episode]


def train(
    env: TreeEnv,
    solver: Solver,
    training: Training,
    seed: int | None,
    report: Callable[[int], object] | None,
) -> Outcome:
    random = np.random.default_rng(seed)
    state, info = env.reset(seed=int(random.integers(2**63)))
    partial, history, met = env._partial, [], dict[BinnedTree, None]()
    with jax.default_device(jax.devices("cpu")[0]):
        n_steps = training.episodes * partial.growth.max_splits
        agent = Agent(solver, training, (len(state), len(info["gains"])), n_steps, random)
        for episode in range(training.episodes):
            progress = min(episode / (_DECAY_SHARE * training.episodes), 1)
            epsilon = max(training.final_epsilon, _LEAST_EPSILON) ** progress
            history.append(_play(env, agent, epsilon, training.gamma))
            met[binned_tree(partial)] = None
            if len(met) > 4 * N_BEST:
                met = dict.fromkeys(_shortlist(met))
            if report:
                report(episode + 1)
        _play(env, agent, 0.0, None)
    policy_tree = env.tree()
    finished = [
        finish(each, partial.data, partial.growth.min_leaf_rows) for each in _shortlist(met)
    ]
    distinct = {each._flat.structure.nodes: each for each in (*finished, policy_tree)}.values()
    ranked = sorted(distinct, key=lambda tree: _cost(tree.f1, tree.n_leaves - 1))
    return Outcome(policy_tree, ranked[:N_BEST], history)


def _play(env: TreeEnv, agent: Agent, epsilon: float, gamma: float | None) -> Episode:
    """Grow one tree. With no gamma, the agent does not learn."""
    (state, info), is_done = env.reset(), False
    total, loss = 0.0, np.nan
    while not is_done:
        action = agent.act(state, info, epsilon)
        next_state, reward, is_done, _, info = env.step(action)
        if gamma is not None:
            discount = 0.0 if is_done else gamma
            loss = agent.learn(
                Steps(state, action, reward, discount, next_state, info["action_mask"])
            )
        state, total = next_state, total + reward
    return Episode(total, info["f1"], info["n_splits"], epsilon, float(loss))


def _shortlist(met: dict[BinnedTree, None]) -> list[BinnedTree]:
    return sorted(met, key=lambda drawn: _cost(drawn.f1, drawn.n_splits))[: 2 * N_BEST]


def _cost(f1: float, n_splits: int) -> float:
    return _SPLIT_PRICE * n_splits - f1
