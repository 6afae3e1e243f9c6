"""The tree as a table, with a row for each node."""

from typing import Any

from tsdt_stream._tree.exports.wording import edge_label
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit

_COLUMNS = [
    "node", "parent", "depth", "is_leaf", "condition",
    "feature", "threshold", "categories", "prediction",
]  # fmt: skip


def to_dataframe(tree: FlatTree) -> Any:
    import pandas as pd  # noqa: PLC0415 (slow to import, and needed only here)

    rows = [
        _describe(tree, node) for node in range(len(tree.structure.nodes) if tree.n_seen else 0)
    ]
    extra = {"mean": float, "std": float, "n_rows": int} if tree.estimates else {"counts": object}
    # As objects, names and labels keep their types beside the gaps.
    table = pd.DataFrame(rows, columns=[*_COLUMNS, *extra], dtype=object)
    kinds: Any = {"node": int, "parent": "Int64", "depth": int, "is_leaf": bool, "threshold": float}
    return table.astype(kinds | extra).set_index("node")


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
        tree.prediction(node) if split is None else None,
        *_contents(tree, node),
    ]


def _contents(tree: FlatTree, node: int) -> list[Any]:
    if tree.estimates:
        return [tree.estimates.means[node], tree.estimates.stds[node], tree.row_counts.item(node)]
    return [dict(zip(tree.classes, tree.counts[node].tolist(), strict=True))]
