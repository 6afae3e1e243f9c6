"""The default learner's own part of a saved model."""

import dataclasses
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import require
from tsdt_stream._data.binning import MAX_BINS, MAX_CUTS, OTHER_BIN, make_bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._online.concept import Concept, Fallback
from tsdt_stream._online.counted import CountedTree, uncounted
from tsdt_stream._online.label_shift import HORIZONS, NO_TRACKER
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.leaves import SQUARES, Leaves
from tsdt_stream._online.memory import LENGTHS, ROUTINE_PERIOD, UNLIMITED, Memory
from tsdt_stream._online.monitor import Monitor, new_monitor
from tsdt_stream._online.objective import LossChoice
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._storage.container import Archive, Contents, within
from tsdt_stream._storage.structure import structure_from_json, structure_to_json
from tsdt_stream._storage.window import describe_window, read_window
from tsdt_stream._tree.predictor import make_predictor

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_DERIVED = ("parents", "sizes", "pairs", "pools")
_OF_TARGETS = ("moments", "scale", "lines")
_LEAF_ARRAYS = tuple(name for name in Leaves._fields if name not in _DERIVED + _OF_TARGETS)


def describe(learner: OnlineLearner) -> Contents:
    grower, concept, fallback = learner.grower, learner.concept, learner.concept.fallback
    planner, bins = grower.planner, grower.planner.index.bins
    header, arrays = describe_window(learner.window, learner.schema)
    header |= {
        "limits_met": sorted(
            learner.limits_met | ({"max_size"} if grower.is_short_of_memory else set())
        ),
        "tree": structure_to_json(learner.structure),
        "version": grower.version,
        "optimal": grower.is_proven,
        "slack": grower.slack,
        "schedule": dataclasses.asdict(learner.schedule),
        "memory": dataclasses.asdict(learner.memory),
        "choice": dataclasses.asdict(learner.choice),
        "concept": {"start": concept.start, "n_drifts": concept.n_drifts},
        "fallback": fallback
        and vars(fallback) | {"structure": structure_to_json(fallback.structure)},
        "bins_expire": planner.bins_expire,
        "schema_size": planner.schema_size,
        "n_codes": bins.bin_of.shape[1],
    }
    names = _LEAF_ARRAYS + _OF_TARGETS * learner.schema.is_regression
    arrays |= {
        **{name: getattr(grower.served.leaves, name) for name in names},
        **grower.monitor._asdict(),
        "cuts": bins.cuts,
        "has_minus_infinity": bins.has_minus_infinity,
        "bin_of": bins.bin_of,
        "memory": planner.warm_start,
        "random": planner.random,
    }
    return header, arrays


def restore(learner: OnlineLearner, archive: Archive) -> None:
    header, schema, grower = archive.header, learner.schema, learner.grower
    learner.window = window = read_window(archive, schema)
    learner.concept = _read_concept(header, schema)
    learner.schedule = _read(Schedule, header["schedule"])
    learner.memory = _read_memory(header)
    learner.choice = _read(LossChoice, header.get("choice", {}))
    learner.limits_met = _read(frozenset[str], header["limits_met"])
    require(
        min(learner.schedule.next_round, learner.memory.next_test) > window.stop,
        "a round is overdue",
    )
    require(0 <= learner.schedule.last_round <= window.stop, "a round is from the future")
    require(0 < learner.schedule.pace <= 1, "the pace of rounds is out of range")
    grower.served = _read_tree(archive, schema)
    grower.monitor = _read_monitor(archive, learner.rows(), schema.n_counts)
    for loss in (learner.choice.loss, grower.loss):
        is_known = loss in NAMES and (loss == SQUARED_ERROR) == schema.is_regression
        require(is_known, "the loss is unknown")
    grower.version, grower.is_proven = _read(_Count, header["version"]), bool(header["optimal"])
    grower.slack = float(header["slack"])
    _restore_planner(grower.planner, archive, schema)
    learner.take_served()


def check_monitor(learner: OnlineLearner) -> None:
    """For a file from a stranger. Sums that are out of all range would turn into NaN later."""
    monitor, scale = learner.grower.monitor, learner.grower.served.leaves.scale
    for array in (monitor.classes, monitor.charts, scale[["centre", "unit", "last_sign"]]):
        for field in array.dtype.names or ():
            require(np.all(np.abs(array[field]) < 1e250), f"its {field} is out of range")
    require(not np.signbit(scale["unit"]).any(), "its unit is negative")
    require(within(monitor.charts["n_rows"], learner.n_seen + 1), "a chart has too many rows")


