"""Makes room in the space, within `max_size`: for states, nodes, attributes, cells and classes.

The functions named `with_...` leave the space that they are given as it was, so that an interrupt
cannot find it half grown.
"""

from collections.abc import Sequence

import numpy as np

from tsdt_stream._classic.space import (
    ATTRIBUTE,
    EVERY_ROW,
    NODE,
    NONE,
    ORIGIN,
    ROOT_CELL,
    ROOT_STATE,
    SPARE_CELL,
    STATE,
    TALLY,
    Space,
)
from tsdt_stream._core.jit import Ints, Records, Words
from tsdt_stream._core.limits import Budget
from tsdt_stream._data.binning import MAX_BINS

Attribute = tuple[float, int, int]  # a threshold, a column and the outcome of missing values

# Shares of `max_size`. Late features and classes may widen the nodes to twice their share.
_NODES_SHARE, _STATES_SHARE = 0.2, 0.15
_MAX_CELLS = 16_384  # a bound on the work per row
_FEWEST_NODES = 16  # Nodes are kept narrow enough for this many to fit.
_CELLS_PER_ATTRIBUTE = 4  # A threshold needs 2, which leaves the rest for categories.
_TABLES = {"counts": 0.0, "unforeseen": 0.0, "majority": NONE, "child": NONE}  # as they start


def new_space(budget: Budget, gamma: float, random: Words, n_classes: int = 2) -> Space:
    tally, states, nodes = np.zeros(1, TALLY), np.zeros(1, STATE), np.zeros(1, NODE)
    tally[["n_states", "n_nodes", "n_cells"]] = (1, 1, ROOT_CELL + 1)
    states[["parent", "last_child", "previous", "favourite"]] = NONE
    states[["value", "value_std"]][ROOT_STATE] = (0.5, (1 / 12) ** (gamma / 2))
    cell_of = np.full((1, MAX_BINS), NONE, np.int32)
    cell_of[EVERY_ROW, 0] = ROOT_CELL
    attributes = np.array([(np.nan, NONE, 0, 1)], ATTRIBUTE)
    floats, ints = np.empty((1, 0, 2)), np.empty((1, 0), np.int32)
    space = Space(tally, random, attributes, cell_of, states, nodes, floats, floats, ints, ints)
    return _reshape(space, budget, 1, ROOT_CELL + 1, n_classes)


