"""`tsdt send`: a file's rows as events, each with an id, so that sending one again is harmless."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from tsdt_service._cli.remote import expect, parameters_of
from tsdt_service._cli.terminal import output, progress_bar, warn
from tsdt_service._tables.examples import Examples, Roles
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.order import SORTED, LabelOrder
from tsdt_service._tables.table import open_table
from tsdt_stream._engine import REGRESSION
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
            is_regression = (parameters_of(model) or {}).get("task") == REGRESSION
        examples.advise(on_label=not is_regression)
        # A first pass, so that a fault late in the file stops it before any row is sent.
        order = LabelOrder(is_regression=is_regression)
        for rows in examples.batches(None, with_ids=True):
            order.add(rows.y)
        if order.is_sorted and shuffle_seed is None:
            warn(SORTED)
        examples.check_ids()
        with table.source.file.open("rb") as file:
            prefix = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        if task or examples.numbers_as_categories:
            expect(model, task, examples.numbers_as_categories)
        events = islice(events_of(examples, prefix, shuffle_seed), n_done, None)
        totals = {"accepted": 0, "duplicates": 0}
        with progress_bar("Sending", lambda: order.n_rows) as advance:
            try:
                while batch := list(islice(events, batch_size)):
                    receipt = model.send(batch)
                    totals = {key: total + receipt[key] for key, total in totals.items()}
                    n_done += len(batch)
                    advance(n_done)
            except BaseException as error:
                if n_done := n_done + getattr(error, "n_done", 0):
                    warn(f"{n_done:,} rows have arrived; to send the rest, pass --after {n_done}")
                raise
        for warning in model.describe().get("warnings", ()) if any(totals.values()) else ():
            warn(warning)
    output.print(TOTALS.format(**totals))


def events_of(
    examples: Examples, prefix: str, shuffle_seed: int | None
) -> Iterator[dict[str, Any]]:
    for X, y, w, ids in examples.batches(shuffle_seed, with_ids=True):
        labels = y if isinstance(y, list) else y.tolist()
        columns = X.to_pylist(), labels, np.broadcast_to(w, len(X)).tolist(), ids.to_pylist()
        for x, label, weight, own in zip(*columns, strict=True):
            event = {"x": x, "y": label, "id": own if isinstance(own, str) else f"{prefix}-{own}"}
            yield event if weight == 1 else event | {"w": weight}
