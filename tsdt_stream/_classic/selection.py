"""Selection: walk down from the root state, through those that are fully expanded."""

import math

from tsdt_stream._classic.parameters import EPSILON_GREEDY, THOMPSON, UCB
from tsdt_stream._classic.space import NONE, ROOT_STATE, Space, tree_of
from tsdt_stream._classic.ziggurat import exact_normal
from tsdt_stream._core.bits import uniform
from tsdt_stream._core.jit import kernel


@kernel
def select(space: Space, policy: int) -> None:
    """Choose the tree that takes the next rows, and mark its splits in the nodes."""
    earlier = tree_of(space, space.tally[0].selected)
    while earlier != ROOT_STATE:
        space.nodes[space.states[earlier].node].selected = NONE
        earlier = space.states[earlier].parent
    state_id, state = ROOT_STATE, space.states[ROOT_STATE]
    state.visits += 1
    while state.last_child != NONE and state.n_attributes == len(space.attributes):
        state_id = choose_child(space, state_id, policy)
        child = space.states[state_id]
        child.visits += 1
        if state.favourite == NONE or child.visits > space.states[state.favourite].visits:
            state.favourite = state_id
        if child.node != NONE:
            space.nodes[child.node].selected = child.attribute
        state = child
    space.tally[0].selected = state_id


@kernel
def choose_child(space: Space, state_id: int, policy: int) -> int:
    """The child with the best draw from its posterior, upper bound, or mean."""
    state = space.states[state_id]
    n_stds = math.sqrt(2.0 * math.log(state.visits)) if policy == UCB else 0.0
    # ε falls, so that the best child's share nears 1, but slowly enough to try all for ever.
    explores = policy == EPSILON_GREEDY and uniform(space.random) ** 2 * state.visits < 1.0
    best, best_score, child_id = state.last_child, -math.inf, state.last_child
    while child_id > NONE:
        child = space.states[child_id]
        if policy == THOMPSON:
            score = child.value + child.value_std * exact_normal(space.random)
        else:
            score = uniform(space.random) if explores else child.value + n_stds * child.value_std
        if score >= best_score:
            best, best_score = child_id, score
        child_id = child.previous
    return int(best)
