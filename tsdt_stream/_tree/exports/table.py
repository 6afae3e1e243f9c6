"""The tree as a table, with a row for each node."""

from typing import Any

from tsdt_stream._tree.exports.wording import edge_label
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit

_COLUMNS = [
    "node", "parent", "depth", "is_leaf", "condition",
    "feature", "threshold", "categories", "prediction", "rule",
]  # fmt: skip


def to_dataframe(tree: FlatTree) -> Any:
    import pandas as pd  # noqa: PLC0415 (slow to import, and needed only here)

    n_nodes = 0 if tree.is_empty else len(tree.structure.nodes)
    rows = [_describe(tree, node) for node in range(n_nodes)]
    extra = {"mean": float, "std": float, "n_rows": int} if tree.estimates else {"counts": object}
    # As objects, names and labels keep their types beside the gaps.
    table = pd.DataFrame(rows, columns=[*_COLUMNS, *extra], dtype=object)
    kinds: Any = {"node": int, "parent": "Int64", "depth": int, "is_leaf": bool, "threshold": float}
    return table.astype(kinds | {"rule": "Int64"} | extra).set_index("node")


def _describe(tree: FlatTree, node: int) -> list[Any]:
    structure = tree.structure
    split = structure.nodes[node]
    return [
        node,
        structure.parents.get(node),
        len(structure.path_to(node)) - 1,
        split is None,
        edge_label(*structure.edge_into(node)) if node else None,
        split.feature if split else None,
        split.threshold if isinstance(split, NumericSplit) else None,
        split.categories if isinstance(split, CategoricalSplit) else None,
        tree.prediction(node) if split is None and tree.n_seen else None,
        structure.rules.item(node) or None,
        *_contents(tree, node),
    ]


def _contents(tree: FlatTree, node: int) -> list[Any]:
    if tree.estimates:
        moments = [column[node] if tree.has_figures else None for column in tree.estimates[1:]]
        return [*moments, tree.row_counts.item(node)]
    return [dict(zip(tree.classes, tree.counts[node].tolist(), strict=True))]
