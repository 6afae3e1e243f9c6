"""A tree from the JSON that `Tree.to_dict` gives."""

from typing import Any

import numpy as np

from tsdt_stream._tree.shape import CategoricalSplit, NumericSplit, Shape, Split
from tsdt_stream._tree.tree import Tree


def from_dict(document: dict[str, Any]) -> Tree:
    """For the documents of trees that have learnt a row. It checks nothing."""
    queue, splits = [document["root"]], []
    for node in queue:
        splits.append(_split(node, first_child=len(queue)))
        queue += node.get("children", [])
    counts, scores = np.zeros((len(queue), len(document["classes"]))), np.zeros((len(queue), 2))
    for position, node in enumerate(queue):
        if "prediction" in node:
            counts[position], scores[position] = (
                node["counts"],
                (node["alpha"] - 1, node["beta"] - 1),
            )
    return Tree(
        Shape(splits),
        tuple(document["classes"]),
        counts,
        scores,
        document["version"],
        document["n_seen"],
        document["split_penalty"],
        document["optimal"],
        (document["accuracy"]["mean"], document["accuracy"]["std"]),
    )


def _split(node: dict[str, Any], first_child: int) -> Split | None:
    if "prediction" in node:
        return None
    if "threshold" in node:
        return NumericSplit(node["feature"], node["threshold"], node["missing"], first_child)
    groups = tuple(map(tuple, node["categories"]))
    return CategoricalSplit(node["feature"], groups, node["missing"], node["other"], first_child)
