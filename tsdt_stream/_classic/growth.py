"""Makes room in the space, within `max_size`: for states, nodes, attributes, cells and classes."""

from collections.abc import Sequence

import numpy as np

from tsdt_stream._classic.settings import ClassicSettings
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
from tsdt_stream._jit import Ints, Records, Words
from tsdt_stream._window.bins import MAX_BINS

Attribute = tuple[float, int, int]  # a threshold, a column and the branch of missing values

_MAX_CELLS = 16_384  # bounds the work per row
_FEWEST_NODES = 16
_CELLS_PER_ATTRIBUTE = 4
_TABLES = {"counts": 0.0, "unforeseen": 0.0, "majority": NONE, "child": NONE}  # as they start


def new_space(settings: ClassicSettings, random: Words, n_classes: int = 2) -> Space:
    tally, states, nodes = np.zeros(1, TALLY), np.zeros(1, STATE), np.zeros(1, NODE)
    tally[["n_states", "n_nodes", "n_cells"]] = (1, 1, ROOT_CELL + 1)
    states[["parent", "last_child", "previous", "favourite"]] = NONE
    states[["mean", "std"]][ROOT_STATE] = (0.5, (1 / 12) ** (settings.gamma / 2))
    cell_of = np.full((1, MAX_BINS), NONE, np.int32)
    cell_of[EVERY_ROW, 0] = ROOT_CELL
    attributes = np.array([(np.nan, NONE, 0, 1)], ATTRIBUTE)
    floats, ints = np.empty((1, 0, 2)), np.empty((1, 0), np.int32)
    space = Space(tally, random, attributes, cell_of, states, nodes, floats, floats, ints, ints)
    return _reshape(space, settings, 1, ROOT_CELL + 1, n_classes)


def set_limits(space: Space, settings: ClassicSettings) -> None:
    space.tally["max_states"] = min(settings.states_bytes // STATE.itemsize, 2**31 - 1)
    space.tally["max_nodes"] = settings.nodes_bytes // _node_bytes(*space.counts.shape[1:])


def max_attributes(space: Space, settings: ClassicSettings) -> int:
    return _max_cells(settings, space.counts.shape[2]) // _CELLS_PER_ATTRIBUTE


def with_more_room(space: Space, settings: ClassicSettings) -> Space:
    """With room for one more node and one more expansion, as far as the limits allow."""
    tally = space.tally[0]
    n_states = tally["n_states"] + len(space.attributes)
    if len(space.states) < min(n_states, tally["max_states"]):
        space = space._replace(states=_longer(space.states, min(2 * n_states, tally["max_states"])))
    if len(space.nodes) == tally["n_nodes"] < tally["max_nodes"]:
        n_nodes = min(2 * tally["n_nodes"], tally["max_nodes"])
        space = _reshape(space, settings, n_nodes, *space.counts.shape[1:])
    return space


def with_attributes(space: Space, settings: ClassicSettings, new: Sequence[Attribute]) -> Space:
    """With those of the new attributes that fit."""
    room = max(max_attributes(space, settings) - len(space.attributes), 0)
    space.tally["is_full"] |= len(new) > room
    added = np.array([(*attribute, 0) for attribute in new[:room]], ATTRIBUTE)
    return space._replace(
        attributes=np.concatenate([space.attributes, added]),
        cell_of=np.concatenate([space.cell_of, np.full((len(added), MAX_BINS), NONE, np.int32)]),
    )


def with_cells(space: Space, settings: ClassicSettings, branches: Ints) -> Space:
    """With a cell for each of a row's branches: a new one while they last, or the spare one."""
    [attributes] = np.nonzero(space.cell_of[np.arange(len(branches)), branches] == NONE)
    branches, tally = branches[attributes], space.tally[0]
    _, capacity, n_classes = space.counts.shape
    wanted = tally["n_cells"] + len(attributes)
    if wanted > capacity:
        wider = min(max(wanted, capacity + capacity // 4), _max_cells(settings, n_classes))
        if wider > capacity and _fits(space, settings, wider, n_classes):
            space, capacity = _reshape(space, settings, tally["n_nodes"], wider, n_classes), wider
    cells = np.arange(tally["n_cells"], wanted)
    space.cell_of[attributes, branches] = np.where(cells < capacity, cells, SPARE_CELL)
    widths = space.attributes["width"]
    widths[attributes] = np.maximum(widths[attributes], branches + 1)
    tally["n_cells"] = min(wanted, capacity)
    tally["is_full"] |= wanted > capacity
    return space


def with_classes(space: Space, settings: ClassicSettings, n_classes: int) -> Space:
    """A class cannot be turned away, so if it does not fit, the search starts again."""
    _, n_cells, capacity = space.counts.shape
    if n_classes <= capacity:
        return space
    capacity = max(n_classes, capacity + capacity // 4)
    if n_cells <= 2 * _max_cells(settings, capacity) and _fits(space, settings, n_cells, capacity):
        return _reshape(space, settings, space.tally["n_nodes"][0], n_cells, capacity)
    fresh = new_space(settings, space.random, capacity)
    fresh.counts[ORIGIN, ROOT_CELL, : space.counts.shape[2]] = space.counts[ORIGIN, ROOT_CELL]
    fresh.unforeseen[ORIGIN, ROOT_CELL] = space.unforeseen[ORIGIN, ROOT_CELL]
    fresh.majority[ORIGIN, ROOT_CELL] = space.majority[ORIGIN, ROOT_CELL]
    for field in ("n_seen", "n_errors", "version"):
        fresh.tally[field] = space.tally[field]
    fresh.tally["version"] += space.tally["signature"] != 0
    fresh.tally["is_full"] = True
    return fresh


def _reshape(
    space: Space, settings: ClassicSettings, n_nodes: int, n_cells: int, n_classes: int
) -> Space:
    n_used, tables = space.tally["n_nodes"][0], {}
    for name, blank in _TABLES.items():
        old = getattr(space, name)[:n_used]
        shape = (n_nodes, n_cells, *((n_classes,) if name == "counts" else old.shape[2:]))
        tables[name] = np.full(shape, blank, old.dtype)
        tables[name][tuple(map(slice, old.shape))] = old
    space = space._replace(nodes=_longer(space.nodes[:n_used], n_nodes), **tables)
    set_limits(space, settings)
    return space


def _longer(records: Records, length: int) -> Records:
    longer = np.zeros(length, records.dtype)
    longer[: len(records)] = records
    return longer


def _fits(space: Space, settings: ClassicSettings, n_cells: int, n_classes: int) -> bool:
    n_nodes = int(space.tally["n_nodes"][0])
    return n_nodes * _node_bytes(n_cells, n_classes) <= 2 * settings.nodes_bytes


def _max_cells(settings: ClassicSettings, n_classes: int) -> int:
    return min(settings.nodes_bytes // (_FEWEST_NODES * _node_bytes(1, n_classes)), _MAX_CELLS)


def _node_bytes(n_cells: int, n_classes: int) -> int:
    return NODE.itemsize + n_cells * 8 * (n_classes + 3)
