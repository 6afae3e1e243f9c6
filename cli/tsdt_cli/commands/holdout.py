"""`tsdt evaluate` and `tsdt refit`: a frozen tree, and a file of labelled rows."""

from dataclasses import replace
from pathlib import Path
from reprlib import repr as show
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.commands.opening import open_tree
from tsdt_cli.commands.terminal import progress_bar, warn
from tsdt_cli.commands.tree_reader import TreeReader
from tsdt_cli.files.examples import NoLabelError, Roles, read_classes, read_targets, read_weights
from tsdt_cli.files.kinds import CellKind, kind_of_values
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import open_table
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._data.columns import RawColumn
from tsdt_stream._data.frames import as_frame, read_arrow, read_outcomes
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.sample import Sample, read_sample


class Holdout(NamedTuple):
    tree: Tree
    sample: Sample
    by: tuple[str, RawColumn] | None


def read_holdout(model: Path, layout: Layout, roles: Roles, by: str | None = None) -> Holdout:
    tree, tested, notes = open_tree(model)
    if roles.is_regression and tree.task != REGRESSION:
        if tree.n_seen:
            raise ValueError("the tree predicts classes; to predict numbers, write {} for a leaf")
        tree = Tree.from_dict(tree.to_dict() | {"task": REGRESSION})
    flat, parts, leaves = tree._flat, [], []
    with (
        open_table(replace(layout, remembered=notes), roles.label, warn) as table,
        progress_bar("Reading", table.queries.count_rows) as advance,
    ):
        label, by = table.find(roles.label), by and table.find(by)
        if label in (table.match(str(name)) for name in tested):
            raise ValueError(f"{show(roles.label)} is a feature of the tree, not its label")
        named = roles.weight and table.find(roles.weight), table.source.declared.weight
        weights = [name for name in dict.fromkeys(named) if name]
        kinds: dict[str, CellKind | None] = dict.fromkeys([by] if by else [])
        kinds |= {
            label: "text" if tree.classes and kind_of_values(tree.classes) == "text" else None
        }
        kinds |= dict.fromkeys(weights + [label] * (tree.task == REGRESSION), "number")
        reader, n_rows = TreeReader(table, tested, kinds, [label, *weights], by), 0
        # A time is grouped as it is written.
        columns = [(n, "text" if reader.kinds[n] == "time" else reader.kinds[n]) for n in kinds]
        for X, read in reader.batches(columns):
            part = pa.table(read, list(kinds))
            has_label = pc.invert(pc.is_null(part[label], nan_is_null=True))
            parts.append(part.filter(has_label))
            leaves.append(
                route_frame(as_frame(X), flat.structure, is_sample=not n_rows)[
                    np.asarray(has_label)
                ]
            )
            advance(n_rows := n_rows + len(X))
    if not (n_labelled := sum(map(len, parts))):
        raise NoLabelError(f"no row has a value in {show(label)}")
    if n_labelled < n_rows:
        warn(f"left out {n_rows - n_labelled:,} row(s) with no value in {show(label)}")
    rows = pa.concat_tables(parts, promote_options="permissive")
    labels = rows[label].combine_chunks()
    y = read_targets(label, labels) if tree.task == REGRESSION else read_classes(labels)
    w = np.prod([read_weights(name, rows[name]) for name in weights], axis=0)
    try:
        sample = read_sample(flat, np.concatenate(leaves), *read_outcomes(y, w, n_labelled))
    except InvalidRowError as error:  # A row's place among those with labels is not its line.
        raise ValueError(error.cause) from None
    return Holdout(tree, sample, (by, read_arrow(rows[by])) if by else None)
