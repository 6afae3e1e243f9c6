"""`tsdt predict`: a line of output for each row of a file."""

import csv
import json
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from reprlib import repr as show
from typing import Any

import pandas as pd

from tsdt_cli.commands.opening import open_tree
from tsdt_cli.commands.terminal import output, progress_bar, warn
from tsdt_cli.files.kinds import CellKind, feature_kinds
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import open_table
from tsdt_stream import Tree
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.flat import no_classes

# A cell that a spreadsheet would run as a formula. A lone sign or a number is safe.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*$)[-+=@\t\r].", re.DOTALL)


def predict_file(
    model: Path, layout: Layout, keep: Sequence[str], *, with_proba: bool, as_json: bool
) -> None:
    tree, known, notes = open_tree(model)
    layout = replace(layout, remembered=notes)
    if not tree.n_seen:
        raise ValueError("the model has learnt no row")
    if with_proba and tree.task == REGRESSION:
        raise ValueError(no_classes("--proba"))
    tested, kinds = list(known), feature_kinds(known)
    with (
        open_table(layout, next(map(str, [*tested, *keep]), None), warn) as table,
        progress_bar(
            "Predicting", table.queries.count_rows, is_shown=not output.is_terminal
        ) as advance,
    ):
        features = {name: (table.find(str(name)), kinds[name]) for name in tested}
        if len(dict(features.values())) < len(features):
            raise ValueError(
                "the tree tests names that differ only in case, and the file lacks one"
            )
        kept = [part for name in keep for part in table.find_all(name)]
        if clash := as_json and {"prediction", "classes", "proba"}.intersection(kept):
            raise ValueError(f"{show(min(clash))} cannot be kept, since the output has that key")
        # A tree of one leaf tests nothing, but its rows must still be counted.
        texts: list[tuple[str, CellKind | None]] = [
            (name, None) for name in kept or table.names[:1]
        ]
        if features:
            columns = dict(features.values())
            table.kinds(sample := table.sample(columns), columns)
            table.times.settle(sample, [name for name in columns if columns[name] == "time"])
        write = _json_writer(tree, kept) if as_json else _csv_writer(tree, kept, with_proba)
        n_rows = 0
        for read in table.batches([*features.values(), *texts]):
            # A pandas frame, since a model's feature names need not be strings.
            X = {name: c.to_pandas() for name, c in zip(tested, read, strict=False)}
            frame = pd.DataFrame(X, range(len(read[0])))
            labels = tree.predict_many(frame).tolist()
            shares = (
                tree.predict_proba_many(frame).to_numpy() if with_proba else frame[[]].to_numpy()
            )
            copied = [column.to_pylist() for column in read[len(tested) :][: len(kept)]]
            for label, proba, *cells in zip(labels, shares.tolist(), *copied, strict=True):
                write(label, proba, cells)
            n_rows += len(labels)
            advance(n_rows)
        if n_empty := table.queries.count_rows() - n_rows:
            warn(f"left out {n_empty:,} empty row(s); --keep tells which row each answer is for")
    sys.stdout.flush()


_Write = Callable[[Any, list[float], list[Any]], object]  # a prediction, its `proba`, kept cells


def _csv_writer(tree: Tree, kept: list[str], with_proba: bool) -> _Write:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    shares = [f"P({label})" for label in tree.classes] * with_proba
    writer.writerow(map(_as_text, [*kept, "prediction", *shares]))
    texts = {label: _as_text(label) for label in tree.classes}
    return lambda label, proba, cells: writer.writerow(
        [*map(_as_text, cells), texts.get(label, label), *proba]
    )


def _json_writer(tree: Tree, kept: list[str]) -> _Write:
    spelt = {label: label for label in tree.classes}  # In a series, 1 beside 2.5 becomes 1.0.

    def write(label: Any, proba: list[float], cells: list[Any]) -> None:
        answer = dict(zip(kept, cells, strict=True)) | {"prediction": spelt.get(label, label)}
        print(json.dumps(answer | {"classes": tree.classes, "proba": proba} if proba else answer))

    return write


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
