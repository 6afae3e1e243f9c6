"""`tsdt predict`: a line of output for each row of a file."""

import csv
import json
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from tsdt_service._cli.models import Model, feature_kinds
from tsdt_service._cli.terminal import output, progress_bar, warn
from tsdt_service._tables.kinds import Kind
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.table import open_table
from tsdt_stream._encoding.frames import as_frame
from tsdt_stream._encoding.scalars import show
from tsdt_stream._tree.tree import Tree

# What a spreadsheet would run: not a lone sign, and not a number.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*$)[-+=@\t\r].", re.DOTALL)


def predict_file(
    model: Model, layout: Layout, keep: Sequence[str], *, with_proba: bool, as_json: bool
) -> None:
    tree, kinds = model._tree(), feature_kinds(model)
    if not tree.n_seen:
        raise ValueError("the model has learnt no row")
    tested = list(dict.fromkeys(split.feature for split in tree.shape.splits.values()))
    with (
        open_table(layout, next(map(str, [*tested, *keep]), None), warn) as table,
        progress_bar("Predicting", table.count_rows, is_shown=not output.is_terminal) as advance,
    ):
        features = {name: (table.find(str(name)), kinds[name]) for name in tested}
        kept = [table.find(name) for name in keep]
        if clash := as_json and {"prediction", "classes", "proba"}.intersection(kept):
            raise ValueError(f"{show(min(clash))} cannot be kept, since the output has that key")
        # A tree of one leaf tests nothing, but its rows must still be counted.
        texts: list[tuple[str, Kind | None]] = [(name, None) for name in kept or table.names[:1]]
        if features:
            table.kinds(table.sample(dict(features.values())), dict(features.values()))
        write = (_json_writer if as_json else _csv_writer)(tree, kept, with_proba)
        n_rows = 0
        for read in table.batches([*features.values(), *texts]):
            # pandas, since a model's names need not be strings.
            X = {name: c.to_pandas() for name, c in zip(tested, read, strict=False)}
            leaves = model._leaves_of(as_frame(pd.DataFrame(X, range(len(read[0]))))).tolist()
            copied = [column.to_pylist() for column in read[len(tested) :][: len(kept)]]
            for leaf, *cells in zip(leaves, *copied, strict=True):
                write(leaf, cells)
            n_rows += len(leaves)
            advance(n_rows)
        if n_empty := table.count_rows() - n_rows:
            warn(f"left out {n_empty:,} empty row(s); --keep tells which row each answer is for")
    sys.stdout.flush()


_Write = Callable[[int, list[Any]], object]


def _csv_writer(tree: Tree, kept: list[str], with_proba: bool) -> _Write:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    shares = [f"P({label})" for label in tree.classes] * with_proba
    writer.writerow(map(_as_text, [*kept, "prediction", *shares]))
    answers = {
        leaf: [_as_text(tree.prediction(leaf)), *tree.proba(leaf) * with_proba]
        for leaf in tree.shape.leaves
    }
    return lambda leaf, cells: writer.writerow([*map(_as_text, cells), *answers[leaf]])


def _json_writer(tree: Tree, kept: list[str], with_proba: bool) -> _Write:
    answers = {
        leaf: {"prediction": tree.prediction(leaf)}
        | ({"classes": tree.classes, "proba": tree.proba(leaf)} if with_proba else {})
        for leaf in tree.shape.leaves
    }
    return lambda leaf, row: print(json.dumps(dict(zip(kept, row, strict=True)) | answers[leaf]))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
