"""The step from format 1 to format 2. Only the default learner's part differs."""

import dataclasses
from typing import Any

import numpy as np

from tsdt_stream._core.errors import require
from tsdt_stream._data.binning import MAX_BINS, MAX_CUTS, OTHER_BIN, name_bins
from tsdt_stream._data.chunks import pack
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import NO_TARGETS, Window, stretches
from tsdt_stream._storage.container import Archive, within
from tsdt_stream._storage.schema import restore_schema
from tsdt_stream._storage.structure import structure_from_json
from tsdt_stream._storage.window import describe_window, read_window
from tsdt_stream._tree.flat import tree_of_table
from tsdt_stream._tree.predictor import make_predictor, route


def to_format_2(archive: Archive) -> None:
    header = archive.header
    if header["learner"] != "tsdt":
        return
    header["settings"]["objective"] = "accuracy"
    restore_schema(schema := Schema(), header)
    _pack_window(archive, schema)
    _state_outputs(archive, schema)
    _map_categories(archive, schema)
    _start_monitor(archive, schema)
    del header["concept"]["cleared"]
    if old := header["fallback"]:
        kept = {key: old[key] for key in ("start", "alarm")}
        header["fallback"] = {"structure": old["shape"], "next_review": header["n_seen"], **kept}


def _pack_window(archive: Archive, schema: Schema) -> None:
    labels, n_seen = archive.array("labels", np.int32, -1), archive.header["n_seen"]
    values = archive.array("values", np.float64, len(labels), len(schema.columns))
    weights = archive.array("weights", np.float64, len(labels))
    misses, first = archive.array("misses", np.int64, len(labels)), n_seen - len(labels)
    require(within(labels, len(schema.classes)), "a label is out of range")
    require(within(np.diff(misses), 2), "the record of errors is broken")
    chunks = [
        pack(values[start - first : stop - first]) for start, stop in stretches(first, n_seen)
    ]
    outcomes = labels, weights, misses, NO_TARGETS, np.zeros(len(labels), np.int32)
    window = Window.of(chunks, outcomes, n_seen, len(schema.columns))
    archive.update(*describe_window(window, schema))


def _state_outputs(archive: Archive, schema: Schema) -> None:
    """The model answers as it did, by its leaves' plain shares, until it learns another row."""
    structure = structure_from_json(archive.header["tree"], schema)
    counts = archive.array("counts", np.float64, len(structure.nodes), len(schema.classes))
    require(within(counts, np.inf), "a count is out of range")
    rows = read_window(archive, schema).rows(archive.header["concept"]["start"])
    answers, proba, row_counts = np.zeros(len(counts), np.int32), counts, np.zeros_like(counts)
    if len(rows.labels):
        tree = dataclasses.replace(tree_of_table(structure, tuple(schema.labels), counts), n_seen=1)
        answers, proba = tree.codes.astype(np.int32), tree.probabilities
        if np.ptp(rows.weights):
            leaf_ids = route(make_predictor(structure, schema), rows.values)
            np.add.at(row_counts, (leaf_ids, rows.labels), 1.0)
        else:
            row_counts = np.rint(counts / rows.weights[0])
    arrays: dict[str, Any] = {"row_counts": row_counts, "losses": np.zeros_like(counts)}
    archive.update({}, arrays | {"proba": proba, "answers": answers})


def _start_monitor(archive: Archive, schema: Schema) -> None:
    """Format 1 kept nothing of the watch for change. Each record here is a row of its fields."""
    rows = read_window(archive, schema).rows(archive.header["concept"]["start"])
    tally, classes = np.zeros(6), np.zeros((len(schema.classes), 10))
    tally[2] = np.square(rows.weights).sum() / rows.weights.sum() if len(rows) else 1.0
    classes[:, 0], classes[:, 2] = 1.0, np.bincount(rows.labels, minlength=len(classes))
    watched = {"charts": np.zeros((3, 5)), "recent_losses": np.zeros(1024)}
    archive.update({"choice": {}}, {"tally": tally, "classes": classes, **watched})


def _map_categories(archive: Archive, schema: Schema) -> None:
    """A categorical feature's cuts were the codes of the categories that had bins."""
    cuts = archive.array("cuts", np.float64, -1, MAX_BINS)
    n_codes = schema.n_codes()[: len(cuts)]
    bin_of = np.full((len(cuts), max([1, *n_codes])), OTHER_BIN, np.uint8)
    require(np.all(cuts[:, MAX_CUTS:] == np.inf), "a feature has too many bins")
    for codes, row, limit in zip(cuts, bin_of, n_codes, strict=True):
        if limit:
            require(within(codes[codes != np.inf], limit), "a bin has an unknown category")
            name_bins(codes, row)
    arrays: dict[str, Any] = {"cuts": cuts, "bin_of": bin_of}
    arrays["has_minus_infinity"] = np.zeros(len(cuts), np.uint8)
    archive.update({"n_codes": bin_of.shape[1]}, arrays)
