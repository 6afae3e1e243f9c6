"""The four steps in their loop: a tree is selected, takes its rows, is expanded, and is rated."""

import numpy as np

from tsdt_stream._classic.backpropagation import backpropagate, rate, rate_children, tree_posterior
from tsdt_stream._classic.expansion import expand
from tsdt_stream._classic.parameters import Rules
from tsdt_stream._classic.selection import select
from tsdt_stream._classic.serving import serve, served_leaf
from tsdt_stream._classic.simulation import find_cells, simulate
from tsdt_stream._classic.space import NONE, Space, tree_of, weight_in
from tsdt_stream._core.jit import Floats, Ints, kernel


@kernel
def learn(
    space: Space, rules: Rules, columns: Floats, labels: Ints, weights: Floats, start: int,
    forecasts: Floats, outcomes: Ints, cells: Ints,
) -> int:  # fmt: skip
    """Learn the rows from `start` on, until one needs more room, and return where it stopped.

    A `forecasts` that is not empty gets each row's prediction and its label's probability, and
    then learning also stops once the served tree has changed.
    """
    tally, is_watched = space.tally[0], len(forecasts) > 0
    position = tally.n_seen % rules.samples_per_iteration
    for row in range(start, len(labels)):
        if not find_cells(space, columns[:, np.uint32(row)], outcomes, cells) or is_cramped(space):
            return row
        node, cell = served_leaf(space, outcomes, cells)
        label, guess = labels[row], space.majority[node, cell]
        tally.n_errors += (guess != NONE) & (guess != label)
        if is_watched:
            weight = weight_in(space, node, cell)
            forecasts[row, 0] = guess
            forecasts[row, 1] = space.counts[node, cell, label] / weight if weight else 0.0
        if position == 0:
            select(space, rules.policy)
        simulate(space, outcomes, cells, label, weights[row])
        tally.n_seen, position = tally.n_seen + 1, position + 1
        if position == rules.samples_per_iteration:
            position = 0
            finish_iteration(space, rules)
            if serve(space) and is_watched:
                return row + 1
    return len(labels)


@kernel
def finish_iteration(space: Space, rules: Rules) -> None:
    selected = space.tally[0].selected
    state = tree_of(space, selected)
    mean, variance = tree_posterior(space, state)
    if expand(space, state) or state == selected:
        rate_children(space, rules, state, mean, variance)
    if space.states[selected].last_child == NONE:
        rate(space, rules, selected, mean, variance)
    backpropagate(space, state, rules.is_fast)


@kernel
def is_cramped(space: Space) -> bool:
    """Whether the next row could need a node or states that the limits allow but arrays lack."""
    tally = space.tally[0]
    n_states = min(tally.n_states + len(space.attributes), tally.max_states)
    n_nodes = min(tally.n_nodes + 1, tally.max_nodes)
    return bool(n_states > len(space.states) or n_nodes > len(space.nodes))
