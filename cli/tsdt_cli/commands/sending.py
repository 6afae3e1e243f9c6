"""`tsdt send`: a file's rows as events, each with an id, so that sending one again is harmless."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from tsdt_cli.commands.terminal import output, progress_bar, warn
from tsdt_cli.files.examples import Examples, LabelledRows, Roles
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.order import SORTED, LabelOrder
from tsdt_cli.files.table import open_table
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.client import Model

TOTALS = "Learnt {accepted:,} events; {duplicates:,} were there already."


def send_file(
    model: Model,
    layout: Layout,
    roles: Roles,
    *,
    shuffle_seed: int | None,
    n_done: int,
    task: str | None,
    batch_size: int,
) -> None:
    with open_table(layout, roles.label, warn) as table:
        is_regression = task == REGRESSION
        examples = Examples(table, roles._replace(is_regression=is_regression), warn)
        if task is None and examples.advice_on_label():
            is_regression = model._parameters().get("task") == REGRESSION
        examples.advise(is_regression=is_regression)
        # A first pass, so that no row is sent if there is a fault late in the file.
        order, n_rows = LabelOrder(), 0
        for rows in examples.batches(None, with_ids=True):
            n_rows += len(rows.y)
            if not is_regression:
                order.add(rows.y)
        if order.is_sorted and shuffle_seed is None:
            warn(SORTED)
        examples.check_ids()
        prefix = _digest(table.source.files)[:16]
        if task or examples.numbers_as_categories:
            model._expect(examples.numbers_as_categories, task)
        parts = _parts_of(examples.batches(shuffle_seed, with_ids=True), n_done, batch_size)
        totals = {"accepted": 0, "duplicates": 0}
        with progress_bar("Sending", lambda: n_rows) as advance:
            try:
                for X, y, w, ids, *_ in parts:
                    receipt = model.learn_many(X, y, w=w, ids=_event_ids(ids, prefix))
                    totals = {key: total + receipt[key] for key, total in totals.items()}
                    n_done += len(X)
                    advance(n_done)
            except BaseException as error:
                if n_done := n_done + getattr(error, "n_done", 0):
                    warn(f"{n_done:,} rows have arrived; to send the rest, pass --after {n_done}")
                raise
        for warning in model.describe().get("warnings", ()) if any(totals.values()) else ():
            warn(warning)
    output.print(TOTALS.format(**totals))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _parts_of(
    batches: Iterable[LabelledRows], n_skipped: int, most_rows: int
) -> Iterator[LabelledRows]:
    for X, y, w, ids, *_ in batches:
        for start in range(n_skipped, len(X), most_rows):
            part = slice(start, start + most_rows)
            yield LabelledRows(X[part], y[part], w if np.isscalar(w) else w[part], ids[part])
        n_skipped = max(n_skipped - len(X), 0)


def _event_ids(ids: pa.Array, prefix: str) -> list[str]:
    return [key if isinstance(key, str) else f"{prefix}-{key}" for key in ids.to_pylist()]
