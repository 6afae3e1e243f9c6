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
    own = {"mean": float, "std": float, "n_rows": int} if tree.estimates else {"counts": object}
    # As objects, names and labels keep their types beside the gaps.
    table = pd.DataFrame(rows, columns=[*_COLUMNS, *own], dtype=object)
    kinds: Any = {"node": int, "parent": "Int64", "depth": int, "is_leaf": bool, "threshold": float}
    return table.astype(kinds | own).set_index("node")


def _describe(tree: FlatTree, node: int) -> list[Any]:
    structure = tree.structure
    split, parent = structure.nodes[node], structure.parents.get(node)
    above = None if parent is None else structure.splits[parent]
    return [
        node,
        parent,
        len(structure.path_to(node)) - 1,
        split is None,
        edge_label(above, node - above.first_child) if above else None,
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
