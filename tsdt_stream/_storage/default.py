"""The default learner's own part of a saved model."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._concept import Concept, Fallback
from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._learner import Learner
from tsdt_stream._planner import Planner
from tsdt_stream._schedule import Schedule
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.memory import REMEMBERED
from tsdt_stream._storage.archive import Archive, Contents, require, within
from tsdt_stream._storage.shapes import shape_from_json, shape_to_json
from tsdt_stream._tree.leaves import leaves_from_counts
from tsdt_stream._tree.routing import make_router
from tsdt_stream._window.bins import MAX_BINS, MAX_CUTS, make_bins
from tsdt_stream._window.window import Rows, Window


def describe(learner: Learner) -> Contents:
    encoder, window, planner = learner.encoder, learner.window, learner.planner
    rows, concept = window.rows(window.start), learner.concept
    fallback = concept.fallback
    header = {
        "limits_met": sorted(learner.limits_met),
        "n_seen": window.stop,
        "tree": shape_to_json(learner.shape),
        "version": learner.version,
        "optimal": learner.optimal,
        "slack": learner.slack,
        "schedule": dataclasses.asdict(learner.schedule),
        "concept": {key: value for key, value in vars(concept).items() if key != "fallback"},
        "fallback": fallback
        and vars(fallback)
        | {"shape": shape_to_json(fallback.shape), "majority": fallback.majority.tolist()},
        "bins_expire": planner.bins_expire,
        "schema_size": planner.schema_size,
    }
    arrays: dict[str, NDArray[Any]] = {
        **rows._replace(values=rows.values[:, : len(encoder.columns)])._asdict(),
        "counts": learner.leaves.counts,
        "scores": learner.leaves.scores,
        "cuts": planner.index.bins.cuts,
        "memory": planner.memory,
        "random": planner.random,
    }
    return header, arrays


def restore(learner: Learner, archive: Archive) -> None:
    header = archive.header
    learner.window = _read_window(archive, learner.encoder)
    _restore_tree(learner, archive)
    _restore_planner(learner.planner, archive, learner.encoder)
    learner.concept = _read_concept(header, learner.encoder)
    learner.schedule = Schedule(**header["schedule"])
    require(learner.schedule.next_round > learner.window.stop, "a round is overdue")
    learner.limits_met = set(header["limits_met"])


def _read_window(archive: Archive, encoder: Encoder) -> Window:
    labels, n_seen = archive.array("labels", np.int32, -1), archive.header["n_seen"]
    rows = Rows(
        archive.array("values", np.float64, len(labels), len(encoder.columns)),
        labels,
        archive.array("weights", np.float64, len(labels)),
        archive.array("misses", np.int64, len(labels)),
    )
    require(min(n_seen, 1) <= len(labels) <= n_seen, "the rows do not match their count")
    require(within(labels, len(encoder.classes)), "a label is out of range")
    require(within(np.diff(rows.misses), 2), "the record of errors is broken")
    require(np.all((rows.weights > 0) & (rows.weights < np.inf)), "a weight is out of range")
    for name, vocabulary in encoder.vocabularies.items():
        codes = rows.values[:, encoder.columns[name]]
        require(within(codes[~np.isnan(codes)], len(vocabulary) + 1), "a code is out of range")
    return Window(rows, n_seen)


def _restore_tree(learner: Learner, archive: Archive) -> None:
    header, encoder = archive.header, learner.encoder
    learner.shape = shape_from_json(header["tree"], encoder)
    learner.router = make_router(learner.shape, encoder)
    learner.version, learner.optimal = header["version"], header["optimal"]
    learner.slack = float(header["slack"])
    n_nodes = len(learner.shape.nodes)
    learner.set_leaves(
        leaves_from_counts(
            archive.array("counts", np.float64, n_nodes, len(encoder.classes)),
            archive.array("scores", np.float64, n_nodes, 2),
        )
    )


def _restore_planner(planner: Planner, archive: Archive, encoder: Encoder) -> None:
    cuts = archive.array("cuts", np.float64, -1, MAX_BINS)
    require(len(cuts) <= len(encoder.columns), "there are bins for unknown features")
    require(np.all(cuts[:, MAX_CUTS:] == np.inf), "a feature has too many bins")
    require(np.all(cuts[:, :-1] <= cuts[:, 1:]), "the bins are out of order")
    planner.use_bins(make_bins(cuts, encoder.categorical_flags()[: len(cuts)]))
    planner.memory = memory = archive.array("memory", REMEMBERED, -1)
    require(within(memory["feature"], len(cuts)), "a split has an unknown feature")
    parents = memory["parent"]
    require(np.all((parents >= NONE) & (parents < np.arange(len(memory)))), "a split is misplaced")
    planner.random = archive.array("random", np.uint64, 1)
    planner.bins_expire = archive.header["bins_expire"]
    planner.schema_size = archive.header["schema_size"]


def _read_concept(header: dict[str, Any], encoder: Encoder) -> Concept:
    concept = Concept(**header["concept"])
    require(0 <= concept.start < max(header["n_seen"], 1), "the concept starts after its rows")
    require(0 <= concept.cleared <= header["n_seen"], "an alarm is cleared before it is raised")
    if fallback := header["fallback"]:
        shape = shape_from_json(fallback["shape"], encoder)
        majority = np.array(fallback["majority"], np.int32)
        concept.fallback = Fallback(**fallback | {"shape": shape, "majority": majority})
    return concept
