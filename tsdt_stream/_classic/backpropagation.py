"""Backpropagation: the selected tree's posterior, and from it those of the states above."""

import math

from tsdt_stream._classic.parameters import Rules
from tsdt_stream._classic.space import NONE, ORIGIN, Space, scores_of, weight_in
from tsdt_stream._core.jit import kernel
from tsdt_stream._core.posterior import beta_moments, normal_maximum


@kernel
def backpropagate(space: Space, state_id: int, is_fast: bool) -> None:
    """Each state from this one up takes its best child's posterior, or that of their maximum."""
    while state_id != NONE:
        state = space.states[state_id]
        if state.last_child != NONE:
            child = space.states[state.last_child]
            mean, variance = child.value, child.value_std**2
            while child.previous > NONE:
                child = space.states[child.previous]
                if not is_fast:
                    mean, variance = normal_maximum(mean, variance, child.value, child.value_std**2)
                elif child.value >= mean:
                    mean, variance = child.value, child.value_std**2
            std = math.sqrt(variance)
            if (state.value == mean) & (state.value_std == std):
                return  # nothing above can change either
            state.value, state.value_std = mean, std
        state_id = state.parent


@kernel
def rate_children(space: Space, rules: Rules, state_id: int, mean: float, variance: float) -> None:
    """Rate the selected tree's childless children, each of which differs from it in one leaf."""
    child_id, leaf, share = space.states[state_id].last_child, NONE, 0.0
    leaf_mean = leaf_variance = 0.0
    while child_id != NONE:
        child = space.states[child_id]
        if child.node == NONE:
            rate(space, rules, child_id, mean, variance)
        elif child.last_child == NONE:
            if child.node != leaf:
                leaf, node = child.node, space.nodes[child.node]
                cell = space.cell_of[node.attribute, node.outcome]
                hits, misses = scores_of(space, node.parent, cell)
                leaf_mean, leaf_variance = beta_moments(hits, misses)
                share = share_of(space, leaf)
            split_mean, split_variance = leaves_posterior(space, leaf, child.attribute)
            child_mean = mean + share * (split_mean - leaf_mean)
            child_variance = variance + share**2 * (split_variance - leaf_variance)
            rate(space, rules, child_id, child_mean, max(child_variance, 0.0))
        child_id = child.previous


@kernel
def rate(space: Space, rules: Rules, state_id: int, mean: float, variance: float) -> None:
    """Set a state's posterior from that of its tree's accuracy."""
    state = space.states[state_id]
    state.value = mean - rules.split_penalty * state.n_splits
    state.value_std = variance ** (rules.gamma / 2.0)


@kernel
def tree_posterior(space: Space, state_id: int) -> tuple[float, float]:
    """The mean and variance of the selected tree's accuracy: a weighted sum over its leaves."""
    mean = variance = 0.0
    while state_id != NONE:
        split = space.states[state_id]
        share = share_of(space, split.node)
        part_mean, part_variance = leaves_posterior(space, split.node, split.attribute)
        mean, variance = mean + share * part_mean, variance + share**2 * part_variance
        state_id = split.parent
    return mean, variance


@kernel
def leaves_posterior(space: Space, node: int, attribute: int) -> tuple[float, float]:
    """What a split's children add to its accuracy, apart from children that are split in turn."""
    total = mean = variance = 0.0
    for cell in space.cell_of[attribute, : space.attributes[attribute].width]:
        weight = weight_in(space, node, cell)
        if weight == 0.0:
            continue
        total, child = total + weight, space.child[node, cell]
        if child == NONE or space.nodes[child].selected == NONE:
            hits, misses = scores_of(space, node, cell)
            leaf_mean, leaf_variance = beta_moments(hits, misses)
            mean, variance = mean + weight * leaf_mean, variance + weight**2 * leaf_variance
    return (mean / total, variance / total**2) if total > 0.0 else beta_moments(0.0, 0.0)


@kernel
def share_of(space: Space, node_id: int) -> float:
    """The share of all rows that reach a node: the product of its path's shares of siblings."""
    share = 1.0
    while node_id != ORIGIN:
        node, total = space.nodes[node_id], 0.0
        cells = space.cell_of[node.attribute, : space.attributes[node.attribute].width]
        for cell in cells:
            total += weight_in(space, node.parent, cell)
        share *= weight_in(space, node.parent, cells[node.outcome]) / total
        node_id = node.parent
    return share
