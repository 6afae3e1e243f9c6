"""The default learner's own part of a saved model."""

import dataclasses
from typing import Annotated

import numpy as np
from msgspec import Meta, convert

from tsdt_stream._core.errors import require
from tsdt_stream._data.schema import Schema
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._online.drift.backtest import Aside
from tsdt_stream._online.drift.ladder import ALL, MOST_AUDITS, NO_RECORD
from tsdt_stream._online.drift.length import MOST_ASIDES, WindowLength
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.loss_choice import LossChoice
from tsdt_stream._online.monitor import Monitor, new_monitor
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._online.written import make_room
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._storage.bins import describe_bins, read_bins
from tsdt_stream._storage.container import Archive, Contents, within
from tsdt_stream._storage.structure import structure_from_json, structure_to_json
from tsdt_stream._storage.window import describe_window, read_window
from tsdt_stream._tree.predictor import make_predictor

# Each value is converted, since one of another type would load, and then fail each later row.
_Count = Annotated[int, Meta(ge=0, le=2**62)]
_LENGTH_FIELDS = [
    field.name for field in dataclasses.fields(WindowLength) if field.name != "record"
]
_MONITOR_ARRAYS = ("tally", "classes", "charts", "recent_losses")


def describe(learner: OnlineLearner) -> Contents:
    grower, length = learner.grower, learner.length
    planner = grower.planner
    header, arrays = describe_window(learner.window, learner.schema)
    of_bins, bin_arrays = describe_bins(planner.index.bins)
    header |= of_bins | {
        "limits_met": sorted({*learner.limits_met, *["max_size"] * grower.is_short_of_memory}),
        "tree": structure_to_json(learner.structure),
        "version": grower.version,
        "optimal": grower.is_proven,
        "slack": grower.slack,
        "schedule": dataclasses.asdict(learner.schedule),
        "choice": dataclasses.asdict(learner.choice),
        "length": {name: getattr(length, name) for name in _LENGTH_FIELDS}
        | {"asides": [(*aside[:2], structure_to_json(aside.structure)) for aside in length.asides]},
        "measured_delay": learner.measured_delay,
        "bins_expire": planner.bins_expire,
        "schema_size": planner.schema_size,
    }
    arrays |= bin_arrays | {
        **grower.served.arrays,
        **dict(zip(_MONITOR_ARRAYS, grower.monitor, strict=True)),
        "record": length.record,
        "memory": planner.warm_start,
        "random": planner.random,
    }
    return header, arrays


def restore(learner: OnlineLearner, archive: Archive) -> None:
    header, schema, grower = archive.header, learner.schema, learner.grower
    learner.window = window = read_window(archive, schema)
    make_room("fixed_splits", learner.parameters._fixed, schema, may_add_features=not window.stop)
    learner.length = length = _read_length(archive, schema)
    learner.measured_delays = [(0, convert(header["measured_delay"], _Count))]
    learner.schedule = convert(header["schedule"], Schedule)
    learner.choice = convert(header["choice"], LossChoice)
    learner.limits_met = convert(header["limits_met"], frozenset[str])
    require(min(learner.schedule.next_round, *length.due) > window.stop, "a round is overdue")
    require(0 <= learner.schedule.last_round <= window.stop, "a round is from the future")
    grower.served = grower.uncounted(structure_from_json(header["tree"], schema))
    _read_leaves(archive, grower.served)
    grower.n_counted = length.n_counted
    grower.monitor = _read_monitor(archive, schema.n_counts)
    for loss in (learner.choice.loss, grower.monitor.loss):
        is_known = loss in NAMES and (loss == SQUARED_ERROR) == schema.is_regression
        require(is_known, "the loss is unknown")
    grower.version, grower.is_proven = convert(header["version"], _Count), bool(header["optimal"])
    grower.slack = float(header["slack"])
    _restore_planner(grower.planner, archive, schema)
    learner.take_served()


def check_monitor(learner: OnlineLearner) -> None:
    """For a file from a stranger. Sums that are out of all range would turn into NaN later."""
    monitor = learner.grower.monitor
    for array in (monitor.classes, monitor.charts):
        for field in array.dtype.names or ():
            require(np.all(np.abs(array[field]) < 1e250), f"its {field} is out of range")
    require(within(monitor.charts["n_rows"], learner.n_seen + 1), "a chart has too many rows")


def _read_leaves(archive: Archive, tree: CountedTree) -> None:
    for name, array in tree.arrays.items():
        array[...] = archive.array(name, array.dtype, *array.shape)
    counts = tree.counts
    is_counted = within(counts.weights, np.inf) and within(counts.rows, np.inf)
    require(is_counted and not np.isnan(counts.patience).any(), "a count is out of range")
    require(tree.is_sound(), "the leaves' outputs are out of range")


def _read_monitor(archive: Archive, n_classes: int) -> Monitor:
    monitor = new_monitor(n_classes)
    for name, array in zip(_MONITOR_ARRAYS, monitor, strict=True):
        array[...] = archive.array(name, array.dtype, *array.shape)
        for field in array.dtype.names or ():
            require(not np.isnan(array[field]).any(), f"its {field} is not a number")
    return monitor


def _restore_planner(planner: Planner, archive: Archive, schema: Schema) -> None:
    planner.use_bins(bins := read_bins(archive, schema))
    planner.warm_start = warm_start = archive.array("memory", WARM_SPLIT, -1)
    require(within(warm_start["feature"], len(bins.cuts) + 1), "a split has an unknown feature")
    if not planner.top and len(bins.cuts) in warm_start["feature"]:  # It had fixed splits.
        planner.warm_start = warm_start[:0]
    parents = warm_start["parent"]
    require(within(parents, np.arange(len(parents)), NONE), "a split is misplaced")
    planner.random = archive.array("random", np.uint64, 1)
    planner.bins_expire = convert(archive.header["bins_expire"], _Count)
    planner.schema_size = convert(archive.header["schema_size"], _Count)


def _read_length(archive: Archive, schema: Schema) -> WindowLength:
    stored, n_seen = dict(archive.header["length"]), archive.header["n_seen"]
    asides = []
    for start, stop, nodes in stored.pop("asides"):
        structure = structure_from_json(nodes, schema)
        make_predictor(structure, schema)  # An unknown feature or category raises here.
        asides.append(Aside(convert(start, _Count), convert(stop, _Count), structure))
    length: WindowLength = convert(stored, WindowLength)
    length.asides = tuple(asides)
    length.record = archive.array("record", np.float64, -1).reshape(-1, *NO_RECORD.shape[1:])
    ends = [0, *(end for aside in sorted(asides, key=lambda aside: aside[:2]) for end in aside[:2])]
    require(ends == sorted(ends) and ends[-1] <= length.start, "rows set aside are out of place")
    require(length.start < max(n_seen, 1), "the concept starts after its rows")
    past = length.since, length.changed_at, length.proposed[0], length.n_drifts
    require(within(np.array(past), n_seen + 1), "a change is out of place")
    is_known = length.rung in range(ALL + 1) and len(length.record) <= MOST_AUDITS
    is_known &= len(asides) <= MOST_ASIDES and not np.any(np.abs(length.record) > 1e150)
    require(is_known and 0 <= length.record_delay < 2**62, "the memory is unknown")
    return length
