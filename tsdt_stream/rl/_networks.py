"""A feed-forward network, and what each solver makes of its outputs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tsdt_stream.rl._replay import Steps

Network = list[tuple[Any, Any]]  # each layer's weights and biases


def new_network(widths: Sequence[int], random: np.random.Generator) -> Network:
    """He initialisation, with a last layer near 0, so that no action begins as a favourite."""
    layers = [
        (random.normal(0, (2 / n_in) ** 0.5, (n_in, n_out)), np.zeros(n_out))
        for n_in, n_out in pairwise(widths)
    ]
    layers[-1] = (0.01 * layers[-1][0], layers[-1][1])
    return [(weights.astype(np.float32), biases.astype(np.float32)) for weights, biases in layers]


def forward(network: Network, states: Any) -> Array:
    for weights, biases in network[:-1]:
        states = jax.nn.relu(states @ weights + biases)
    return jnp.asarray(states @ network[-1][0] + network[-1][1])


def best_feature(network: Network, states: Any, allowed: Any) -> Array:
    return jnp.where(allowed > 0, forward(network, states), -jnp.inf).argmax(axis=-1)


def dqn_loss(network: Network, target: Network, steps: Steps) -> Array:
    """Mnih et al. (2015): the target network both picks and values the next action."""
    return _q_loss(network, target, target, steps)


def double_dqn_loss(network: Network, target: Network, steps: Steps) -> Array:
    """Van Hasselt et al. (2016): the learning network picks the action, to curb overestimates."""
    return _q_loss(network, network, target, steps)


def _q_loss(network: Network, picker: Network, target: Network, steps: Steps) -> Array:
    each = jnp.arange(len(steps.reward))
    picked = best_feature(picker, steps.next_state, steps.next_allowed)
    future = forward(target, steps.next_state)[each, picked]
    return _error(forward(network, steps.state)[each, steps.action.astype(int)], future, steps)


def naf_heads(network: Network, states: Any) -> tuple[Array, Array, Array]:
    """A state's value, its best action, and the diagonal of the advantage's curvature."""
    outputs = forward(network, states)
    best, curvature = jnp.split(outputs[..., 1:], 2, axis=-1)
    return outputs[..., 0], jnp.tanh(best), jax.nn.softplus(curvature) / best.shape[-1]


def best_scores(network: Network, states: Any, _allowed: Any) -> Array:
    return naf_heads(network, states)[1]


def naf_loss(network: Network, target: Network, steps: Steps) -> Array:
    """Gu et al. (2016): Q is quadratic in the action, so that its maximum is the state's value."""
    value, best, curvature = naf_heads(network, steps.state)
    q = value - (curvature * (steps.action - best) ** 2).sum(axis=-1) / 2
    return _error(q, naf_heads(target, steps.next_state)[0], steps)


def _error(q: Array, future: Array, steps: Steps) -> Array:
    return jnp.mean(optax.huber_loss(q, steps.reward + steps.discount * future))
