"""The published learner's own part of a saved model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._classic.growth import set_limits
from tsdt_stream._classic.learner import ClassicLearner
from tsdt_stream._classic.space import (
    ATTRIBUTE,
    EVERY_ROW,
    NODE,
    NONE,
    ORIGIN,
    ROOT_CELL,
    SPARE_CELL,
    STATE,
    TALLY,
    Space,
)
from tsdt_stream._classic.thresholds import SAMPLE_ROWS, Sampler
from tsdt_stream._core.errors import require
from tsdt_stream._data.binning import MAX_BINS
from tsdt_stream._data.schema import Schema
from tsdt_stream._storage.container import Archive, Contents, within

_BY_NODE = ("nodes", "counts", "unforeseen", "majority", "child")


def describe(learner: ClassicLearner) -> Contents:
    space, sampler = learner.space, learner.sampler
    n_states, n_nodes = space.tally[["n_states", "n_nodes"]][0].item()
    sample = sampler.rows_up_to(learner.n_seen)
    header = {
        "table": space.counts.shape[1:],
        "sample": {"n_rows": len(sample), "due": sampler.due, "gap": sampler.gap},
    }
    arrays: dict[str, NDArray[Any]] = {
        **space._replace(states=space.states[:n_states])._asdict(),
        **{name: getattr(space, name)[:n_nodes] for name in _BY_NODE},
        "sample": sample,
    }
    return header, arrays


def restore(learner: ClassicLearner, archive: Archive) -> None:
    schema, sample = learner.schema, archive.header["sample"]
    learner.space = space = _read_space(archive)
    set_limits(space, learner.budget)
    _check_attributes(space, schema)
    _check_nodes(space, len(schema.classes))
    _check_states(space)
    rows = archive.array("sample", np.float64, sample["n_rows"], len(schema.columns))
    learner.sampler = Sampler(rows, int(sample["due"]), int(sample["gap"]))
    require(0 <= learner.n_seen < sample["due"] and sample["gap"] >= SAMPLE_ROWS, "a sample is due")
    learner.tree()  # whatever else is wrong shows now


def _read_space(archive: Archive) -> Space:
    tally, (n_cells, n_classes) = archive.array("tally", TALLY, 1), archive.header["table"]
    n_states, n_nodes, n_cells_used = tally[["n_states", "n_nodes", "n_cells"]][0].item()
    require(min(n_states, n_nodes) > 0 and ROOT_CELL < n_cells_used <= n_cells, "it has no root")
    attributes = archive.array("attributes", ATTRIBUTE, -1)
    return Space(
        tally,
        archive.array("random", np.uint64, 1),
        attributes,
        archive.array("cell_of", np.int32, len(attributes), MAX_BINS),
        archive.array("states", STATE, n_states),
        archive.array("nodes", NODE, n_nodes),
        archive.array("counts", np.float64, n_nodes, n_cells, n_classes),
        archive.array("unforeseen", np.float64, n_nodes, n_cells, 2),
        archive.array("majority", np.int32, n_nodes, n_cells),
        archive.array("child", np.int32, n_nodes, n_cells),
    )


def _check_attributes(space: Space, schema: Schema) -> None:
    tests, fault = space.attributes[EVERY_ROW + 1 :], "an attribute is out of range"
    require(within(tests["column"], len(schema.columns)) and within(tests["missing"], 2), fault)
    kinds = schema.categorical_flags()[tests["column"]]
    require(np.array_equal(np.isnan(tests["threshold"]), kinds), fault)
    require(within(space.attributes["width"], MAX_BINS + 1), fault)
    require(within(space.cell_of, space.tally["n_cells"][0], NONE), "a cell is out of range")
    require(space.cell_of[EVERY_ROW, 0] == ROOT_CELL, "it has no root")


def _check_nodes(space: Space, n_classes: int) -> None:
    nodes, fault = space.nodes[ORIGIN + 1 :], "a node is out of place"
    ids, n_attributes = np.arange(ORIGIN + 1, len(space.nodes)), len(space.attributes)
    require(within(nodes["parent"], ids) and within(nodes["attribute"], n_attributes), fault)
    require(within(nodes["outcome"], space.attributes["width"][nodes["attribute"]]), fault)
    require(np.array_equal(nodes["parent"] == ORIGIN, nodes["attribute"] == EVERY_ROW), fault)
    cells = space.cell_of[nodes["attribute"], nodes["outcome"]]
    require(np.array_equal(space.child[nodes["parent"], cells], ids), fault)
    require(np.count_nonzero(space.child != NONE) == len(ids), fault)
    for field in ("selected", "served"):
        require(within(space.nodes[field], n_attributes, NONE), fault)
    served = nodes[nodes["served"] != NONE]
    outcomes = served["served_outcomes"][:, None] >> np.arange(MAX_BINS, dtype=np.uint64) & 1 > 0
    require(np.all(space.cell_of[served["served"]][outcomes] > SPARE_CELL), fault)
    require(within(served["fallback"], MAX_BINS), fault)
    require(np.all(outcomes[np.arange(len(served)), served["fallback"]]), fault)
    require(n_classes <= space.counts.shape[2], "a class has no counts")
    require(within(space.majority, n_classes, NONE), "a class is out of range")
    for table in (space.counts, space.unforeseen):
        require(table.min() >= 0 and table.max() < np.inf, "a count is out of range")


def _check_states(space: Space) -> None:
    """Links lead only up to parents, down to children, or back to siblings, so all walks end."""
    states, fault = space.states, "a state is out of place"
    ids, is_split = np.arange(len(states)), states["node"] != NONE
    require(states[["parent", "node", "attribute"]][0].item() == (NONE, ORIGIN, EVERY_ROW), fault)
    require(within(states["parent"][1:], ids[1:]) and all(is_split[states["parent"][1:]]), fault)
    require(within(states["node"], len(space.nodes), NONE), fault)
    require(within(states["attribute"][is_split], len(space.attributes)), fault)
    require(within(states["previous"], ids, NONE), fault)
    parents = {"last_child": ids, "favourite": ids, "previous": states["parent"]}
    for field, parent in parents.items():
        links = states[field]
        require(within(links, len(states), NONE), fault)
        require(np.all((links == NONE) | (states["parent"][links] == parent)), fault)
    selected, served = space.tally[["selected", "served"]][0].item()
    require(within(np.array([selected, served]), len(states)) and is_split[served], fault)
