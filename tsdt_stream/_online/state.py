"""The default learner's own part of a saved model."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import require
from tsdt_stream._data.binning import MAX_BINS, MAX_CUTS, make_bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.concept import Concept, Fallback
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.leaves import leaves_from_counts
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._storage.archive import Archive, Contents, within
from tsdt_stream._storage.structure import structure_from_json, structure_to_json
from tsdt_stream._tree.predictor import make_predictor


def describe(learner: OnlineLearner) -> Contents:
    schema, window, planner = learner.schema, learner.window, learner.planner
    rows, concept = window.rows(window.start), learner.concept
    fallback = concept.fallback
    header = {
        "limits_met": sorted(learner.limits_met),
        "n_seen": window.stop,
        "tree": structure_to_json(learner.structure),
        "version": learner.version,
        "optimal": learner.optimal,
        "slack": learner.slack,
        "schedule": dataclasses.asdict(learner.schedule),
        "concept": {key: value for key, value in vars(concept).items() if key != "fallback"},
        "fallback": fallback
        and {key: value for key, value in vars(fallback).items() if key != "structure"}
        | {"shape": structure_to_json(fallback.structure), "majority": fallback.majority.tolist()},
        "bins_expire": planner.bins_expire,
        "schema_size": planner.schema_size,
    }
    arrays: dict[str, NDArray[Any]] = {
        **rows._replace(values=rows.values[:, : len(schema.columns)])._asdict(),
        "counts": learner.leaves.counts,
        "scores": learner.leaves.scores,
        "cuts": planner.index.bins.cuts,
        "memory": planner.warm_start,
        "random": planner.random,
    }
    return header, arrays


def restore(learner: OnlineLearner, archive: Archive) -> None:
    header = archive.header
    learner.window = _read_window(archive, learner.schema)
    _restore_tree(learner, archive)
    _restore_planner(learner.planner, archive, learner.schema)
    learner.concept = _read_concept(header, learner.schema)
    learner.schedule = Schedule(**header["schedule"])
    require(learner.schedule.next_round > learner.window.stop, "a round is overdue")
    learner.limits_met = frozenset(header["limits_met"])


def _read_window(archive: Archive, schema: Schema) -> Window:
    labels, n_seen = archive.array("labels", np.int32, -1), archive.header["n_seen"]
    rows = Rows(
        archive.array("values", np.float64, len(labels), len(schema.columns)),
        labels,
        archive.array("weights", np.float64, len(labels)),
        archive.array("misses", np.int64, len(labels)),
    )
    require(min(n_seen, 1) <= len(labels) <= n_seen, "the rows do not match their count")
    require(within(labels, len(schema.classes)), "a label is out of range")
    require(within(np.diff(rows.misses), 2), "the record of errors is broken")
    require(np.all((rows.weights > 0) & (rows.weights < np.inf)), "a weight is out of range")
    for name, vocabulary in schema.vocabularies.items():
        codes = rows.values[:, schema.columns[name]]
        require(within(codes[~np.isnan(codes)], len(vocabulary) + 1), "a code is out of range")
    return Window(rows, n_seen)


def _restore_tree(learner: OnlineLearner, archive: Archive) -> None:
    header, schema = archive.header, learner.schema
    learner.structure = structure_from_json(header["tree"], schema)
    learner.predictor = make_predictor(learner.structure, schema)
    learner.version, learner.optimal = header["version"], header["optimal"]
    learner.slack = float(header["slack"])
    n_nodes = len(learner.structure.nodes)
    learner.set_leaves(
        leaves_from_counts(
            archive.array("counts", np.float64, n_nodes, len(schema.classes)),
            archive.array("scores", np.float64, n_nodes, 2),
        )
    )


def _restore_planner(planner: Planner, archive: Archive, schema: Schema) -> None:
    cuts = archive.array("cuts", np.float64, -1, MAX_BINS)
    require(len(cuts) <= len(schema.columns), "there are bins for unknown features")
    require(np.all(cuts[:, MAX_CUTS:] == np.inf), "a feature has too many bins")
    require(np.all(cuts[:, :-1] <= cuts[:, 1:]), "the bins are out of order")
    planner.use_bins(make_bins(cuts, schema.categorical_flags()[: len(cuts)]))
    planner.warm_start = warm_start = archive.array("memory", WARM_SPLIT, -1)
    require(within(warm_start["feature"], len(cuts)), "a split has an unknown feature")
    parents = warm_start["parent"]
    require(
        np.all((parents >= NONE) & (parents < np.arange(len(warm_start)))), "a split is misplaced"
    )
    planner.random = archive.array("random", np.uint64, 1)
    planner.bins_expire = archive.header["bins_expire"]
    planner.schema_size = archive.header["schema_size"]


def _read_concept(header: dict[str, Any], schema: Schema) -> Concept:
    concept = Concept(**header["concept"])
    require(0 <= concept.start < max(header["n_seen"], 1), "the concept starts after its rows")
    require(0 <= concept.cleared <= header["n_seen"], "an alarm is cleared before it is raised")
    if fallback := header["fallback"]:
        structure = structure_from_json(fallback.pop("shape"), schema)
        majority = np.array(fallback["majority"], np.int32)
        concept.fallback = Fallback(**fallback | {"structure": structure, "majority": majority})
    return concept