def set_limits(space: Space, budget: Budget) -> None:
    space.tally["max_states"] = min(budget.share(_STATES_SHARE) // STATE.itemsize, 2**31 - 1)
    space.tally["max_nodes"] = budget.share(_NODES_SHARE) // _node_bytes(*space.counts.shape[1:])


def max_attributes(space: Space, budget: Budget) -> int:
    return _max_cells(budget, space.counts.shape[2]) // _CELLS_PER_ATTRIBUTE


def with_more_room(space: Space, budget: Budget) -> Space:
    """A space with room for one more node and one more expansion, as far as the limits allow."""
    tally = space.tally[0]
    n_states = tally["n_states"] + len(space.attributes)
    if len(space.states) < min(n_states, tally["max_states"]):
        space = space._replace(states=_longer(space.states, min(2 * n_states, tally["max_states"])))
    if len(space.nodes) == tally["n_nodes"] < tally["max_nodes"]:
        n_nodes = min(2 * tally["n_nodes"], tally["max_nodes"])
        space = _reshape(space, budget, n_nodes, *space.counts.shape[1:])
    return space


def with_attributes(space: Space, budget: Budget, new: Sequence[Attribute]) -> Space:
    """A space with as many of the new attributes as fit."""
    room = max(max_attributes(space, budget) - len(space.attributes), 0)
    space = space._replace(tally=space.tally.copy())
    space.tally["is_full"] |= len(new) > room
    added = np.array([(*attribute, 0) for attribute in new[:room]], ATTRIBUTE)
    return space._replace(
        attributes=np.concatenate([space.attributes, added]),
        cell_of=np.concatenate([space.cell_of, np.full((len(added), MAX_BINS), NONE, np.int32)]),
    )


def with_cells(space: Space, budget: Budget, outcomes: Ints) -> Space:
    """A space with a cell for each of a row's outcomes: new while cells last, or else the spare."""
    [attributes] = np.nonzero(space.cell_of[np.arange(len(outcomes)), outcomes] == NONE)
    space = space._replace(cell_of=space.cell_of.copy(), attributes=space.attributes.copy())
    space = space._replace(tally=space.tally.copy())
    outcomes, tally = outcomes[attributes], space.tally[0]
    _, capacity, n_classes = space.counts.shape
    wanted = tally["n_cells"] + len(attributes)
    if wanted > capacity:
        wider = min(max(wanted, capacity + capacity // 4), _max_cells(budget, n_classes))
        if wider > capacity and _fits(space, budget, wider, n_classes):
            space, capacity = _reshape(space, budget, tally["n_nodes"], wider, n_classes), wider
    cells = np.arange(tally["n_cells"], wanted)
    space.cell_of[attributes, outcomes] = np.where(cells < capacity, cells, SPARE_CELL)
    widths = space.attributes["width"]
    widths[attributes] = np.maximum(widths[attributes], outcomes + 1)
    space.tally["n_cells"] = min(wanted, capacity)
    space.tally["is_full"] |= wanted > capacity
    return space


def with_classes(space: Space, budget: Budget, gamma: float, n_classes: int) -> Space:
    """A space for more classes. None may be refused, so the search restarts if they do not fit."""
    _, n_cells, capacity = space.counts.shape
    if n_classes <= capacity:
        return space
    capacity = max(n_classes, capacity + capacity // 4)
    if n_cells <= 2 * _max_cells(budget, capacity) and _fits(space, budget, n_cells, capacity):
        return _reshape(space, budget, space.tally["n_nodes"][0], n_cells, capacity)
    fresh = new_space(budget, gamma, space.random, capacity)
    fresh.counts[ORIGIN, ROOT_CELL, : space.counts.shape[2]] = space.counts[ORIGIN, ROOT_CELL]
    fresh.unforeseen[ORIGIN, ROOT_CELL] = space.unforeseen[ORIGIN, ROOT_CELL]
    fresh.majority[ORIGIN, ROOT_CELL] = space.majority[ORIGIN, ROOT_CELL]
    for field in ("n_seen", "n_errors", "version"):
        fresh.tally[field] = space.tally[field]
    fresh.tally["version"] += space.tally["signature"] != 0
    fresh.tally["is_full"] = True
    return fresh


def _reshape(space: Space, budget: Budget, n_nodes: int, n_cells: int, n_classes: int) -> Space:
    n_used, tables = space.tally["n_nodes"][0], {}
    for name, blank in _TABLES.items():
        old = getattr(space, name)[:n_used]
        shape = (n_nodes, n_cells, *((n_classes,) if name == "counts" else old.shape[2:]))
        tables[name] = np.full(shape, blank, old.dtype)
        tables[name][tuple(map(slice, old.shape))] = old
    nodes = _longer(space.nodes[:n_used], n_nodes)
    space = space._replace(tally=space.tally.copy(), nodes=nodes, **tables)
    set_limits(space, budget)
    return space


def _longer(records: Records, length: int) -> Records:
    longer = np.zeros(length, records.dtype)
    longer[: len(records)] = records
    return longer


def _fits(space: Space, budget: Budget, n_cells: int, n_classes: int) -> bool:
    n_nodes = int(space.tally["n_nodes"][0])
    return n_nodes * _node_bytes(n_cells, n_classes) <= 2 * budget.share(_NODES_SHARE)


def _max_cells(budget: Budget, n_classes: int) -> int:
    return min(
        budget.share(_NODES_SHARE) // (_FEWEST_NODES * _node_bytes(1, n_classes)), _MAX_CELLS
    )


def _node_bytes(n_cells: int, n_classes: int) -> int:
    return NODE.itemsize + n_cells * 8 * (n_classes + 3)
