"""`tsdt predict`: a line of output for each row of a file."""

import csv
import json
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from reprlib import repr as show
from typing import Any

from tsdt_cli.commands.opening import open_tree
from tsdt_cli.commands.terminal import output, progress_bar, warn
from tsdt_cli.commands.tree_reader import TreeReader
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import open_table
from tsdt_stream._data.frames import as_frame
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.exports.rules import reasoner
from tsdt_stream._tree.flat import FlatTree, no_classes
from tsdt_stream._tree.routing import route_frame

# A cell that a spreadsheet would run as a formula. A lone sign or a number is safe.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*$)[-+=@\t\r].", re.DOTALL)


def predict_file(
    model: Path,
    layout: Layout,
    keep: Sequence[str],
    *,
    with_proba: bool,
    with_reasons: bool,
    as_json: bool,
) -> None:
    tree, tested, notes = open_tree(model)
    layout, structure = replace(layout, remembered=notes), tree._flat.structure
    tree._flat.require_answers()
    if not tree.n_seen:
        raise ValueError("the model has learnt no row")
    if with_proba and tree.task == REGRESSION:
        raise ValueError(no_classes("--proba"))
    with (
        open_table(layout, next(map(str, [*tested, *keep]), None), warn) as table,
        progress_bar(
            "Predicting", table.queries.count_rows, is_shown=not output.is_terminal
        ) as advance,
    ):
        reader, n_rows = TreeReader(table, tested), 0
        kept = [part for name in keep for part in table.find_all(name)]
        answers = {
            leaf: _answer(tree._flat, leaf, with_proba=with_proba, with_reasons=with_reasons)
            for leaf in structure.leaves
        }
        write = (_json_writer if as_json else _csv_writer)(answers, kept)
        reasons = {leaf: reasoner(structure, leaf) for leaf in answers if with_reasons}
        # A tree of one leaf tests nothing, but its rows must still be counted.
        for X, read in reader.batches([(name, None) for name in kept or table.names[:1]]):
            leaves = route_frame(as_frame(X), structure).tolist()
            copied = (column.to_pylist() for column in read[: len(kept)])
            # A frame with no columns has no records.
            rows: Any = chain(X.to_dict("records") if with_reasons else (), repeat({}))
            for leaf, x, *cells in zip(leaves, rows, *copied, strict=False):
                write(leaf, cells, {"reason": reasons[leaf](x)} if with_reasons else {})
            advance(n_rows := n_rows + len(X))
        if n_empty := table.queries.count_rows() - n_rows:
            warn(f"left out {n_empty:,} empty row(s); --keep tells which row each answer is for")
    sys.stdout.flush()


_Answer = dict[str, Any]
_Write = Callable[[int, list[Any], _Answer], object]  # a row's leaf, kept cells and own reason


def _answer(tree: FlatTree, leaf: int, *, with_proba: bool, with_reasons: bool) -> _Answer:
    answer: _Answer = {"prediction": tree.prediction(leaf)}
    if with_proba:
        answer |= {"classes": tree.classes, "proba": tree.proba(leaf)}
    if with_reasons:
        answer |= {"rule": tree.structure.rules.item(leaf)}
    return answer


def _csv_writer(answers: dict[int, _Answer], kept: list[str]) -> _Write:
    def cells_of(answer: _Answer) -> list[tuple[str, Any]]:
        labels = (f"P({label})" for label in answer.get("classes", ()))
        plain = [pair for pair in answer.items() if pair[0] not in ("classes", "proba")]
        return [plain[0], *zip(labels, answer.get("proba", ()), strict=True), *plain[1:]]

    writer = csv.writer(sys.stdout, lineterminator="\n")
    titles = [title for title, _ in cells_of(next(iter(answers.values())))]
    writer.writerow(map(_as_text, [*kept, *titles, *["reason"] * ("rule" in titles)]))
    ends = {leaf: [_as_text(cell) for _, cell in cells_of(own)] for leaf, own in answers.items()}
    return lambda leaf, cells, own: writer.writerow(
        [*map(_as_text, cells), *ends[leaf], *map(_as_text, own.values())]
    )


def _json_writer(answers: dict[int, _Answer], kept: list[str]) -> _Write:
    keys = {"classes", "proba", *next(iter(answers.values()))}
    if clash := keys.union(["reason"] * ("rule" in keys)).intersection(kept):
        raise ValueError(f"{show(min(clash))} cannot be kept, since the output has that key")
    return lambda leaf, cells, own: print(
        json.dumps(dict(zip(kept, cells, strict=True)) | answers[leaf] | own)
    )


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