def _read(kind: Any, stored: Any) -> Any:
    """A value of another type would load, and then fail each later row."""
    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def _read_tree(archive: Archive, schema: Schema) -> CountedTree:
    tree = uncounted(structure_from_json(archive.header["tree"], schema), schema)
    for name in _LEAF_ARRAYS:
        array = getattr(tree.leaves, name)
        array[...] = archive.array(name, array.dtype, *array.shape)
        limit = max(len(schema.classes), 1) if name.endswith("answers") else np.inf
        require(within(array, limit), f"the leaves' {name} are out of range")
    if schema.is_regression:
        moments, scale, lines = arrays = [getattr(tree.leaves, name) for name in _OF_TARGETS]
        for name, array in zip(_OF_TARGETS, arrays, strict=True):
            array[...] = archive.array(name, array.dtype, *array.shape)
        is_sound = np.isfinite([*moments, *lines]).all() and within(moments[:, SQUARES], np.inf)
        require(is_sound and 0 < scale["noise"][0] <= 1, "the leaves' moments are out of range")
    return tree


def _read_monitor(archive: Archive, rows: Rows, n_classes: int) -> Monitor:
    monitor = new_monitor(n_classes)
    if "tally" not in archive:  # Format 1 had none, so it starts from the rows held.
        monitor.start_from(rows)
        return monitor
    for name, array in monitor._asdict().items():
        array[...] = archive.array(name, array.dtype, *array.shape)
        for field in array.dtype.names or ():
            require(not np.isnan(array[field]).any(), f"its {field} is not a number")
    require(within(monitor.shift["served"], len(HORIZONS), NO_TRACKER), "a tracker is unknown")
    return monitor


def _restore_planner(planner: Planner, archive: Archive, schema: Schema) -> None:
    cuts = archive.array("cuts", np.float64, -1, MAX_BINS)
    bin_of: NDArray[Any] = archive.array("bin_of", np.uint8, len(cuts), archive.header["n_codes"])
    has_minus_infinity = archive.array("has_minus_infinity", np.uint8, len(cuts)) > 0
    require(len(cuts) <= len(schema.columns), "there are bins for unknown features")
    require(np.all(cuts[:, MAX_CUTS:] == np.inf), "a feature has too many bins")
    require(np.all(cuts[:, :-1] <= cuts[:, 1:]), "the bins are out of order")
    require(within(bin_of, MAX_BINS, OTHER_BIN), "a category's bin is out of range")
    categorical = schema.categorical_flags()[: len(cuts)]
    planner.use_bins(make_bins(categorical, cuts, has_minus_infinity, bin_of))
    planner.warm_start = warm_start = archive.array("memory", WARM_SPLIT, -1)
    require(within(warm_start["feature"], len(cuts)), "a split has an unknown feature")
    parents = warm_start["parent"]
    require(
        np.all((parents >= NONE) & (parents < np.arange(len(warm_start)))), "a split is misplaced"
    )
    planner.random = archive.array("random", np.uint64, 1)
    planner.bins_expire = _read(_Count, archive.header["bins_expire"])
    planner.schema_size = _read(_Count, archive.header["schema_size"])


def _read_memory(header: dict[str, Any]) -> Memory:
    stored = header.get("memory", {"next_test": header["n_seen"] + ROUTINE_PERIOD})
    memory: Memory = _read(Memory, stored)
    is_known = memory.rung in range(UNLIMITED + 1) and memory.suspected in range(UNLIMITED)
    require(is_known and np.shape(memory.evidence) == (len(LENGTHS), 3), "the memory is unknown")
    return memory


def _read_concept(header: dict[str, Any], schema: Schema) -> Concept:
    concept = Concept(**_read(dict[str, _Count], header["concept"]))
    require(0 <= concept.start < max(header["n_seen"], 1), "the concept starts after its rows")
    if fallback := header["fallback"]:
        structure = structure_from_json(fallback["structure"], schema)
        make_predictor(structure, schema)  # This fails on an unknown feature or category.
        start, alarm, review = (
            _read(_Count, fallback[k]) for k in ("start", "alarm", "next_review")
        )
        require(start <= alarm <= header["n_seen"], "an alarm is out of place")
        concept.fallback = Fallback(
            structure, start, alarm, review, bool(fallback.get("is_reviewed"))
        )
    return concept
