"""`tsdt send`: a file's rows as events. Those that the model has had from it are passed over."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsdt_cli.commands.delivery import WAYS_OUT, Delivery
from tsdt_cli.commands.marks import find_edits, hash_rows, marks_of, read_ranges, recognise, spell
from tsdt_cli.commands.terminal import output, progress_bar, warn
from tsdt_cli.files.examples import Examples, LabelledRows, Roles
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.order import SORTED, LabelOrder
from tsdt_cli.files.table import open_table
from tsdt_stream._core.jit import Flags, Longs, Words
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.client import Model


class Sending(NamedTuple):
    """The flags that say how rows are sent."""

    task: str | None
    batch_size: int
    n_skipped: int
    is_correcting: bool
    shuffle_seed: int | None


def send_file(model: Model, layout: Layout, roles: Roles, how: Sending) -> None:
    with open_table(layout, roles.label, warn) as table:
        is_regression = how.task == REGRESSION
        examples = Examples(table, roles._replace(is_regression=is_regression), warn)
        if how.task is None and examples.advice_on_label():
            is_regression = model._parameters().get("task") == REGRESSION
        examples.advise(is_regression=is_regression)
        may_be_sorted = not is_regression and how.shuffle_seed is None
        places, marks = _survey(examples, has_ids=bool(roles.id), may_be_sorted=may_be_sorted)
        source, reached, is_known = _plan(model, marks, how, has_ids=bool(roles.id))
        if how.task or examples.numbers_as_categories:
            model._expect(examples.numbers_as_categories, how.task)
        delivery = Delivery(model, source, has_ids=bool(roles.id), is_correcting=how.is_correcting)
        delivery.reached, prefix = reached, None if roles.id else _digest(table.source.files)[:16]

        def mark_at(offset: int) -> str:
            is_in_order = how.shuffle_seed is None or offset == len(places)
            return spell(marks[offset]) if is_in_order else "shuffled"

        parts = _parts_of(examples.batches(how.shuffle_seed, with_ids=True), how)
        with progress_bar("Sending", lambda: len(places)) as advance:
            try:
                for first, rows in parts:
                    is_old = is_known[np.searchsorted(places, rows.places)]
                    is_old[: max(reached - first, 0)] = True
                    delivery.send(_with_ids(rows, prefix), first, is_old, mark_at)
                    advance(first + len(is_old))
                delivery.finish(len(places), mark_at(len(places)))
            except BaseException:
                if n_done := delivery.reached:
                    warn(f"{n_done:,} rows have arrived; run it again, or pass --after {n_done}")
                raise
        for warning in model.describe().get("warnings", ()) if delivery.totals.has_learnt else ():
            warn(warning)
    output.print(str(delivery.totals))


def _survey(examples: Examples, *, has_ids: bool, may_be_sorted: bool) -> tuple[Longs, Words]:
    """Each row's place, and the marks. No row is sent if there is a fault late in the file."""
    order, places, hashes = LabelOrder(), [], []
    for rows in examples.batches(None, with_ids=True):
        places.append(rows.places)
        hashes.append(hash_rows(rows, with_ids=has_ids))
        if may_be_sorted:
            order.add(rows.y)
    if order.is_sorted:
        warn(SORTED)
    examples.check_ids()
    return np.concatenate(places), marks_of(np.concatenate(hashes))


def _plan(model: Model, marks: Words, how: Sending, *, has_ids: bool) -> tuple[str, int, Flags]:
    """The name of the file as a source, the offset that it has reached, and its known rows."""
    listed, stem = model._sources(), f"{spell(marks[1])[:16]}-{spell(marks[-1])}"
    source = stem if how.shuffle_seed is None else f"{stem}-{how.shuffle_seed}"
    is_known, changed = recognise(marks, sources := read_ranges(listed))
    edited = np.flatnonzero(find_edits(marks, sources) & ~is_known)
    if not how.is_correcting and len(edited := edited[edited >= how.n_skipped]):
        raise ValueError(
            f"rows {edited[0] + 1:,} to {edited[-1] + 1:,} have ids that have come before, some "
            f"of them with other content. {WAYS_OUT}"
        )
    is_known[edited] = True
    for other in listed.keys() - {source} if not is_known.all() else ():
        if other.startswith(f"{stem}-"):
            seed = other.removeprefix(f"{stem}-")
            raise ValueError(f"a part of this file has been sent; add --shuffle --seed {seed}")
    if changed and not (has_ids or how.n_skipped):
        raise ValueError(
            "this file has the rows of one that was sent before, but differs from it between rows "
            f"{changed.start + 1:,} and {changed.stop:,}, so its new rows cannot be told from the "
            "old. Give --id, or pass over the first N rows with --after N"
        )
    return source, listed[source][-1]["stop"] if source in listed else 0, is_known


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _parts_of(batches: Iterable[LabelledRows], how: Sending) -> Iterator[tuple[int, LabelledRows]]:
    """Each part, after the number of rows before it."""
    n_before = 0
    for rows in batches:
        for start in range(max(how.n_skipped - n_before, 0), len(rows.y), how.batch_size):
            stop = min(start + how.batch_size, len(rows.y))
            yield n_before + start, rows.take(np.arange(start, stop))
        n_before += len(rows.y)


def _with_ids(rows: LabelledRows, prefix: str | None) -> LabelledRows:
    """A row with no id of its own gets one from the file's hash and its place."""
    ids = (
        [f"{prefix}-{place}" for place in rows.places.tolist()] if prefix else rows.ids.to_pylist()
    )
    return rows._replace(ids=ids)
