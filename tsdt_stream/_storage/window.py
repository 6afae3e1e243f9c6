"""A window's part of a saved model: its chunks as they are, and the rest as narrow as it can be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import require
from tsdt_stream._data.chunks import COLUMN, checked_chunk
from tsdt_stream._data.scalars import MAX_TARGET, MAX_WEIGHT, MIN_WEIGHT
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import NO_TARGETS, Window, stretches
from tsdt_stream._storage.container import Archive, Contents, within


def describe_window(window: Window, schema: Schema) -> Contents:
    labels, weights, misses, targets, merged = window.rows(window.start).outcomes
    chunks = list(window.packed(len(schema.columns)))
    header = {
        "n_seen": window.stop,
        "n_rows": len(labels),
        "n_errors": int(misses[-1]) if len(misses) else 0,
        "chunk_bytes": [len(chunk.data) for chunk in chunks],
    }
    arrays: dict[str, NDArray[Any]] = {
        "columns": np.frombuffer(b"".join(chunk.columns.data for chunk in chunks), COLUMN),
        "values": np.frombuffer(b"".join(chunk.data.data for chunk in chunks), np.uint8),
        "labels": labels.astype(_label_type(schema)),
        "weights": weights[:1] if np.all(weights == weights[:1]) else weights,
        "misses": np.packbits(misses[1:] != misses[:-1]),
        "merged": np.trim_zeros(merged, "b"),
    }
    if window.n_skipped:
        header["n_skipped"] = window.n_skipped
    if len(shifts := np.trim_zeros(window.events() - _in_order(window), "b")):
        arrays["shifts"] = shifts
    return header, arrays | ({"targets": targets} if schema.is_regression else {})


def read_window(archive: Archive, schema: Schema) -> Window:
    header, n_features = archive.header, len(schema.columns)
    n_seen, n_rows = header["n_seen"], header["n_rows"]
    labels = archive.array("labels", _label_type(schema), n_rows).astype(np.int32)
    weights = np.broadcast_to(archive.array("weights", np.float64, -1), n_rows).copy()
    missed = np.unpackbits(archive.array("misses", np.uint8, (n_rows + 6) // 8))[: n_rows - 1]
    misses = np.zeros(n_rows, np.int64)
    np.cumsum(missed, out=misses[1:])
    misses += header["n_errors"] - missed.sum(dtype=np.int64)
    require(min(n_seen, 1) <= n_rows <= n_seen < 2**62, "the rows do not match their count")
    require(within(labels, schema.n_counts), "a label is out of range")
    require(within(misses, n_seen), "the record of errors is broken")
    require(not (schema.is_regression and misses.any()), "a regression has a record of errors")
    targets = archive.array("targets", np.float64, n_rows) if schema.is_regression else NO_TARGETS
    require(np.all(np.abs(targets) <= MAX_TARGET), "a target is out of range")
    merged = archive.array("merged", np.int32, -1)
    merged = np.pad(merged, (0, n_rows - len(merged)))
    require(within(merged, 2**31) and merged.sum() < 2**31, "a row stands for too many")
    is_weight = (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT * (1.0 + 2.0 * merged))
    require(np.all(is_weight), "a weight is out of range")
    if not n_rows:
        return _with_events(Window(has_targets=schema.is_regression), archive)

    lengths = [stop - start for start, stop in stretches(n_seen - n_rows, n_seen)]
    columns = archive.array("columns", COLUMN, len(lengths), n_features)
    *parts, rest = np.split(
        archive.array("values", np.uint8, -1), np.cumsum(header["chunk_bytes"], dtype=int)
    )
    require(not len(rest), "there are values past the last chunk")
    # As copies, the chunks free their memory one by one.
    chunks = [
        checked_chunk(n, c.copy(), d.copy())
        for n, c, d in zip(lengths, columns, parts, strict=True)
    ]
    window = Window.of(chunks, (labels, weights, misses, targets, merged), n_seen, n_features)
    _check_codes(window, np.array(schema.n_codes(), np.int32))
    return _with_events(window, archive)


def _with_events(window: Window, archive: Archive) -> Window:
    window.n_skipped = n_skipped = archive.header.get("n_skipped", 0)
    require(type(n_skipped) is int and 0 <= n_skipped < 2**61, "the count of events is broken")
    if "shifts" in archive:
        shifts = archive.array("shifts", np.int64, -1)
        window.moved = window.start + len(shifts), _in_order(window)[: len(shifts)] + shifts
        require(within(window.events(), window.stop + n_skipped + 1, 1), "an event is misplaced")
    return window


def _in_order(window: Window) -> NDArray[np.int64]:
    """The event numbers that the rows would have if none had been moved."""
    return np.arange(window.start, window.stop) + window.n_skipped + 1


def _check_codes(window: Window, n_codes: NDArray[np.int32]) -> None:
    columns = np.flatnonzero(n_codes).astype(np.int32)
    for _, block in window.rows(window.start).values.blocks(columns) if len(columns) else ():
        codes = block[:, columns]
        require(not np.any((codes < 0) | (codes >= n_codes[columns])), "a code is out of range")


def _label_type(schema: Schema) -> type:
    return np.uint8 if len(schema.classes) <= 256 else np.uint16
