"""A tree's whole answer for a row: its prediction, how sure that is, and the reasons."""

from typing import Any

from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import Row, as_row, clean_row
from tsdt_stream._tree.exports.text import steps_to
from tsdt_stream._tree.flat import FlatTree


def decide(tree: FlatTree, x: Row) -> dict[str, Any]:
    """Its `prediction`, `rule` and `path`; and `classes` and `proba`, or `std` and `n_rows`."""
    x = clean_row(flatten(as_row(x)))
    leaf, misspellings = tree.structure.leaf_of(x, False), tree.structure.misspellings
    path = steps_to(tree.structure, leaf, x)
    found = (misspellings.about(step.feature, x.get(step.feature), x) for step in path)
    warnings = list(dict.fromkeys(filter(None, found)))
    spread: dict[str, Any]
    if tree.estimates:
        spread = {"std": tree.estimates.stds.item(leaf), "n_rows": int(tree.row_counts.item(leaf))}
    else:
        spread = {"classes": list(tree.classes), "proba": tree.proba(leaf)}
    return {
        "prediction": tree.prediction(leaf),
        **spread,
        "rule": tree.structure.rules.item(leaf),
        "path": [step._asdict() for step in path],
        **({"warnings": warnings} if warnings else {}),
    }
